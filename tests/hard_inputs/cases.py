"""Seeded data for each loss, and the checks that tie a fit to the reference's optimum."""

import numpy as np
import pytest
from estimators.samples import EFFECTS

import ogive
from ogive import reference

TOL = 1e-7  # the default
ROUNDING = 1e-10  # of an objective whose columns have a huge mean
STRENGTH = 1 / 300  # C = 1 on the base data

every_loss = pytest.mark.parametrize("loss", ["logistic", "multinomial", "squared"])
class_losses = pytest.mark.parametrize("loss", ["logistic", "multinomial"])
both_penalties = pytest.mark.parametrize("l1_ratio", [0.0, 1.0], ids=["l2", "l1"])


def draw_targets(scores, loss, rng):
    if loss == "squared":
        return scores + 0.5 * rng.standard_normal(len(scores))
    if loss == "logistic":
        return (scores + rng.logistic(size=len(scores)) > 0).astype(float)
    by_class = np.outer(scores, [-1, 0, 1])
    return (by_class + rng.gumbel(size=by_class.shape)).argmax(axis=1).astype(float)


def base_data(loss, n_rows=300, n_columns=5, seed=0):
    """Standard normal columns, of which the first four matter."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    return X, draw_targets(X[:, :5] @ EFFECTS + 0.3, loss, rng)


def estimator_for(loss, **parameters):
    return (ogive.Ridge if loss == "squared" else ogive.LogisticRegression)(**parameters)


def assert_optimal(X, y, optimum=None, start=None, **options):
    """Fit at the defaults, with no warning: the fit is within tol, and its gap is honest."""
    options = {"alpha": STRENGTH} | options
    optimum = optimum or reference.solve(X, y, **options)
    fit = ogive.solve(X, y, coef_init=start, **options)
    reached = reference.objective(X, y, fit.coef, fit.intercept, **options)
    assert fit.converged
    assert reached - optimum.objective <= TOL * reached
    assert reached - optimum.objective <= fit.gap + ROUNDING * reached
    assert fit.objective == pytest.approx(reached, rel=TOL, abs=0)
    return fit
