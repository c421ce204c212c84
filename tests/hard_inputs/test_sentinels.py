"""A gross outlier dominates the Hessian while its own loss fades, which hides all progress."""

import numpy as np
import pytest
from problems import STORAGES, draw_target

import ogive
from ogive import reference


@pytest.mark.parametrize("storage", ["C", "csc"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("seed", range(8))
def test_two_sentinels_in_tall_data(seed, l1_ratio, storage):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((24_000, 4))
    y = draw_target(rng, X, "logistic")
    X[rng.integers(len(X)), 1], X[rng.integers(len(X)), 2] = 999_999_999, -99_999
    options = {"alpha": 1e-4, "l1_ratio": l1_ratio}
    fit = ogive.solve(STORAGES[storage](X), y, **options)
    assert fit.objective <= reference.solve(X, y, **options).objective * (1 + 1e-7)


def test_a_column_too_large_for_float32_products():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((9000, 20))
    y = draw_target(rng, X, "logistic")
    expected = ogive.solve(X, y, alpha=0)
    X[:, 0] *= 1e100
    assert ogive.solve(X, y, alpha=0).objective == pytest.approx(expected.objective, rel=1e-7)


def with_sentinel(n_rows, value):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 5))
    y = 2 * X[:, 0] + rng.logistic(size=n_rows) > 0
    X[0, 0], y[0] = value, True
    return X, y


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("n_rows", [500, 30_000])
@pytest.mark.parametrize("value", [1e15, 1e20, 9.97e36])
def test_a_fill_value_on_the_right_side_costs_nothing(value, n_rows, l1_ratio):
    fit = ogive.solve(*with_sentinel(n_rows, value), alpha=1e-3, l1_ratio=l1_ratio)
    best = reference.solve(*with_sentinel(n_rows, 1e3), alpha=1e-3, l1_ratio=l1_ratio)
    assert fit.objective == pytest.approx(best.objective, rel=1e-7)


def test_running_out_of_iterations_on_the_plateau_is_not_convergence():
    with pytest.warns(ogive.ConvergenceWarning, match="max_iter"):
        ogive.solve(*with_sentinel(500, 1e9), alpha=1e-3, max_iter=14)


@pytest.mark.parametrize("value", [1e20, 9.97e36])
def test_a_fill_value_in_an_unpenalised_column_is_not_separation(value):
    fit = ogive.solve(*with_sentinel(500, value), alpha=0)
    best = reference.solve(*with_sentinel(500, 1e3), alpha=0)
    assert fit.objective == pytest.approx(best.objective, rel=1e-7)
