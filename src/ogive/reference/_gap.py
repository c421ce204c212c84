"""A bound on P − P* for any coefficients, by weak duality.

Take any means q, with slopes z = Xᵀs(y − q). With μ the fitted means, and hⱼ the penalty of a
coefficient together with its bounds,

    P − P* ≤ Σᵢ sᵢ·KL(qᵢ‖μᵢ) + Σⱼ [hⱼ(wⱼ) + hⱼ*(zⱼ) − zⱼwⱼ]

No term is negative, so nothing cancels. The conjugate hⱼ* is infinite where a slope is not
feasible: the intercept's, for one, must be 0. How q was found does not matter to the proof.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.reference._design import independent_in_rows, is_swamped, make_design
from ogive.reference._dual_losses import DUAL_LOSSES
from ogive.reference._inputs import ROUNDING, Inputs, read_inputs
from ogive.reference._kernels import Array, doubles
from ogive.reference._newton_system import block_width
from ogive.reference._quadratic import Penalty
from ogive.reference._search import FIRST_BLOCK_WORK, SETTLED, Search

CLOSE_ENOUGH = 1.01  # times the excess that the search has shown to be real
SATURATED = 1e-14  # a row with less variance adds next to nothing to a slope
VISIBLE = 1e-3  # of the scores' size: coefficients that magnify X's rounding so far rely on it


def duality_gap(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike = 0.0,
    *,
    loss: str = "logistic",
    alpha: float,
    l1_ratio: float = 0.0,
    **options: Any,
) -> float:
    """Return an upper bound on how far the objective at these coefficients is above its minimum.

    Parameters
    ----------
    X : array, numeric frame or sparse matrix of shape (n_samples, n_features)
        It is copied to float64. A sparse matrix stays sparse.
    y : array of shape (n_samples,)
        Proportions in [0, 1], class codes 0 to K − 1, or numbers, according to the loss.
    coef : array of shape (n_features,) or (n_classes, n_features)
    intercept : float or array of shape (n_classes,)
    loss : {"logistic", "multinomial", "squared"}
    alpha, l1_ratio : float
    **options
        `sample_weight`, `offset`, `penalty_factor`, `bounds`, `standardize` and `fit_intercept`,
        as in `ogive.solve`.

    Returns
    -------
    float
        At most the objective, and valid up to the rounding of the scores. It is infinite for
        coefficients outside their bounds, or an intercept that `fit_intercept` forbids.
    """
    coef, intercept = np.atleast_2d(doubles(coef)), doubles(intercept).ravel()
    options |= {"loss": loss, "alpha": alpha, "l1_ratio": l1_ratio}
    _check_arguments(X, doubles(y), coef, intercept, options)
    given = read_inputs(X, y, len(coef), **options)
    _check_values(given)
    with np.errstate(all="ignore"):  # a candidate that overflows is passed over
        search, w = _prepare(given, coef, intercept)
        if np.any((w < search.penalty.lower) | (w > search.penalty.upper)):
            return np.inf
        return _least_bound(_without_absent_directions(search, w, given.resolution), w)


def _least_bound(search: Search, w: Array) -> float:
    value = gap = search.evaluate(w)[0]  # q = y is always feasible, and gives at most this
    origin = np.clip(np.zeros_like(w), search.penalty.lower, search.penalty.upper)
    better = search.descend(w if value <= search.evaluate(origin)[0] else origin)
    lowest, residuals = search.evaluate(better)
    shown = value - lowest
    curvatures = search.weights * (search.loss.variances(residuals) > SATURATED)
    if np.isfinite(value) and is_swamped(search.design, curvatures.any(axis=1)):
        return value
    scores = search.scores(w)
    for residuals, slopes, rounding in search.dual_points(better):
        # The slopes are exact for an X that is a few ulps from the one given.
        allowance = np.sum(rounding * np.abs(w - better))
        for share in _shrinkages(slopes, search.penalty):
            rows = search.weights[:, 0] @ search.loss.divergence(share * residuals, scores)
            bound = rows + _penalty_gap(w, share * slopes, search.penalty) + allowance
            gap = bound if bound < gap else gap
        if gap <= CLOSE_ENOUGH * shown + 10 * SETTLED * value:
            break
    return float(max(gap, shown, 0.0)) if np.isfinite(value) else np.inf


def _shrinkages(slopes: Array, penalty: Penalty) -> set[float]:
    """Shares of y − q to try: all of it, and as much as keeps each kind of slope within L1."""
    ratios = np.where(np.abs(slopes) > penalty.l1, penalty.l1 / np.abs(slopes), 1.0)
    unbounded = np.isinf(np.where(slopes > 0, penalty.upper, penalty.lower))
    kinds = unbounded & (penalty.l2 == 0), penalty.l1 > 0
    return {1.0, *((1 - ROUNDING) * ratios.min(initial=1.0, where=kind) for kind in kinds)}


def _penalty_gap(w: Array, slopes: Array, penalty: Penalty) -> float:
    """Return Σ h(w) + h*(z) − z·w, where h*(z) = z·v − h(v) at the best v."""
    l1, l2 = penalty.l1, penalty.l2
    excess = slopes - np.clip(slopes, -l1, l1)
    v = np.clip(np.where(excess == 0, 0, excess / l2), penalty.lower, penalty.upper)
    if not np.isfinite(v).all():
        return np.inf
    return float(np.sum(l1 * (np.abs(w) - np.abs(v)) + (l2 / 2 * (w + v) - slopes) * (w - v)))


def _prepare(given: Inputs, coef: Array, intercept: Array) -> tuple[Search, Array]:
    design, mean, deviation = make_design(given.X, given.weights, given.fit_intercept)
    flat = given.penalty(design.scale, mean, deviation)
    penalty = Penalty(*(part[:, None] for part in (flat.l1, flat.l2, flat.lower, flat.upper)))
    # On columns with a large mean, these two terms nearly cancel.
    centred = intercept + coef.astype(np.longdouble) @ design.centre
    if len(coef) > 1:  # a shift that all classes share would only cost digits
        centred -= np.median(centred)
    w = np.vstack([doubles(centred), (coef * design.scale).T])
    loss = DUAL_LOSSES[given.loss](given.y)
    return Search(design, loss, given.weights[:, None], given.offset, penalty), w


def _without_absent_directions(search: Search, w: Array, resolution: float) -> Search:
    """Fix the coefficient of each free column that others explain to within X's rounding."""
    design, penalty = search.design, search.penalty
    is_free = (penalty.l1 + penalty.l2 == 0) & np.isinf(penalty.lower) & np.isinf(penalty.upper)
    free = np.flatnonzero(is_free)[: block_width(10 * FIRST_BLOCK_WORK, len(search.weights))]
    columns = design.columns(free)
    entries = np.abs(columns + np.r_[0, design.centre / design.scale][free])
    absent = ~independent_in_rows(columns, entries, resolution / 2)
    magnified = resolution * entries[:, absent] @ np.abs(w[free[absent]])
    if not absent.any() or magnified.max() > VISIBLE * np.abs(search.scores(w)).max():
        return search
    lower, upper = (np.broadcast_to(b, w.shape).copy() for b in (penalty.lower, penalty.upper))
    lower[free[absent]] = upper[free[absent]] = w[free[absent]]
    return replace(search, penalty=replace(penalty, lower=lower, upper=upper))


