import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import LOSSES, STORAGES, correlated, draw_problem, draw_target
from sklearn.datasets import load_breast_cancer

import ogive
from ogive import reference

ROUNDING = 1e-11  # of the objective, as NumPy computes it from raw columns with large means


@pytest.mark.parametrize("seed", range(240))
def test_any_combination_reaches_the_reference_optimum(seed):
    X, y, options = draw_problem(seed)
    storage = list(STORAGES.values())[seed % len(STORAGES)]
    fit = ogive.solve(storage(X), y, **options)
    best = reference.solve(X, y, **options)
    objective = reference.objective(X, y, fit.coef, fit.intercept, **options)
    assert fit.converged
    assert fit.objective == pytest.approx(objective, rel=1e-9)
    assert objective - best.objective <= fit.gap + ROUNDING * objective
    assert fit.gap <= 1e-7 * objective
    lower, upper = options.get("bounds", (-np.inf, np.inf))
    assert ((lower <= fit.coef) & (fit.coef <= upper)).all()
    if options["l1_ratio"] == 0.5 and "penalty_factor" not in options:  # the optimum is unique
        assert ((fit.coef == 0) == (best.coef == 0)).all()


@pytest.mark.parametrize("tol", [1e-3, 1e-7])
@pytest.mark.parametrize("seed", range(18))
def test_the_gap_covers_the_excess_where_fits_are_not_polished(seed, tol):
    rng = np.random.default_rng(seed)
    X = correlated(rng, 12_000, 30, rng.choice([0, 3])) ** rng.choice([1, 3])
    options = {"loss": LOSSES[seed % 3], "alpha": 10 ** rng.uniform(-6, -2)}
    options |= {"l1_ratio": seed % 2, "sample_weight": rng.lognormal(size=len(X))}
    y = draw_target(rng, X, options["loss"])
    fit = ogive.solve(X, y, tol=tol, **options)
    excess = fit.objective - reference.solve(X, y, **options).objective
    assert excess - ROUNDING * fit.objective <= fit.gap <= tol * fit.objective


def test_raw_breast_cancer_data_is_polished_to_the_reference():
    X, y = load_breast_cancer(return_X_y=True)
    fit, best = ogive.solve(X, y, alpha=1 / 569), reference.solve(X, y, alpha=1 / 569)
    assert_allclose(fit.coef, best.coef, atol=1e-8)
    assert np.diff(fit.history.objective).max() < 1e-14
    assert len(fit.history.objective) == fit.n_iter + 1


@pytest.mark.parametrize("seed", range(8))
def test_bounds_that_force_a_saturated_start(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((12, 25)) * 10 ** rng.uniform(-6, 6, 25)
    options = {"alpha": 1e-4, "l1_ratio": 1, "bounds": (rng.choice([-np.inf, 0.01], 25), np.inf)}
    y = np.arange(12) % 2
    best = reference.solve(X, y, **options)
    fit = ogive.solve(X, y, **options)
    assert fit.objective == pytest.approx(best.objective, rel=1e-7)
    assert fit.n_iter < 150  # backtracking alone gains 1% a step here


def test_proportions_equal_weighted_zeros_and_ones():
    rng = np.random.default_rng(0)
    X, share = rng.normal(size=(40, 3)), rng.random(40)
    split = ogive.solve(
        np.r_[X, X], np.repeat([1, 0], 40), alpha=0.01, sample_weight=np.r_[share, 1 - share]
    )
    assert_allclose(ogive.solve(X, share, alpha=0.01).coef, split.coef, atol=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_start_at_the_optimum_saves_the_iterations(loss):
    rng = np.random.default_rng(0)
    X = correlated(rng, 200, 8) + 100
    options = {"loss": loss, "alpha": 0.01, "l1_ratio": 0.5}
    y = draw_target(rng, X, loss)
    cold = ogive.solve(X, y, **options)
    warm = ogive.solve(X, y, coef_init=cold.coef, intercept_init=cold.intercept, **options)
    assert warm.history.objective[0] == pytest.approx(cold.objective, rel=1e-12)
    assert_allclose(warm.coef, cold.coef, atol=1e-9)


def test_an_unconverged_fit_warns_with_the_gap_reached():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(ogive.ConvergenceWarning, match=r"relative gap is \d.*max_iter") as seen:
        fit = ogive.solve(X, y, alpha=1e-3, max_iter=2)
    assert (fit.converged, fit.n_iter, seen[0].filename) == (False, 2, __file__)
    assert fit.objective - reference.solve(X, y, alpha=1e-3).objective <= fit.gap


def test_verbose_prints_a_line_for_each_iteration(capsys):
    fit = ogive.solve(*load_breast_cancer(return_X_y=True), alpha=0.1, verbose=1, keep_history=True)
    assert len(capsys.readouterr().out.splitlines()) == len(fit.history.coef) == fit.n_iter + 1
    assert (fit.history.coef[-1] == fit.coef).all()
