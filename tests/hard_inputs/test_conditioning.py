"""Data whose Hessian hides a direction still reaches the optimum, with a proof."""

import numpy as np
import pytest
from hard_inputs.cases import TOL, assert_optimal, base_data, draw_targets, every_loss
from numpy.testing import assert_allclose
from problems import word_counts
from scipy import sparse

import ogive
from ogive import reference

PENALTIES = {
    "l2": {},
    "lasso": {"l1_ratio": 1.0},
    "elastic net": {"l1_ratio": 0.5},
    "loose bounds": {"bounds": (-40, 40)},
}


def one_hot(rng, n_rows, n_levels):
    codes = rng.integers(n_levels, size=n_rows)
    return sparse.eye_array(n_levels, format="csr")[codes]


def assert_proved(X, y, tol=TOL, **options):
    """For problems too large for the reference solver, whose own proof then judges the fit."""
    fit = ogive.solve(X, y, tol=tol, **options)
    assert fit.converged
    assert reference.duality_gap(X, y, fit.coef, fit.intercept, **options) <= TOL * fit.objective
    return fit


def visits(loss, n_rows=900, n_levels=550):
    """Only the length of a visit matters, and X has its start and its end, in seconds."""
    rng = np.random.default_rng(0)
    shops = one_hot(rng, n_rows, n_levels)
    start, length = rng.uniform(1.6e9, 1.65e9, n_rows), rng.exponential(50, n_rows)
    y = draw_targets(length / 25 - 2 + shops @ rng.standard_normal(n_levels), loss, rng)
    return sparse.hstack([np.c_[start, start + length], shops], "csr"), y


@pytest.mark.parametrize("penalty", PENALTIES)
def test_the_difference_of_two_times_is_found_beside_many_levels(penalty):
    X, y = visits("logistic")
    fit = assert_proved(X, y, alpha=1 / len(y), **PENALTIES[penalty])
    assert_allclose(fit.coef[:2], [-0.04, 0.04], atol=0.015)


@pytest.mark.parametrize("loss", ["multinomial", "squared"])
def test_unpenalised_times_fit_as_well_as_a_start_and_a_length(loss):
    X, y = visits(loss, 400, 60)
    options = {"loss": loss, "alpha": 0.004, "l1_ratio": 1.0, "penalty_factor": np.arange(62) > 1}
    tame = X.toarray()
    tame[:, 1] -= tame[:, 0]
    expected = reference.solve(tame, y, **options).objective
    assert ogive.solve(X, y, **options).objective == pytest.approx(expected, rel=TOL)


def test_the_difference_of_two_times_is_found_for_several_classes():
    X, y = visits("multinomial", 500, 200)
    assert_proved(X, y, loss="multinomial", alpha=1 / len(y), l1_ratio=1.0)


def test_the_difference_of_two_times_is_found_along_a_path():
    X, y = visits("logistic")
    path = ogive.solve_path(X, y, alphas=np.geomspace(20, 1, 8) / len(y))
    for place in (0, 4, 7):
        point = path.coefs[place], path.intercepts[place]
        gap = reference.duality_gap(X, y, *point, alpha=path.alphas[place], l1_ratio=1.0)
        assert gap <= TOL * path.objectives[place]


def test_the_difference_of_two_times_is_found_by_a_wide_lasso():
    times, y = visits("squared", 100, 1)
    X = np.c_[times[:, :2].toarray(), np.random.default_rng(1).standard_normal((100, 700))]
    assert_proved(X, y, loss="squared", alpha=0.05, l1_ratio=1.0)


@pytest.mark.parametrize(
    ("shape", "code", "l1_ratio"),
    [((800, 550), 999_999_999, 0.0), ((600, 5), 999_999_999, 1.0), ((800, 550), -99_999, 1.0)],
)
def test_two_columns_that_share_a_missing_code_keep_their_contrast(shape, code, l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape)
    y = draw_targets(2 * (X[:, 0] - X[:, 1]), "logistic", rng)
    X[::10, :2] = code
    fit = assert_proved(X, y, alpha=0.01, l1_ratio=l1_ratio)
    assert fit.coef[0] > 1 > -1 > fit.coef[1]