def _check_arguments(X: Any, y: Array, coef: Array, intercept: Array, options: Any) -> None:
    loss, shape = options["loss"], np.shape(X)
    _require(loss in DUAL_LOSSES, f"loss must be one of {list(DUAL_LOSSES)}, not {loss!r}")
    _require(len(shape) == 2 and shape[0] > 0, f"X must be a matrix, but has shape {shape}")
    _require(y.size == shape[0], f"y has shape {y.shape}, but X has {shape[0]} rows")
    needed = (max(len(coef), 2) if loss == "multinomial" else 1, shape[1])
    _require(coef.shape == needed, f"coef has shape {coef.shape}, but needs shape {needed}")
    _require(len(intercept) in (1, len(coef)), "intercept needs one entry for each row of coef")
    _require(np.isfinite(np.r_[coef.ravel(), intercept]), "coef and intercept must be finite")
    _require(0 <= options["alpha"] < np.inf, "alpha must be finite and not negative")
    _require(0 <= options["l1_ratio"] <= 1, "l1_ratio must be between 0 and 1")
    if loss == "multinomial":
        _require(np.isin(y, range(len(coef))), f"y must hold class codes below {len(coef)}")
    elif loss == "logistic":
        _require((y >= 0) & (y <= 1), "y must hold 0, 1 or a proportion")
    if options.get("sample_weight") is not None:
        weights = doubles(options["sample_weight"])
        _require(weights.shape == shape[:1], "sample_weight needs one entry for each row")
        valid = weights.min() >= 0 and 0 < weights.sum() < np.inf
        _require(valid, "sample_weight must be finite, not negative and not all zero")


def _check_values(given: Inputs) -> None:
    entries = given.X if isinstance(given.X, np.ndarray) else given.X.data
    for name, values in ("X", entries), ("y", given.y), ("offset", given.offset):
        _require(np.isfinite(values), f"{name} holds NaN or infinity")
    _require(given.raw.l1 + given.raw.l2 >= 0, "penalty_factor must not be negative or NaN")
    _require(given.raw.lower <= given.raw.upper, "bounds must have lower ≤ upper")


def _require(holds: Any, message: str) -> None:
    if not np.all(holds):
        raise ValueError(f"{message}.")
