"""The options that define the objective, read once for the solver and for the duality gap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.reference._kernels import Array, doubles, shares
from ogive.reference._quadratic import Penalty

FEW_ULPS = 4  # a difference of up to this many is taken for rounding
ROUNDING = FEW_ULPS * float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Inputs:
    """The rows that have weight, and each column's penalty and bounds in raw units."""

    loss: str
    X: Any  # float64: an array, or a sparse matrix by rows
    resolution: float  # a few ulps of X as it was given
    y: Array  # (n, K), like the scores
    offset: Array
    weights: Array  # they sum to 1
    raw: Penalty
    standardize: bool
    fit_intercept: bool

    def penalty(self, scale: Array, mean: Array, deviation: Array) -> Penalty:
        """The penalty of the intercept, and then of the columns once divided by `scale`."""
        varies = deviation > self.resolution * np.abs(mean)
        unit = np.where(self.standardize & varies, deviation, 1.0) / scale
        limit = np.inf if self.fit_intercept else 0.0
        return Penalty(
            l1=np.r_[0.0, self.raw.l1 * unit],
            l2=np.r_[0.0, self.raw.l2 * unit * unit],
            lower=np.r_[-limit, self.raw.lower * scale],
            upper=np.r_[limit, self.raw.upper * scale],
        )


def read_inputs(
    X: Any,
    y: Any,
    n_classes: int | None = None,
    *,
    loss: str = "logistic",
    alpha: float,
    l1_ratio: float = 0.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    penalty_factor: Any = None,
    bounds: Any = None,
    standardize: bool = False,
    fit_intercept: bool = True,
) -> Inputs:
    names = list(getattr(X, "column_names", getattr(X, "columns", ())))
    X = X.tocsr() if hasattr(X, "tocsr") else np.asarray(X)
    resolution = FEW_ULPS * float(np.finfo(X.dtype if X.dtype == np.float32 else float).eps)
    y = doubles(y).reshape(-1, 1)
    if loss == "multinomial":
        y = doubles(y == np.arange(n_classes or int(y.max()) + 1))
    offset = np.zeros_like(y) if offset is None else doubles(offset).reshape(y.shape)
    weights = shares(sample_weight, len(y))
    X, y, offset, weights = (part[weights > 0] for part in (X, y, offset, weights))

    def per_column(values: Any, default: float) -> Array:
        if hasattr(values, "keys") and any(isinstance(key, str) for key in dict(values)):
            if unknown := [key for key in dict(values) if key not in names]:
                raise ValueError(f"X has no columns named {unknown}.")
            values = [values.get(name) for name in names]
        if isinstance(values, list | tuple):
            values = [default if value is None else value for value in values]
        return np.broadcast_to(doubles(default if values is None else values), X.shape[1])

    if hasattr(bounds, "keys"):
        bounds = [{name: pair[side] for name, pair in bounds.items()} for side in (0, 1)]
    lower, upper = (None, None) if bounds is None else bounds
    factors = per_column(penalty_factor, 1.0)
    left_out = factors == np.inf
    strength = alpha * np.where(left_out, 0.0, factors)
    raw = Penalty(
        l1=strength * l1_ratio,
        l2=strength * (1 - l1_ratio),
        lower=np.where(left_out, 0.0, per_column(lower, -np.inf)),
        upper=np.where(left_out, 0.0, per_column(upper, np.inf)),
    )
    X = X.astype(np.float64, copy=False)
    return Inputs(loss, X, resolution, y, offset, weights, raw, standardize, fit_intercept)


def power_of_two(sizes: Array) -> Array:
    """Scales that cause no rounding, so that a coefficient on a bound stays exactly on it."""
    return np.ldexp(1.0, np.frexp(sizes)[1])
