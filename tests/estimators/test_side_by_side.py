"""A program that changes only its import gets scikit-learn 1.10's answer."""

import itertools
import pickle
import warnings

import numpy as np
import pytest
from estimators.samples import allow_grid_edge, assert_same, classification, regression
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import (
    calibration,
    compose,
    datasets,
    dummy,
    ensemble,
    feature_selection,
    linear_model,
    model_selection,
    multiclass,
    multioutput,
    preprocessing,
    semi_supervised,
)
from sklearn.base import clone

import ogive

pytest.importorskip("sklearn", minversion="1.10")
pytestmark = allow_grid_edge

TIGHT = {"tol": 1e-12, "max_iter": 10_000}


def draw(seed, **choices):
    rng = np.random.default_rng(seed)
    return {name: options[rng.integers(len(options))] for name, options in choices.items()}


def weights_for(y, seed):
    return None if seed % 2 else np.random.default_rng(seed).uniform(0.2, 3, len(y))


def exact_solver(l1_ratios):
    return "newton-cd-gram" if np.any(l1_ratios) else "newton-cholesky"


@pytest.mark.parametrize("seed", range(24))
def test_logistic_regression(seed):
    X, y = classification(n_classes=2 + seed % 3 // 2)
    options = draw(
        seed,
        alpha=[0.1, 1.0, 8],
        l1_ratio=[0.0, 0.4, 1.0],
        fit_intercept=[True, False],
        class_weight=[None, "balanced", {0: 3.0}],
    )
    options |= TIGHT | {"solver": exact_solver(options["l1_ratio"])}
    ours, theirs = (
        library.LogisticRegression(**options).fit(X, y, weights_for(y, seed))
        for library in (ogive, linear_model)
    )
    assert_same(ours.coef_, theirs.coef_, atol=1e-5)
    assert_same(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    assert ours.score(X, y) == theirs.score(X, y)


@pytest.mark.parametrize("seed", range(16))
def test_logistic_regression_cv(seed):
    X, y = classification(n_classes=2 + seed % 3 // 2)
    options = draw(
        seed,
        alphas=[3, [10.0, 1.0, 0.1]],
        l1_ratios=[(0.0,), (0.0, 0.5)],
        scoring=["neg_log_loss", "neg_brier_score", "balanced_accuracy", None],
        class_weight=[None, "balanced", {0: 3.0}],
        refit=[True, True, False],
    )
    options |= TIGHT | {"cv": 3, "solver": exact_solver(options["l1_ratios"])}
    ours, theirs = (
        library.LogisticRegressionCV(**options).fit(X, y, weights_for(y, seed))
        for library in (ogive, linear_model)
    )
    for name in ("alphas_", "alpha_", "l1_ratio_", "scores_", "coef_"):
        assert_same(getattr(ours, name), getattr(theirs, name), atol=1e-4)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-5)


SQUARED = {
    "LinearRegression": {"positive": [False, True], "copy_X": [True]},
    "Ridge": {"alpha": [0.1, 30], "solver": ["auto", "svd", "cholesky"], "copy_X": [True]},
    "RidgeCV": {"alphas": [(0.1, 10, 300)], "gcv_mode": [None, "svd"], "cv": [None, 3]},
    "Lasso": {"alpha": [0.02, 0.5], "selection": ["cyclic", "random"], "precompute": [True, False]},
    "ElasticNet": {"alpha": [0.02, 0.5], "l1_ratio": [0.2, 1.0], "positive": [False, True]},
    "LassoCV": {"alphas": [5, [0.3, 0.03]], "selection": ["random"], "precompute": ["auto", False]},
    "ElasticNetCV": {"alphas": [5], "l1_ratio": [0.5, [0.2, 0.9]], "copy_X": [True]},
}


@pytest.mark.parametrize("name", SQUARED)
@pytest.mark.parametrize("seed", range(6))
def test_least_squares(name, seed):
    X, y = regression()
    if not name.endswith("CV"):
        y = [y, y[:, None], np.column_stack([y, X[:, 4] - y])][seed % 3]
    options = draw(seed, fit_intercept=[True, False], **SQUARED[name])
    options |= TIGHT if "Lasso" in name or "Net" in name else {}
    ours, theirs = (
        getattr(library, name)(**options).fit(X, y, weights_for(y, seed))
        for library in (ogive, linear_model)
    )
    assert_same(ours.coef_, theirs.coef_, atol=1e-5)
    assert_same(ours.intercept_, theirs.intercept_, atol=1e-5)
    assert_same(ours.predict(X), theirs.predict(X), atol=1e-5)


def test_alpha_on_breast_cancer():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    X = preprocessing.scale(X)
    model = ogive.LogisticRegression(alpha=1, l1_ratio=1).fit(X, y)
    assert np.count_nonzero(model.coef_) == 16
    assert model.score(X, y) > 0.985


def test_a_search_prefers_a_cross_validated_model_to_a_dummy():
    X, y = classification()
    scores = [
        model_selection.cross_val_score(model, X, y, cv=2).mean()
        for model in (ogive.LogisticRegressionCV(), dummy.DummyClassifier())
    ]
    assert 1 >= scores[0] > scores[1] + 0.1


def pair(model):
    other = {"alpha": 20.0} if "alpha" in model.get_params() else {"fit_intercept": False}
    return [("first", model), ("second", clone(model).set_params(**other))]


CLASSIFIER_WRAPPERS = {
    "bagging": lambda m: ensemble.BaggingClassifier(m, 5, random_state=0),
    "boosting": lambda m: ensemble.AdaBoostClassifier(m, n_estimators=3, random_state=0),
    "voting": lambda m: ensemble.VotingClassifier(pair(m), voting="soft"),
    "stacking": lambda m: ensemble.StackingClassifier(pair(m), clone(m), cv=2),
    "calibration": lambda m: calibration.CalibratedClassifierCV(m, cv=2),
    "search": lambda m: model_selection.GridSearchCV(m, {"alpha": [0.1, 30]}, cv=2),
    "random search": lambda m: model_selection.RandomizedSearchCV(
        m, {"alpha": [0.1, 3, 30]}, n_iter=2, cv=2, random_state=0
    ),
    "elimination": lambda m: feature_selection.RFE(m, n_features_to_select=3),
}
UNWEIGHTED_WRAPPERS = {
    "one against the rest": multiclass.OneVsRestClassifier,
    "one against one": multiclass.OneVsOneClassifier,
    "output codes": lambda m: multiclass.OutputCodeClassifier(m, code_size=1, random_state=3),
    "elimination by folds": lambda m: feature_selection.RFECV(m, cv=2),
    "self-training": semi_supervised.SelfTrainingClassifier,
    "fixed threshold": lambda m: model_selection.FixedThresholdClassifier(m, threshold=0.2),
    "tuned threshold": lambda m: model_selection.TunedThresholdClassifierCV(m, cv=2, thresholds=9),
}


def both_classifiers():
    return (
        library.LogisticRegression(alpha=2.0, solver="newton-cholesky", tol=1e-12)
        for library in (ogive, linear_model)
    )


def with_a_rare_class(n_classes):
    X, y = classification(n_classes=n_classes)
    kept = (y != 1) | (np.cumsum(y == 1) <= 8)
    return X[kept], y[kept]


def assert_same_predictions(ours, theirs, X):
    method = "predict_proba" if hasattr(theirs, "predict_proba") else "predict"
    for model in (ours, pickle.loads(pickle.dumps(ours)), ogive.to_sklearn(ours)):
        assert_same(getattr(model, method)(X), getattr(theirs, method)(X), atol=1e-4)
    assert b"ogive" not in pickle.dumps(ogive.to_sklearn(ours))


@pytest.mark.parametrize("name", CLASSIFIER_WRAPPERS)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.filterwarnings("ignore:The weights leave only one class")
def test_inside_a_classifier_with_weights_and_a_rare_class(name, n_classes):
    X, y = with_a_rare_class(n_classes)
    ours, theirs = (
        CLASSIFIER_WRAPPERS[name](model).fit(X, y, sample_weight=weights_for(y, 0))
        for model in both_classifiers()
    )
    assert_same_predictions(ours, theirs, X)


@pytest.mark.parametrize("name", UNWEIGHTED_WRAPPERS)
def test_inside_a_classifier_that_takes_no_weights(name):
    X, y = with_a_rare_class(2 if "threshold" in name else 3)
    y = np.where(np.arange(len(y)) % 4, y, -1) if name == "self-training" else y
    ours, theirs = (UNWEIGHTED_WRAPPERS[name](model).fit(X, y) for model in both_classifiers())
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_same_predictions(ours, theirs, X)


@pytest.mark.parametrize("wrap", [multioutput.MultiOutputClassifier, multioutput.ClassifierChain])
def test_inside_a_classifier_of_several_labels(wrap):
    X, y = with_a_rare_class(2)
    labels = np.column_stack([y, X[:, 1] + X[:, 4] ** 2 > 1])
    ours, theirs = (wrap(model).fit(X, labels) for model in both_classifiers())
    assert_same_predictions(ours, theirs, X)


@pytest.mark.parametrize("name", ["voting", "stacking", "calibration"])
def test_inside_a_classifier_when_a_class_has_no_weight(name):
    X, y = classification(300, n_classes=3)
    ours = CLASSIFIER_WRAPPERS[name](ogive.LogisticRegression()).fit(X, y, sample_weight=y > 0)
    with warnings.catch_warnings(action="ignore"):  # it has no finite optimum to converge to
        theirs = CLASSIFIER_WRAPPERS[name](linear_model.LogisticRegression())
        theirs.fit(X, y, sample_weight=y > 0)
    assert np.mean(ours.predict(X) == theirs.predict(X)) > 0.97


REGRESSOR_WRAPPERS = {
    "bagging": lambda m: ensemble.BaggingRegressor(m, 4, random_state=0),
    "boosting": lambda m: ensemble.AdaBoostRegressor(m, n_estimators=3, random_state=0),
    "gradient boosting": lambda m: ensemble.GradientBoostingRegressor(
        init=m, n_estimators=1, max_depth=1, random_state=0
    ),
    "voting": lambda m: ensemble.VotingRegressor(pair(m)),
    "stacking": lambda m: ensemble.StackingRegressor(pair(m), clone(m), cv=2),
    "consensus": lambda m: linear_model.RANSACRegressor(
        m, min_samples=30, max_trials=4, random_state=0
    ),
    "transformed target": lambda m: compose.TransformedTargetRegressor(
        m, func=np.arcsinh, inverse_func=np.sinh
    ),
    "several targets": multioutput.MultiOutputRegressor,
    "chained targets": multioutput.RegressorChain,
}


# Here the two libraries' estimators use up the wrapper's random numbers differently.
OTHER_DRAWS = [("boosting", "LinearRegression"), ("consensus", "Lasso")]
WRAPPED = itertools.product(REGRESSOR_WRAPPERS, ["LinearRegression", "Ridge", "Lasso"])


@pytest.mark.parametrize(("wrapper", "name"), [each for each in WRAPPED if each not in OTHER_DRAWS])
def test_inside_a_regressor_with_weights(wrapper, name):
    X, y = regression()
    y = np.column_stack([y, y**2]) if wrapper.endswith("targets") else y
    options = TIGHT | {"alpha": 0.05} if name == "Lasso" else {}
    ours, theirs = (
        REGRESSOR_WRAPPERS[wrapper](getattr(library, name)(**options)).fit(
            X, y, sample_weight=weights_for(y, 0)
        )
        for library in (ogive, linear_model)
    )
    assert_same_predictions(ours, theirs, X)


@pytest.mark.parametrize(
    "wrap",
    [
        feature_selection.SelectFromModel,
        lambda m: feature_selection.SequentialFeatureSelector(m, n_features_to_select=2, cv=2),
    ],
)
def test_inside_a_selector(wrap):
    X, y = classification()
    ours, theirs = (wrap(model).fit(X, y) for model in both_classifiers())
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_allclose(ogive.to_sklearn(ours).transform(X), theirs.transform(X))


def test_consensus_knows_how_many_rows_least_squares_needs():
    X, y = regression()
    ours, theirs = (
        linear_model.RANSACRegressor(library.LinearRegression(), random_state=0).fit(X, y)
        for library in (ogive, linear_model)
    )
    assert_same_predictions(ours, theirs, X)
