"""Per-feature penalty factors and bounds, from arrays or from dicts by column name."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._inputs.validation import Floats, as_floats

Names = NDArray[np.object_] | None


def _by_name(values: Any, name: str, names: Names) -> list[tuple[NDArray[np.bool_], Any]]:
    """For each key of a dict or Series, the columns that it names and its value."""
    if names is None:
        raise ValueError(
            f"{name} is given by column name, so X must be a frame with named columns. "
            "In a Pipeline, call set_output(transform='pandas')."
        )
    unknown = [key for key, _ in values.items() if not isinstance(key, str) or key not in names]
    if unknown:
        raise ValueError(f"{name} names columns that X does not have: {unknown}.")
    return [(names == key, value) for key, value in values.items()]


def _is_keyed(values: Any) -> bool:
    """A Series with names must be matched by them, not by position."""
    return isinstance(values, dict) or (
        hasattr(values, "items") and any(isinstance(key, str) for key, _ in values.items())
    )


def _per_feature(values: Any, name: str, default: float, n_features: int, names: Names) -> Floats:
    result = np.full(n_features, default)
    if _is_keyed(values):
        for columns, value in _by_name(values, name, names):
            result[columns] = default if value is None else as_floats(value, name)
    elif values is not None:
        if isinstance(values, (list, tuple)):
            values = [default if value is None else value for value in values]
        array = as_floats(values, name)
        if array.shape not in ((), (n_features,)):
            raise ValueError(
                f"{name} has shape {array.shape}, but needs one entry for each of the "
                f"{n_features} features."
            )
        result[:] = array
    return result


def _column(mask: NDArray[np.bool_], names: Names) -> str:
    place = int(np.argmax(mask))
    return f"column {place if names is None else repr(names[place])}"


def as_factors(penalty_factor: Any, n_features: int, names: Names) -> Floats | None:
    if penalty_factor is None:
        return None
    factors = _per_feature(penalty_factor, "penalty_factor", 1.0, n_features, names)
    bad = ~((factors >= 0) & (factors < np.inf))
    if bad.any():
        raise ValueError(
            f"penalty_factor must be finite and not negative, but is {factors[bad][0]} "
            f"for {_column(bad, names)}."
        )
    return factors


def _pair(bounds: Any) -> tuple[Any, Any]:
    try:
        lower, upper = bounds
    except (TypeError, ValueError):
        raise ValueError(
            f"bounds must be (lower, upper) or {{name: (lower, upper)}}, not {bounds!r}."
        ) from None
    return lower, upper


def as_bounds(bounds: Any, n_features: int, names: Names) -> tuple[Floats | None, Floats | None]:
    """Both arrays, or (None, None) if nothing is bounded. None stands for no limit."""
    if bounds is None:
        return None, None
    if _is_keyed(bounds):
        pairs = {key: _pair(pair) for key, pair in bounds.items()}
        bounds = [{key: pair[side] for key, pair in pairs.items()} for side in (0, 1)]
    lower, upper = (
        _per_feature(side, "bounds", default, n_features, names)
        for side, default in zip(_pair(bounds), (-np.inf, np.inf), strict=True)
    )
    bad = ~((lower <= upper) & (lower < np.inf) & (upper > -np.inf))
    if bad.any():
        raise ValueError(
            f"bounds leave no value for {_column(bad, names)}: "
            f"lower is {lower[bad][0]} and upper is {upper[bad][0]}."
        )
    return (lower, upper) if np.isfinite([lower, upper]).any() else (None, None)
