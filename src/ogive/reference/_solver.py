"""Newton's method on centred, scaled columns, run until only rounding is left."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.reference._inputs import power_of_two, read_inputs
from ogive.reference._kernels import Array, doubles
from ogive.reference._losses import LOSSES
from ogive.reference._quadratic import Penalty, minimise_quadratic

MAX_STEPS = 500
MAX_HALVINGS = 80  # enough to tame a step taken where the loss has almost no curvature
ROUNDING = 1e-13  # changes below this share of the objective are too small to measure
PERFECT_FIT = 1e-30  # an objective below this share of its starting value counts as zero
STALL = 1e-9  # to promise this share of the starting value and gain nothing is not rounding
POLISH_STEPS = 2  # unmeasurable steps still double the coefficients' correct digits


@dataclass(frozen=True)
class Optimum:
    """What `solve` found. `coef` is (n_features,), or (n_classes, n_features)."""

    coef: Array
    intercept: Any
    objective: float


def solve(X: Any, y: ArrayLike, *, loss: str = "logistic", **options: Any) -> Optimum:
    """Minimise the objective to rounding. Meant for up to a few hundred coefficients.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        It is copied to dense float64.
    y : array of shape (n_samples,)
        Proportions in [0, 1], class codes 0 to K − 1, or numbers, according to the loss.
    loss : {"logistic", "multinomial", "squared"}
    **options
        `alpha` (required), `l1_ratio`, `sample_weight`, `offset`, `penalty_factor`, `bounds`,
        `standardize` and `fit_intercept`, as in `ogive.solve`. `bounds` is (lower, upper), in
        the units of the raw coefficients.

    Returns
    -------
    Optimum
        Multinomial intercepts sum to zero, as do the coefficients of a column that has neither
        a penalty nor bounds. Where classes are separable and no optimum exists, it is a point
        whose objective is the infimum, to rounding.
    """
    problem = _prepare(X, y, loss=loss, **options)
    rows = _newton(problem).reshape(problem.y.shape[1], -1)
    if loss == "multinomial":  # adding one number to every class's score changes nothing
        penalty = problem.penalty
        loose = (penalty.l1 + penalty.l2 == 0) & np.isinf(penalty.lower) & np.isinf(penalty.upper)
        rows = rows - rows.mean(axis=0) * loose.reshape(rows.shape).all(axis=0)
    coef = rows[:, 1:] / problem.scale
    intercept = rows[:, 0] - coef @ problem.centre
    if loss == "multinomial":
        return Optimum(coef, intercept - intercept.mean(), problem.value(rows))
    return Optimum(coef[0], float(intercept[0]), problem.value(rows))


def objective(
    X: Any, y: ArrayLike, coef: ArrayLike, intercept: ArrayLike = 0.0, **options: Any
) -> float:
    """Return the objective at a point, given the keywords of `solve`. Bounds are not checked."""
    problem = _prepare(X, y, **options)
    coef = np.atleast_2d(doubles(coef))
    # On columns with a large mean, these two terms nearly cancel.
    centred_intercept = doubles(intercept) + coef.astype(np.longdouble) @ problem.centre
    if len(coef) > 1:  # a shift that all classes share would only cost digits
        centred_intercept -= centred_intercept.mean()
    return problem.value(doubles(np.column_stack([centred_intercept, coef * problem.scale])))


@dataclass(frozen=True)
class _Problem:
    """The objective in terms of `design`: a column of ones, then (X − centre) / scale.

    A point w holds one row of coefficients per score, the intercept first, flattened.
    """

    loss: Callable[[Array, Array], tuple[Array, Array, Array]]
    design: Array
    y: Array
    weights: Array
    offset: Array
    penalty: Penalty
    centre: Array
    scale: Array

    def scores(self, w: Array) -> Array:
        return self.design @ w.reshape(self.y.shape[1], -1).T + self.offset

    def value(self, w: Array) -> float:
        losses, _, _ = self.loss(self.y, self.scores(w))
        return float(np.sum(self.weights * losses)) + self.penalty(w.ravel())

    def derivatives(self, w: Array) -> tuple[Array, Array]:
        """Return the loss's gradient, and R with RᵀR its Hessian: forming that loses digits."""
        _, slopes, roots = self.loss(self.y, self.scores(w))
        gradient = (self.weights * slopes.T) @ self.design
        tall_root = np.einsum("i,ikl,ij->iklj", np.sqrt(self.weights), roots, self.design)
        root = np.linalg.qr(tall_root.reshape(-1, len(w)), mode="r")
        return gradient.ravel(), np.asarray(root)


def _newton(problem: _Problem) -> Array:
    penalty = problem.penalty
    w = np.clip(0.0, penalty.lower, penalty.upper)
    start = value = problem.value(w)
    polished = 0
    for _ in range(MAX_STEPS):
        gradient, root = problem.derivatives(w)
        trial = minimise_quadratic(w, gradient, root, penalty)
        promised = gradient @ (w - trial) + penalty(w) - penalty(trial)
        noise = ROUNDING * value + PERFECT_FIT * start
        if promised <= noise and problem.value(trial) <= value + noise:
            polished += 1
        else:
            for halvings in range(MAX_HALVINGS):
                if problem.value(trial) < value - max(promised, 0) / 2**halvings / 4:
                    break
                trial = (w + trial) / 2
            else:
                if abs(promised) > STALL * start:
                    break
                return w
        w, value = trial, problem.value(trial)
        if polished == POLISH_STEPS:
            return w
    raise RuntimeError("The reference solver did not converge.")


def _prepare(X: Any, y: Any, **options: Any) -> _Problem:
    given = read_inputs(X, y, **options)
    X, weights = doubles(given.X), given.weights
    mean = X[0] + weights @ (X - X[0])  # exact for a constant column
    centre = mean if given.fit_intercept else np.zeros_like(mean)
    scale = power_of_two(np.abs(X - centre).max(axis=0))
    design = np.column_stack([np.ones(len(X)), (X - centre) / scale])
    deviation = scale * np.sqrt(weights @ ((X - mean) / scale) ** 2)
    penalty = given.penalty(scale, mean, deviation)
    # A column of zeros cannot change the loss, so its coefficient rests as near 0 as it may.
    useful, rest = design.any(axis=0), np.clip(0.0, penalty.lower, penalty.upper)
    lower, upper = np.where(useful, penalty.lower, rest), np.where(useful, penalty.upper, rest)
    parts = penalty.l1, penalty.l2, lower, upper
    penalty = Penalty(*(np.tile(part, given.y.shape[1]) for part in parts))
    loss = LOSSES[given.loss]
    return _Problem(loss, design, given.y, weights, given.offset, penalty, centre, scale)
