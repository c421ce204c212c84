"""A fit on a raw table is the fit on its one-hot matrix."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from memory import peak_bytes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder
from tables.loans import LIBRARIES, NAMES, NAMES_WITH_GAPS, loans, one_hot

import ogive

pytestmark = pytest.mark.filterwarnings("ignore::ogive.GridEdgeWarning")
TIGHT = {"tol": 1e-13}
ESTIMATORS = [
    ogive.LogisticRegression(l1_ratio=0.5, standardize=True),
    ogive.LogisticRegressionCV(mean_alphas=4, cv=3),
    ogive.LogisticRegressionCV(Cs=3, cv=3, scoring="roc_auc", refit=False),
    ogive.Ridge(),
    ogive.RidgeCV(),
    ogive.RidgeCV(cv=3),
    ogive.ElasticNet(alpha=0.01),
    ogive.ElasticNetCV(alphas=4, cv=3),
]


def assert_same_fit(model, expected, tolerance=2e-5):
    assert_allclose(model.coef_, expected.coef_, atol=tolerance)
    assert_allclose(model.intercept_, expected.intercept_, atol=tolerance)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_scikit_learns_fit_on_the_one_hot_matrix(library, gaps):
    X, score = loans(gaps=gaps)
    table, matrix = LIBRARIES[library](X), one_hot(X)
    model = ogive.LogisticRegression(missing="indicator", **TIGHT).fit(table, score > 0)
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    assert_same_fit(model, peer.fit(matrix, score > 0))
    assert_allclose(model.predict_proba(table), peer.predict_proba(matrix), atol=1e-6)
    assert list(model.coef_names_) == (NAMES_WITH_GAPS if gaps else NAMES)
    assert model.categories_ == {"Job": ["fixed", "free", "part"], "Home": ["own", "rent"]}
    assert (model.n_features_in_, list(model.feature_names_in_)) == (4, list(X))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_every_estimator_takes_the_table(estimator):
    X, score = loans()
    y = score > 0 if hasattr(estimator, "predict_proba") else score
    model, expected = (
        clone(estimator).set_params(**TIGHT).fit(each, y) for each in (X, one_hot(X))
    )
    assert_same_fit(model, expected)
    assert model.score(X, y) == pytest.approx(expected.score(one_hot(X), y), abs=1e-6)


@pytest.mark.parametrize("l1_ratio", [0.0, 0.9])
@pytest.mark.parametrize("n_levels", [1, 150, 3000])
@pytest.mark.parametrize("loss", ["logistic", "squared", "multinomial"])
def test_the_objective_is_that_of_the_sparse_matrix(loss, n_levels, l1_ratio):
    rng, n = np.random.default_rng(0), 3000
    codes, numbers = rng.integers(n_levels, size=n), rng.standard_normal((n, 10))
    numbers[:, 0] += 1e6
    X = pd.DataFrame(numbers).add_prefix("n").assign(id=pd.Categorical(codes))
    z = rng.standard_normal(n_levels)[codes] + numbers[:, 1] + rng.logistic(size=n)
    y = {"logistic": z > 0, "squared": z, "multinomial": np.digitize(z, [-1, 1])}[loss]
    matrix = sparse.hstack([numbers, OneHotEncoder().fit_transform(codes[:, None])], "csr")
    options = {"loss": loss, "alpha": 2e-3, "l1_ratio": l1_ratio, "standardize": n_levels == 1}
    found = ogive.solve(X, y, **options)
    assert found.objective == pytest.approx(ogive.solve(matrix, y, **options).objective, rel=2e-7)
    assert_array_equal(found.coef, ogive.solve(X, y, n_jobs=1, **options).coef)
    assert len(found.coef_names) == matrix.shape[1]


def test_a_path_has_names_and_predicts_raw_rows():
    X, score = loans(gaps=True)
    options = {"alphas": 5, "l1_ratio": 0.5, **TIGHT}
    path = ogive.solve_path(X, score > 0, missing="indicator", **options)
    expected = ogive.solve_path(one_hot(X), score > 0, **options)
    assert_allclose(path.predict(X), expected.predict(one_hot(X)), atol=1e-5)
    assert list(path.coef_names) == list(path.feature_names) == NAMES_WITH_GAPS


def test_rows_without_weight_add_no_level_no_indicator_and_nothing_to_a_mean():
    X, score = loans(gaps=True)
    weights = np.random.default_rng(1).integers(3, size=len(X))
    X["Age"] = X.Age.where(weights > 0)
    X.loc[weights == 0, ["Home", "Income"]] = "boat", 1e6
    weighted = ogive.Ridge(missing="indicator", **TIGHT).fit(X, score, weights)
    copies = ogive.Ridge(missing="indicator", **TIGHT)
    copies.fit(X.loc[X.index.repeat(weights)], score.repeat(weights))
    assert list(weighted.coef_names_) == NAMES_WITH_GAPS
    assert_same_fit(weighted, copies)


def with_sparse_column(X):
    return X.astype({"Age": pd.SparseDtype(int, 0)})


@pytest.mark.parametrize(
    "scoring", ["neg_log_loss", lambda m, X, y: -log_loss(y, m.predict_proba(X))]
)
@pytest.mark.parametrize("form", [lambda X: X, lambda X: X[["Income", "Age"]], with_sparse_column])
def test_each_fold_is_the_fit_on_its_own_rows(form, scoring):
    X, score = loans(gaps=True)
    X.loc[:79, "Income"] += 5  # so the folds' means differ
    X.loc[:3, "Job"] = "rare"
    X, y, folds = form(X), score > 0, list(KFold(3).split(X))
    options = {"missing": "indicator", **TIGHT}
    model = ogive.LogisticRegressionCV(Cs=[0.05], cv=folds, scoring=scoring, **options).fit(X, y)
    losses = []
    for train, test in folds:
        alone = ogive.LogisticRegression(C=0.05, handle_unknown="ignore", **options)
        alone.fit(X.iloc[train], y[train])
        losses.append(log_loss(y[test], alone.predict_proba(X.iloc[test])))
    assert_allclose(-model.scores_.ravel(), losses, rtol=1e-6)


def treatment_contrasts(X, y):
    kept = [0, 2, 3, 4, 6]
    solution = np.linalg.lstsq(np.c_[one_hot(X)[:, kept], np.ones(len(y))], y, rcond=None)[0]
    coef = np.zeros(7)
    coef[kept] = solution[:-1]
    return coef


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: ogive.LinearRegression().fit(X, y).coef_,
        lambda X, y: ogive.LinearRegression().fit(with_sparse_column(X), y).coef_,
        lambda X, y: ogive.Lasso(penalty_factor=0).fit(X, y).coef_,
        lambda X, y: ogive.Ridge(warm_start=True).fit(X, y).set_params(alpha=0).fit(X, y).coef_,
        lambda X, y: ogive.RidgeCV(penalty_factor=0).fit(X, y).coef_,
        lambda X, y: ogive.solve(X, y, loss="squared", alpha=0).coef,
        lambda X, y: ogive.solve_path(X, y, loss="squared", alphas=[0.1, 0]).coefs[1],
    ],
)
def test_the_first_level_of_an_unpenalised_column_is_the_reference(fit):
    X, y = loans()
    coef = fit(X, y)
    assert_allclose(coef, treatment_contrasts(X, y), atol=1e-6)
    assert coef[1] == coef[5] == 0


def test_without_an_intercept_there_is_no_reference():
    X, y = loans()
    model = ogive.LinearRegression(fit_intercept=False).fit(X[["Job"]], y)
    assert_allclose(model.coef_, pd.Series(y).groupby(X.Job).mean())


def test_a_fold_that_lacks_the_reference_takes_the_next_level():
    X, y = loans()
    X.loc[:3, "Job"] = "a rare one"
    train, test = np.arange(80, 240), np.arange(80)
    options = {"penalty_factor": {"Job": 0}, "l1_ratio": 0.5, **TIGHT}
    model = ogive.ElasticNetCV(alphas=[0.1], cv=[(train, test)], **options).fit(X, y)
    alone = ogive.ElasticNet(alpha=0.1, **options).fit(X.iloc[train], y[train])
    errors = alone.predict(X.iloc[test].replace("a rare one", "fixed")) - y[test]
    assert model.mse_path_.item() == pytest.approx(np.mean(errors**2), rel=1e-6)


@pytest.mark.parametrize(
    "form",
    [
        lambda codes: pd.DataFrame({"race": pd.Categorical(codes, [3, 9, 1, 2])}),
        lambda codes: pa.table(pd.DataFrame({"race": pd.Categorical(codes, [3, 9, 1, 2])})),
        lambda codes: pl.DataFrame({"race": codes}).cast(pl.String).cast(pl.Enum(list("3912"))),
    ],
)
def test_codes_in_a_category_get_contrasts_in_the_declared_order(form):
    # Hosmer and Lemeshow's low birth weights by race, as in R's MASS::birthwt.
    codes = np.repeat([1, 1, 2, 2, 3, 3], [73, 23, 15, 11, 42, 25])
    low = np.repeat([0, 1, 0, 1, 0, 1], [73, 23, 15, 11, 42, 25])
    model = ogive.LogisticRegression(penalty=None, **TIGHT).fit(form(codes), low)
    assert list(model.coef_names_) == ["race[3]", "race[1]", "race[2]"]
    assert_allclose(model.coef_[0] - model.coef_[0, 1], [0.636, 0, 0.845], atol=1e-3)


def test_a_constraint_is_for_a_column_or_for_one_coefficient():
    X, y = loans(gaps=True)
    by_name = {"Job[free]": 9.0, "Job": 3.0, "Income": 2.0}
    bounds = {"Home": (None, 0.1), "Income[missing]": (0.5, 1)}
    model = ogive.Ridge(30, missing="indicator", penalty_factor=by_name, bounds=bounds, **TIGHT)
    lower, upper = np.full(9, -np.inf), np.full(9, np.inf)
    lower[1], upper[1], upper[7:] = 0.5, 1, 0.1
    expected = ogive.Ridge(30, penalty_factor=[2, 2, 3, 9, 3, 3, 1, 1, 1], bounds=(lower, upper))
    assert_same_fit(model.fit(X, y), expected.set_params(**TIGHT).fit(one_hot(X), y))
    model.set_params(penalty_factor=[2, 3, 1, 1], positive=True).fit(X, y)
    expected.set_params(penalty_factor=[2, 2, 3, 3, 3, 3, 1, 1, 1], positive=True)
    assert_same_fit(model, expected.fit(one_hot(X), y))
    with pytest.raises(ValueError, match=r"does not have: \['Job\[boss\]'\]"):
        model.set_params(penalty_factor={"Job[boss]": 0}).fit(X, y)


def test_an_array_takes_the_options_by_position():
    X, y = loans(gaps=True)
    array = np.c_[X.Income, X.Job.map({"fixed": 1, "free": 2, "part": 3})]
    model = ogive.Ridge(categorical_features=[1], missing="indicator", **TIGHT).fit(array, y)
    expected = ogive.Ridge(**TIGHT).fit(one_hot(X[["Income", "Job"]]), y)
    assert list(model.coef_names_[[1, 2, 5]]) == ["x0[missing]", "x1[1]", "x1[missing]"]
    assert_allclose(model.predict(array), expected.predict(one_hot(X[["Income", "Job"]])))


@pytest.mark.parametrize("alpha", [0.0, 5.0])
def test_a_dask_frame_with_known_categories_gives_the_same_model(alpha):
    X, y = loans(gaps=True)
    X["Job"] = pd.Categorical(X.Job, ["unused", "part", "fixed", "free"])
    X["Home"] = X.Home.astype("category")
    weights = np.random.default_rng(1).integers(3, size=len(X)) * 1.0
    model = ogive.Ridge(alpha, missing="indicator", **TIGHT)
    expected = clone(model).fit(X, y, weights)
    with dask.config.set(scheduler="synchronous"):
        lazy = dd.from_pandas(X.assign(y=y, w=weights), npartitions=3)
        model.fit(lazy[list(X)], lazy.y, lazy.w)
        predicted = model.predict(lazy[list(X)].astype({"Home": "string"})).compute()
    assert list(model.coef_names_) == list(expected.coef_names_)
    assert_same_fit(model, expected)
    assert_allclose(predicted, expected.predict(X), atol=1e-5)


@pytest.mark.parametrize("dtype", ["string", "category"])
def test_a_dask_frame_with_unknown_categories_is_told_how_to_know_them(dtype):
    X, y = loans()
    lazy = dd.from_pandas(X, npartitions=2).astype({"Job": dtype})
    with pytest.raises(ValueError, match=r"X.categorize\(columns=\['Job', 'Home'\]\)"):
        ogive.Ridge().fit(lazy, y)


@pytest.mark.parametrize("as_dummies", [False, True])
def test_many_levels_are_never_made_dense(as_dummies):
    rng, n, n_levels = np.random.default_rng(0), 20_000, 1000
    X = pd.DataFrame({"x": rng.standard_normal(n), "id": rng.integers(n_levels, size=n)})
    X["id"] = X.id.astype("category")
    y, model = rng.standard_normal(n), ogive.Ridge(**TIGHT)
    expected = clone(model).fit(X, y).predict(X)
    X = pd.get_dummies(X, sparse=True) if as_dummies else X
    assert peak_bytes(lambda: model.fit(X, y).predict(X))[1] < 2 * n * n_levels
    assert_allclose(model.predict(X), expected, atol=1e-5)
