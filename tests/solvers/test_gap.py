"""However a fit is reached, and wherever it is stopped, `gap` is at least P − P*."""

import numpy as np
import pytest
from problems import LOSSES, STORAGES, correlated, draw_problem, draw_target, word_counts

import ogive
from ogive import reference

pytestmark = pytest.mark.filterwarnings("ignore:.*did not converge")

ROUNDING = 1e-11  # of the objective, as NumPy computes it from raw columns with large means
STOPS = [
    {"max_iter": 1},
    {"max_iter": 2},
    {"max_iter": 4},
    {"tol": 2},
    {"tol": 0.3},
    {"tol": 1e-3},
    {},
]


def judge(X, y, options):
    """A check of one fit to this problem against the reference's optimum."""
    least = reference.solve(X, y, **options).objective

    def check(stop, coef, intercept, gap, converged):
        reached = reference.objective(X, y, coef, intercept, **options)
        assert reached - least <= gap + ROUNDING * reached, stop
        assert 0 <= gap <= reached * (1 + 1e-9), stop
        assert converged or "max_iter" in stop
        assert not converged or gap <= stop.get("tol", 1e-7) * reached, stop

    return check


def stored(X, seed):
    return list(STORAGES.values())[seed % len(STORAGES)](X)


@pytest.mark.parametrize("seed", range(320, 368))
def test_a_single_fit_from_a_cold_or_a_wrong_start(seed):
    X, y, options = draw_problem(seed)
    check = judge(X, y, options)
    for stop in STOPS:
        fit = ogive.solve(stored(X, seed), y, **options, **stop)
        check(stop, fit.coef, fit.intercept, fit.gap, fit.converged)
        fit = ogive.solve(stored(X, seed), y, coef_init=-2 * fit.coef, **options, **stop)
        check(stop, fit.coef, fit.intercept, fit.gap, fit.converged)


@pytest.mark.parametrize("shape", ["tall", "wide", "text"])
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
@pytest.mark.parametrize("loss", LOSSES)
def test_shapes_that_take_other_steps(loss, l1_ratio, shape):
    rng, width = np.random.default_rng(0), 60 if loss == "multinomial" else 300
    if shape == "text":
        X = word_counts(rng, 200, width, 12)
    else:
        X = correlated(rng, *((9000, 6) if shape == "tall" else (40, width)))
    y = draw_target(rng, X, loss)
    options = {"loss": loss, "alpha": 0.02, "l1_ratio": l1_ratio}
    check = judge(X, y, options)
    for stop in STOPS:
        fit = ogive.solve(X, y, **options, **stop)
        check(stop, fit.coef, fit.intercept, fit.gap, fit.converged)


@pytest.mark.parametrize("seed", range(400, 412))
def test_a_path(seed):
    X, y, options = draw_problem(seed)
    alphas = options.pop("alpha") * np.geomspace(20, 1, 12)
    checks = {place: judge(X, y, options | {"alpha": alphas[place]}) for place in (5, 11)}
    for stop in STOPS:
        path = ogive.solve_path(stored(X, seed), y, alphas=alphas, **options, **stop)
        for place, check in checks.items():
            fields = path.coefs, path.intercepts, path.gaps, path.converged
            check(stop, *(field[place] for field in fields))


def check_batch(X, given, options, checks):
    for stop in STOPS:
        batch = ogive.solve_many(X, **options | given, **stop)
        fits = zip(batch.coef, batch.intercept, batch.gap, batch.converged, strict=True)
        for check, fit in zip(checks, fits, strict=False):
            check(stop, *fit)


@pytest.mark.parametrize("seed", range(500, 512))
def test_a_batch_of_weights(seed):
    X, y, options = draw_problem(seed)
    weights = np.random.default_rng(seed).lognormal(size=(2, len(y)))
    checks = [judge(X, y, options | {"sample_weight": own}) for own in weights]
    check_batch(stored(X, seed), {"y": y, "sample_weight": weights}, options, checks)


@pytest.mark.parametrize("seed", [*range(601, 637, 3), 31195])  # the last is wide, in mixed units
def test_many_targets(seed):
    X, y, options = draw_problem(seed)
    options.pop("offset", None)  # a shared one keeps the targets from sharing their work
    targets = y * np.logspace(-1, 2, 8)[:, None] + np.random.default_rng(seed).random((8, len(y)))
    checks = [judge(X, own, options) for own in targets[:2]]
    check_batch(stored(X, seed), {"y": targets}, options, checks)


@pytest.mark.parametrize("seed", range(702, 711))
def test_gradient_descent(seed):
    X, y, options = draw_problem(seed)
    fit = ogive.solve(X, y, solver=ogive.GradientDescent(), max_iter=20, **options)
    judge(X, y, options)({"max_iter": 20}, fit.coef, fit.intercept, fit.gap, fit.converged)
