"""What all the estimators owe to scikit-learn's tools, and to their users."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators.samples import allow_grid_edge, every_storage, sample_for
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import ogive

pytestmark = allow_grid_edge

ESTIMATORS = [
    ogive.LogisticRegression(),
    ogive.LinearRegression(),
    ogive.Ridge(),
    ogive.Lasso(0.05),
    ogive.ElasticNet(0.05),
    ogive.LogisticRegressionCV(mean_alphas=4, cv=3),
    ogive.RidgeCV(),
    ogive.LassoCV(alphas=4, cv=3),
    ogive.ElasticNetCV(alphas=4, cv=3),
]
NAMES = list("abcde")


@pytest.fixture(params=ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def model(request):
    return clone(request.param)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.filterwarnings("ignore:No class has 5 rows")
@pytest.mark.filterwarnings("ignore:The training rows of fold")
@pytest.mark.filterwarnings("ignore:The weights leave only one class")
def test_passes_scikit_learns_checks_at_its_defaults(model):
    estimator_checks.check_estimator(type(model)())
    estimator_checks.check_dataframe_column_names_consistency(type(model).__name__, model)


def test_shared_parameters_have_scikit_learns_defaults(model):
    ours = type(model)().get_params()
    theirs = getattr(linear_model, type(model).__name__)().get_params()
    chosen_here = {"tol", "max_iter", "solver"}
    if hasattr(model, "predict_proba"):
        chosen_here |= {"C", "Cs", "alpha", "alphas", "cv", "l1_ratios", "scoring"}
        chosen_here |= {"penalty", "dual", "intercept_scaling", "use_legacy_attributes"}
    for name in theirs.keys() - chosen_here:
        assert ours[name] == theirs[name], name
    assert theirs.keys() <= ours.keys()


def test_works_in_a_pipeline_under_grid_search(model):
    X, y = sample_for(model)
    pipeline = make_pipeline(StandardScaler(), model)
    name = f"{pipeline.steps[-1][0]}__fit_intercept"
    search = GridSearchCV(pipeline, {name: [True, False]}, cv=2, error_score="raise").fit(X, y)
    model.set_params(fit_intercept=search.best_params_[name])
    assert_array_equal(search.predict(X), pipeline.fit(X, y).predict(X))


@every_storage
def test_storage_does_not_change_the_model(model, store):
    X, y = sample_for(model)
    X[X < -0.3] = 0
    assert_allclose(clone(model).fit(store(X), y).coef_, model.fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pd", "pl"])
def test_a_frame_gives_the_arrays_model_and_its_names(model, frame):
    X, y = sample_for(model)
    table = frame(dict(zip(NAMES, X.T, strict=True)))
    expected = clone(model).fit(X, y).coef_
    assert_allclose(model.fit(table, y).coef_, expected, atol=1e-9)
    assert model.feature_names_in_.tolist() == NAMES
    with pytest.raises(ValueError, match="column 0 is 'e', but was 'a'"):
        model.predict(table[NAMES[::-1]])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_a_missing_value_in_a_frame_is_named_by_column(model):
    X, y = sample_for(model)
    table = pd.DataFrame(X, columns=NAMES)
    model.fit(table, y)
    table.loc[7, "c"] = np.nan
    for call in (lambda: model.fit(table, y), lambda: model.predict(table)):
        with pytest.raises(ValueError, match=r"'c'.*NaN|NaN.*'c'"):
            call()


def test_factors_and_bounds_go_by_column_name(model):
    X, y = sample_for(model)
    model.set_params(penalty_factor={"a": 0.0}, bounds={"b": (-0.25, 0.25)})
    by_name = model.fit(pd.DataFrame(X, columns=NAMES), y).coef_
    limit = np.array([np.inf, 0.25, np.inf, np.inf, np.inf])
    model.set_params(penalty_factor=[0, 1, 1, 1, 1], bounds=(-limit, limit))
    assert_allclose(by_name, model.fit(X, y).coef_, atol=1e-9)
    assert by_name.ravel()[1] == -0.25


def test_a_failed_fit_leaves_the_model_as_it_was(model):
    X, y = sample_for(model)
    broken = pd.DataFrame(X[:, :3].copy(), columns=NAMES[:3])
    broken.iloc[5, 1] = np.inf
    with pytest.raises(ValueError, match="inf"):
        model.fit(broken, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = pickle.dumps(model.fit(X, y))
    with pytest.raises(ValueError, match="inf"):
        model.fit(broken, y)
    assert pickle.dumps(model) == before


def test_inputs_are_never_written_to(model):
    X, y = sample_for(model)
    arrays = [X, y, np.linspace(0, 2, len(y)), X[:, 0] / 3]
    copies = [array.copy() for array in arrays]
    model.fit(*arrays)
    for array, copy in zip(arrays, copies, strict=True):
        assert_array_equal(array, copy)


def test_an_offset_at_fit_is_demanded_afterwards(model):
    X, y = sample_for(model)
    offset = X[:, 0] ** 2
    model.fit(X, y, offset=offset)
    scores = getattr(model, "decision_function", model.predict)(X, offset=offset)
    assert_allclose(scores, X @ model.coef_.ravel() + model.intercept_ + offset)
    assert np.isfinite(model.score(X, y, offset=offset))
    for refused in (lambda: model.predict(X), lambda: model.score(X, y), model.to_sklearn):
        with pytest.raises(ValueError, match="offset"):
            refused()


def test_predictions_follow_edited_coefficients_but_a_predictor_is_frozen(model):
    X, y = sample_for(model)
    before, frozen = model.fit(X, y).predict(X), model.predictor()
    model.coef_ *= -1
    scores = getattr(model, "decision_function", model.predict)(X)
    assert_allclose(scores, X @ model.coef_.ravel() + model.intercept_)
    assert_array_equal(frozen.predict(X), before)


@pytest.mark.filterwarnings("error")
def test_to_sklearn_predicts_the_same_and_refits_to_the_same_optimum(model):
    X, y = sample_for(model)
    X = pd.DataFrame(X, columns=NAMES)
    twin = model.fit(X, y).to_sklearn()
    assert type(twin) is getattr(linear_model, type(model).__name__.removesuffix("CV"))
    assert_allclose(twin.predict(X), model.predict(X))
    twin = clone(twin).set_params(**{"tol": 1e-10} if hasattr(twin, "tol") else {}).fit(X, y)
    assert_allclose(twin.coef_, model.coef_, atol=1e-6)


def test_a_pickle_holds_plain_data_and_public_names(model):
    X, y = sample_for(model)
    pickled = pickle.dumps(model.fit(X, y))
    texts = [text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)]
    assert not [text for text in texts if text.startswith("ogive.")]
    assert_array_equal(pickle.loads(pickled).predict(X), model.predict(X))


def test_the_summary_names_the_columns(model):
    X, y = sample_for(model)
    with pytest.raises(NotFittedError):
        model.summary()
    (table,) = model.fit(pd.DataFrame(X, columns=NAMES), y).summary().tables
    assert table.terms[1:] == NAMES
    assert_array_equal(table.columns["coef"][1:], model.coef_.ravel())


def test_stopping_early_gives_scikit_learns_warning(model):
    X, y = sample_for(model)
    model.set_params(solver=ogive.GradientDescent(1e-4), max_iter=2)
    with pytest.warns(ConvergenceWarning, match="gap"):
        model.fit(X, y)
    assert not model.converged_


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("solver", "adam", "solver must be 'auto', one of scikit-learn's names"),
        ("fit_intercept", "no", "fit_intercept must be True or False"),
        ("standardize", None, "standardize must be True or False"),
        ("tol", -1, "tol"),
        ("max_iter", "many", "max_iter"),
        ("n_jobs", 0, "n_jobs"),
        ("penalty_factor", [1, 1], "penalty_factor"),
        ("bounds", (1, -1), "bound"),
        ("random_state", "seed", "random_state"),
    ],
)
def test_a_bad_parameter_is_named(model, name, value, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**{name: value}).fit(*sample_for(model))


@pytest.mark.parametrize("weight", [-1.0, np.nan, np.inf])
def test_a_bad_weight_is_named(model, weight):
    X, y = sample_for(model)
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(X, y, sample_weight=np.r_[weight, np.ones(len(y) - 1)])


def test_a_small_fit_is_described_as_it_was_and_pickles_none_of_its_rows(model):
    X, y = sample_for(model)
    weights, row = np.linspace(1, 2, len(y)), X[7].tobytes()
    expected = clone(model).fit(X, y, weights).training_
    model.fit(X, y, weights)
    X *= 3
    y[:] = weights[:] = model.coef_[:] = 1
    pickled = pickle.dumps(model)
    assert row not in pickled
    for found in (model.training_, pickle.loads(pickled).training_):
        assert_array_equal(found.deviations, expected.deviations)
        assert (found.deviance, found.null_deviance) == (expected.deviance, expected.null_deviance)
    assert model.fit(*sample_for(model, 60)).training_.n_rows == 60
