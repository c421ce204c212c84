import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import LOSSES, STORAGES, correlated, draw_problem, draw_target
from scipy.special import expit
from sklearn.datasets import load_breast_cancer

import ogive
from ogive import GradientDescent


@pytest.mark.parametrize("standardize", [False, True])
def test_equals_the_textbook_loop(standardize):
    raw, y = load_breast_cancer(return_X_y=True)
    X = (raw - raw.mean(0)) / raw.std(0)
    theta, intercept, costs, m = np.zeros(30), 0.0, [], len(y)
    for _ in range(200):
        z = X @ theta + intercept
        costs.append(np.mean(np.logaddexp(0, z) - y * z) + 0.5 / (2 * m) * theta @ theta)
        theta = theta - 0.5 * (X.T @ (expit(z) - y) + 0.5 * theta) / m
        intercept -= 0.5 * np.mean(expit(z) - y)
    given = raw if standardize else X
    model = ogive.LogisticRegression(
        C=2, solver=GradientDescent(0.5), tol=0, max_iter=200, standardize=standardize
    ).fit(given, y)
    assert_allclose(model.decision_function(given), X @ theta + intercept, atol=1e-8)
    assert_allclose(model.coef_[0] * given.std(0), theta, atol=1e-8)
    assert_allclose(model.history_.objective[:-1], costs, atol=1e-12)


@pytest.mark.parametrize("storage", STORAGES)
def test_ridge_is_weight_decay_with_a_decaying_rate(storage):
    rng = np.random.default_rng(0)
    X = correlated(rng, 50, 4) + 1
    y = draw_target(rng, X, "squared") + 5
    theta, intercept = np.zeros(4), 0.0
    for step in range(30):
        rate, errors = 0.1 * 0.95**step, X @ theta + intercept - y
        theta = theta * (1 - rate * 3.0 / 50) - rate * X.T @ errors / 50
        intercept -= rate * errors.mean()
    model = ogive.Ridge(3.0, solver=GradientDescent(0.1, decay=0.95), tol=0, max_iter=30)
    model.fit(STORAGES[storage](X), y)
    assert_allclose(np.r_[model.coef_, model.intercept_], np.r_[theta, intercept], atol=1e-12)


def test_l1_steps_are_the_public_gradient_step():
    rng = np.random.default_rng(0)
    X = correlated(rng, 80, 6)
    y = draw_target(rng, X, "logistic")
    fit = ogive.solve(
        X, y, alpha=0.1, l1_ratio=0.8, solver=GradientDescent(0.3), tol=0, max_iter=20,
        keep_history=True,
    )  # fmt: skip
    coef, intercept = np.zeros(6), 0.0
    for kept in fit.history.coef:
        assert_allclose(kept, coef, atol=1e-13)
        coef, intercept, _ = ogive.reference.gradient_step(
            X, y, coef, intercept, 0.3, l1=0.08, l2=0.02
        )


@pytest.mark.parametrize("seed", range(45))
def test_the_automatic_rate_always_descends(seed):
    X, y, options = draw_problem(seed)
    fit = ogive.solve(X, y, solver=GradientDescent(), tol=0, max_iter=40, **options)
    objectives = fit.history.objective
    assert fit.n_iter == 40
    assert np.diff(objectives).max() <= 1e-10 * objectives[0]
    excess = fit.objective - ogive.reference.solve(X, y, **options).objective
    assert excess <= fit.gap + 1e-11 * fit.objective


@pytest.mark.parametrize("loss", LOSSES)
def test_stops_early_at_the_optimum(loss):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 4))
    y, options = draw_target(rng, X, loss), {"loss": loss, "alpha": 0.05, "l1_ratio": 0.5}
    fit = ogive.solve(X, y, solver=GradientDescent(), **options)
    assert fit.n_iter < 500
    assert fit.objective == pytest.approx(ogive.reference.solve(X, y, **options).objective, 1e-7)


@pytest.mark.parametrize("method", [GradientDescent(), GradientDescent(1e-6, decay=0.5)])
def test_a_run_that_ends_short_warns(method):
    with pytest.warns(ogive.ConvergenceWarning, match="relative gap"):
        ogive.solve(*load_breast_cancer(return_X_y=True), alpha=0.01, solver=method)


@pytest.mark.parametrize("loss", ["logistic", "squared"])
def test_a_run_that_diverges_raises(loss):
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.raises(ValueError, match=r"diverged.*learning_rate"):
        ogive.solve(X, y, loss=loss, alpha=0.01, solver=GradientDescent(0.5))


@pytest.mark.parametrize("options", [{"learning_rate": 0}, {"learning_rate": "x"}, {"decay": 2}])
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        GradientDescent(**options)


def test_a_huge_offset_does_not_loosen_the_stop():
    rng = np.random.default_rng(0)
    X, offset = rng.standard_normal((200, 3)), 1e8 * rng.standard_normal(200)
    y, options = draw_target(rng, X, "squared"), {"loss": "squared", "alpha": 0.01}
    fit = ogive.solve(X, y + offset, offset=offset, solver=GradientDescent(), **options)
    assert fit.objective == pytest.approx(ogive.solve(X, y, **options).objective, rel=1e-6)
