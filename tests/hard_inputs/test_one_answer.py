"""Where the objective leaves coefficients open, neither rounding nor history chooses them."""

import numpy as np
import pytest
from estimators.samples import every_storage
from hard_inputs.cases import base_data, every_loss
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from ogive import reference


def draw_shares(n_rows):
    return np.random.default_rng(1).dirichlet([2, 2, 2], n_rows)


@every_loss
@every_storage
@pytest.mark.parametrize("options", [{"alpha": 0}, {"alpha": 0.01, "standardize": True}], ids=str)
def test_a_column_that_is_constant_up_to_rounding_gets_no_coefficient(loss, store, options):
    X, y = base_data(loss)
    total = draw_shares(len(X)).sum(axis=1)
    assert np.ptp(total) > 0
    fit = ogive.solve(store(np.c_[X, total]), y, loss=loss, **options)
    expected = reference.solve(X, y, loss=loss, **options).coef
    assert_allclose(fit.coef[..., :5], expected, atol=1e-7)
    assert_allclose(fit.coef[..., 5], 0, atol=1e-12)


@every_loss
@every_storage
def test_float32_shares_that_sum_to_one_predict_as_two_of_them_do(loss, store):
    X, y = base_data(loss)
    X = np.c_[X, draw_shares(len(X))]
    fit = ogive.solve(store(X.astype(np.float32)), y, loss=loss, alpha=0)
    best = reference.solve(X[:, :-1], y, loss=loss, alpha=0)
    assert_allclose(
        X @ fit.coef.T + fit.intercept, X[:, :-1] @ best.coef.T + best.intercept, atol=1e-5
    )
    assert np.linalg.norm(fit.coef) <= 1.5 * np.linalg.norm(best.coef)


@every_loss
@every_storage
def test_a_warm_start_forgets_a_column_that_has_become_empty(loss, store):
    X, y = base_data(loss)
    model = ogive.ElasticNet(0) if loss == "squared" else ogive.LogisticRegression(alpha=0)
    assert model.set_params(warm_start=True).fit(store(X), y).coef_[..., 0].any()
    X[:, 0] = 0
    assert_array_equal(model.fit(store(X), y).coef_[..., 0], 0)
    expected = reference.solve(X[:, 1:], y, loss=loss, alpha=0).coef
    assert_allclose(np.squeeze(model.coef_)[..., 1:], expected, atol=1e-7)


@every_storage
@pytest.mark.parametrize("n_classes", [4, 6])
def test_l1_on_an_even_number_of_classes_ignores_their_order_and_that_of_rows(store, n_classes):
    X, z = base_data("squared", n_columns=12)
    y = np.argsort(np.argsort(z)) * n_classes // len(z)
    rng = np.random.default_rng(1)
    rows, labels = rng.permutation(len(y)), rng.permutation(n_classes)
    options = {"loss": "multinomial", "l1_ratio": 1.0}
    best = reference.solve(X, y, alpha=0.003, **options).coef
    expected = best - np.median(best, axis=0)
    path = ogive.solve_path(store(X), y, alphas=[0.03, 0.01, 0.003], tol=1e-12, **options)
    single = ogive.solve(store(X), y, alpha=0.003, **options)
    shuffled = ogive.solve(store(X[rows]), labels[y[rows]], alpha=0.003, **options)
    for coef in (single.coef, shuffled.coef[labels], path.coefs[-1]):
        assert_allclose(coef, expected, atol=1e-5)
        assert_array_equal(coef == 0, np.abs(expected) < 1e-12)