def test_a_path_moves_the_coefficients_of_rare_levels():
    rng = np.random.default_rng(0)
    level = np.repeat(np.arange(7), [7800, 150, 30, 10, 5, 3, 2])
    X = np.c_[rng.standard_normal((8000, 3)), np.eye(7)[level, 1:]]
    y = draw_targets(X[:, 0], "logistic", rng)
    y[-2:] = 1  # so that the last level's coefficient grows all along the path
    path = ogive.solve_path(X, y, alphas=np.geomspace(1e-2, 1e-8, 100))
    for place in range(39, 100, 12):
        best = reference.solve(X, y, alpha=path.alphas[place], l1_ratio=1.0)
        assert path.objectives[place] - best.objective <= path.gaps[place] + 1e-13
        means = ogive.sigmoid(X @ best.coef + best.intercept)
        assert_allclose(path.predict(X)[place], means, atol=0.01)


def test_a_lasso_on_several_one_hot_blocks_takes_few_iterations():
    rng = np.random.default_rng(0)
    X = sparse.hstack([one_hot(rng, 8000, n_levels) for n_levels in (3, 40, 2700)], "csr")
    y = draw_targets(X @ rng.standard_normal(X.shape[1]), "squared", rng)
    assert assert_proved(X, y, loss="squared", alpha=1e-4, l1_ratio=1.0).n_iter < 100


@pytest.mark.parametrize("n_rows", [15, 120])
def test_wide_ridge_in_mixed_units_equals_the_singular_value_solution(n_rows):
    X, y = base_data("squared", n_rows, 2700)
    X *= np.random.default_rng(1).permutation(np.logspace(-3, 4, 2700))
    left, values, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    shares = 1 / (1 + values[:-1] ** 2)  # centring leaves the last direction empty
    expected = shares @ (left[:, :-1].T @ y) ** 2 / (2 * n_rows)
    fit = ogive.solve(X, y, loss="squared", alpha=1 / n_rows)
    assert fit.converged
    assert fit.objective == pytest.approx(expected, rel=TOL, abs=0)


@pytest.mark.parametrize("tol", [1e-3, TOL])
def test_the_gap_is_a_bound_on_text_with_few_positives_and_a_strong_penalty(tol):
    X, y = word_counts(np.random.default_rng(0), 1500, 6000, 25), np.arange(1500) < 8
    options = {"alpha": 1 / (0.001 * 1500)}
    fit, best = ogive.solve(X, y, tol=tol, **options), assert_proved(X, y, tol=1e-13, **options)
    assert fit.objective - best.objective <= fit.gap + 1e-13 * fit.objective


@pytest.mark.parametrize("unit", [1e80, 1e-85])
def test_a_wide_lasso_is_the_same_in_extreme_units(unit):
    X, y = base_data("squared", 50, 300)
    options = {"loss": "squared", "l1_ratio": 1.0}
    best = reference.solve(X, y, alpha=0.1, **options)
    fit = ogive.solve(X * unit, y * unit, alpha=0.1 * unit**2, **options)
    assert fit.objective / unit**2 == pytest.approx(best.objective, rel=TOL)


def test_units_and_weights_too_small_for_float32_cost_no_iterations():
    X, y = base_data("logistic", 12_000, 30)
    best, usual = reference.solve(X, y, alpha=1e-4), ogive.solve(X, y, alpha=1e-4)
    small = ogive.solve(X * 1e-60, y, alpha=1e-124)
    light = ogive.solve_many(X, y, alpha=1e-4, sample_weight=np.full((2, len(y)), 1e-35))
    for fit in (small, light):
        assert_allclose(fit.objective, best.objective, rtol=TOL)
        assert np.max(fit.n_iter) <= usual.n_iter + 2


@every_loss
@pytest.mark.parametrize("shape", [(300, 5), (40, 30)])
def test_l1_without_an_intercept_takes_means_of_a_hundred_million(loss, shape):
    X, y = base_data(loss, *shape)
    assert_optimal(X + 1e8, y, loss=loss, alpha=0.02, l1_ratio=1.0, fit_intercept=False)
