import numpy as np
import pytest
from estimators.samples import assert_same, classification, counts
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from ogive import GradientDescent, LogisticRegression, reference

two_and_three = pytest.mark.parametrize("n_classes", [2, 3])


@two_and_three
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 0.05, "fit_intercept": False},
        {"C": np.inf},
        {"class_weight": "balanced"},
        {"class_weight": {0: 3.0}},
    ],
    ids=str,
)
def test_equals_scikit_learn(options, weighted, n_classes):
    X, y = classification(n_classes=n_classes)
    weights = counts(len(y)) if weighted else None
    ours = LogisticRegression(**options).fit(X, y, weights)
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, **options)
    theirs.fit(X, y, weights)
    for name in ("coef_", "intercept_", "classes_"):
        assert_same(getattr(ours, name), getattr(theirs, name), atol=1e-6)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-5)
    assert ours.score(X, y, weights) == theirs.score(X, y, weights)


@two_and_three
def test_every_option_reaches_the_objective(n_classes):
    X, y = classification(n_classes=n_classes)
    X *= [1, 10, 0.1, 5, 1]
    options = {"l1_ratio": 0.6, "standardize": True, "bounds": (-0.5, 2.0)}
    options["penalty_factor"] = [0.5, 1, 2, 1, 1]
    rows = {"sample_weight": counts(len(y)), "offset": X[:, 4] ** 2 if n_classes == 2 else X[:, 2:]}
    model = LogisticRegression(mean_alpha=0.02, **options).fit(X, y, **rows)
    loss = "logistic" if n_classes == 2 else "multinomial"
    optimum = reference.solve(X, y, loss=loss, alpha=0.02, **options, **rows)
    assert_allclose(model.coef_, np.atleast_2d(optimum.coef), atol=1e-6)
    assert model.objective_ == pytest.approx(optimum.objective, rel=1e-7)
    assert model.history_.objective[-1] == pytest.approx(model.objective_)
    assert model.converged_ and 0 <= model.gap_ <= 1e-7 * model.objective_


def test_raw_breast_cancer_reaches_the_known_optimum():
    X, y = load_breast_cancer(return_X_y=True)
    assert LogisticRegression().fit(X, y).objective_ * len(y) == pytest.approx(53.79461123, 1e-8)


def test_alpha_and_c_convert_through_the_total_weight():
    X, y = classification()
    model = LogisticRegression(C=0.5, class_weight={1: 2}).fit(X, y)
    assert model.mean_alpha_ == pytest.approx(1 / (0.5 * (len(y) + y.sum())))
    again = LogisticRegression(mean_alpha=model.mean_alpha_, class_weight={1: 2}).fit(X, y)
    assert pytest.approx(0.5) == again.C_
    assert_array_equal(again.coef_, model.coef_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": 1, "alpha": 1}, "at most one of C, alpha and mean_alpha"),
        ({"C": 0}, "C must be"),
        ({"C": "1"}, "C must be"),
        ({"C": np.nan}, "C must be"),
        ({"C": 1e-320}, "^C=1e-320 is too small"),
        ({"verbose": "yes"}, "verbose must be"),
        ({"mean_alpha": 1, "alpha": 1}, "at most one of"),
        ({"mean_alpha": -1}, "mean_alpha must be"),
        ({"penalty": "ridge"}, "penalty must be"),
        ({"multi_class": "ovr"}, "OneVsRestClassifier"),
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": np.inf}, "alpha must be"),
        ({"l1_ratio": 2}, "l1_ratio"),
        ({"l1_ratio": "1"}, "l1_ratio"),
        ({"threshold": 1.5}, "threshold must be"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**options).fit(*classification())


def test_the_threshold_decides_and_may_change_after_fitting():
    X, y = classification()
    model = LogisticRegression(threshold=0.8).fit(X, y)
    for threshold in (0.8, 0.1):
        model.threshold = threshold
        assert_array_equal(model.predict(X), model.predict_proba(X)[:, 1] > threshold)
    with pytest.raises(ValueError, match=r"lose threshold=0\.1"):
        model.to_sklearn()
    with pytest.raises(ValueError, match="threshold needs two classes"):
        model.fit(*classification(n_classes=3))


@two_and_three
def test_a_warm_start_begins_at_the_last_fit(n_classes):
    X, y = classification(n_classes=n_classes)
    model = LogisticRegression(warm_start=True).fit(X, y)
    reached = model.objective_
    assert model.history_.objective[0] > 1.1 * reached
    assert model.sparsify().fit(X, y).history_.objective[0] == pytest.approx(reached)


@pytest.mark.parametrize(("width", "n_classes", "shift"), [(4, 2, 0), (5, 3, 0), (5, 2, 7)])
def test_a_warm_start_is_cold_after_the_width_or_classes_change(width, n_classes, shift):
    model = LogisticRegression(warm_start=True).fit(*classification())
    X, y = classification(n_classes=n_classes)
    model.fit(X[:, :width], y + shift)
    cold = LogisticRegression().fit(X[:, :width], y + shift)
    assert_array_equal(model.history_.objective, cold.history_.objective)


def test_gradient_descent_is_the_textbook_loop():
    X, y = classification()
    design, theta = np.c_[np.ones(len(y)), X], np.zeros(6)
    for _ in range(200):
        gradient = design.T @ (special.expit(design @ theta) - y) + 0.5 * np.r_[0, theta[1:]]
        theta -= 0.5 * gradient / len(y)
    model = LogisticRegression(C=2, solver=GradientDescent(0.5), tol=0, max_iter=200)
    model.set_params(keep_history=True).fit(X, y)
    assert_allclose(np.r_[model.intercept_, model.coef_[0]], theta, atol=1e-10)
    assert model.history_.coef.shape == (201, 5)


def test_standard_errors_are_there_only_when_valid():
    X, y = classification()
    model = LogisticRegression(alpha=0).fit(X, y)
    design = np.c_[np.ones(len(y)), X]
    information = design.T * model.predict_proba(X).prod(axis=1) @ design
    assert_allclose(model.standard_errors_, np.sqrt(np.diag(np.linalg.inv(information))))
    for options in ({"alpha": 0.1}, {"bounds": (-1, 1)}, {"class_weight": {0: 2}}):
        model.set_params(**{"alpha": 0, "bounds": None} | options)
        assert model.fit(X, y).standard_errors_ is None


def test_separable_classes_get_scikit_learns_warning():
    X, _ = classification()
    with pytest.warns(ConvergenceWarning, match="separa") as caught:
        model = LogisticRegression(C=np.inf).fit(X, X[:, 0] > 0)
    assert caught[0].filename == __file__
    assert model.standard_errors_ is None


def test_c_and_alpha_convert_where_their_product_with_the_weights_underflows():
    X, y = classification()
    weights = np.full(len(y), 1e-30)
    assert np.isposinf(LogisticRegression(mean_alpha=1e-300).fit(X, y, weights).C_)
    with pytest.raises(ValueError, match=r"^C=1e-300 is too small"):
        LogisticRegression(C=1e-300).fit(X, y, weights)
