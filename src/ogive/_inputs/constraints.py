"""Per-feature penalty factors and bounds, from arrays or from dicts by column name."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._inputs.encoding import CoefNames, Encoding
from ogive._inputs.validation import Floats, as_floats

type Names = NDArray[np.object_] | CoefNames | None


def _by_name(values: Any, name: str, names: Names) -> list[tuple[Any, Any]]:
    """For each key of a dict or Series, the coefficients that it names and its value."""
    if isinstance(names, CoefNames):
        return _by_column_or_level(values, name, names.encoding)
    if names is None:
        raise ValueError(
            f"{name} is given by column name, so X must be a frame with named columns. "
            "In a Pipeline, call set_output(transform='pandas')."
        )
    unknown = [key for key, _ in values.items() if not isinstance(key, str) or key not in names]
    if unknown:
        raise ValueError(f"{name} names columns that X does not have: {unknown}.")
    return [(names == key, value) for key, value in values.items()]


def _by_column_or_level(values: Any, name: str, encoding: Encoding) -> list[tuple[Any, Any]]:
    """Whole columns come first, so that one of their coefficients can be an exception."""
    columns = {label: encoding.places(j) for j, label in enumerate(encoding.columns)}
    found: list[Any] = [(columns[key], value) for key, value in values.items() if key in columns]
    others = [(key, value) for key, value in values.items() if key not in columns]
    places = {label: j for j, label in enumerate(encoding.coef_names)} if others else {}
    if unknown := [key for key, _ in others if key not in places]:
        raise ValueError(
            f"{name} names columns that X does not have: {unknown}. A key is a column, or one of "
            "its coefficients, written as in coef_names_: 'column[level]'."
        )
    return found + [(places[key], value) for key, value in others]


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
        wanted = f"{n_features} features"
        if isinstance(names, CoefNames):
            sizes = np.diff(names.encoding.starts)
            wanted = f"{len(sizes)} columns, or for each of their {n_features} coefficients"
            array = array.repeat(sizes) if array.shape == sizes.shape else array
        if array.shape not in ((), (n_features,)):
            raise ValueError(
                f"{name} has shape {array.shape}, but needs one entry for each of the {wanted}."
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
    bad = ~(factors >= 0)
    if bad.any():
        raise ValueError(
            f"penalty_factor must be 0 or more, but is {factors[bad][0]} for {_column(bad, names)}."
        )
    return factors


def _pair(bounds: Any) -> tuple[Any, Any]:
    try:
        lower, upper = bounds
    except TypeError, ValueError:
        raise ValueError(
            f"bounds must be (lower, upper) or {{name: (lower, upper)}}, not {bounds!r}."
        ) from None
    return lower, upper


def as_bounds(
    bounds: Any, n_features: int, names: Names, positive: bool = False
) -> tuple[Floats | None, Floats | None]:
    """Both arrays, or (None, None) if nothing is bounded. None stands for no limit."""
    if bounds is None and not positive:
        return None, None
    bounds = (None, None) if bounds is None else bounds
    if _is_keyed(bounds):
        pairs = {key: _pair(pair) for key, pair in bounds.items()}
        bounds = [{key: pair[side] for key, pair in pairs.items()} for side in (0, 1)]
    lower, upper = (
        _per_feature(side, "bounds", default, n_features, names)
        for side, default in zip(_pair(bounds), (-np.inf, np.inf), strict=True)
    )
    if positive:
        lower = np.maximum(lower, 0.0)
    bad = ~((lower <= upper) & (lower < np.inf) & (upper > -np.inf))
    if bad.any():
        raise ValueError(
            f"bounds leave no value for {_column(bad, names)}: "
            f"lower is {lower[bad][0]} and upper is {upper[bad][0]}."
        )
    return (lower, upper) if np.isfinite(np.stack([lower, upper])).any() else (None, None)


def without_infinite_factors(
    factors: Floats | None, lower: Floats | None, upper: Floats | None, names: Names
) -> tuple[Floats | None, Floats | None, Floats | None]:
    """An infinite factor leaves its column out, at any strength: it becomes bounds of (0, 0)."""
    if factors is None or not (out := factors == np.inf).any():
        return factors, lower, upper
    lower = np.full(len(out), -np.inf) if lower is None else lower
    upper = np.full(len(out), np.inf) if upper is None else upper
    if (bad := out & ((lower > 0) | (upper < 0))).any():
        raise ValueError(
            f"penalty_factor is infinite for {_column(bad, names)}, which holds it at 0, but its "
            "bounds exclude 0."
        )
    return np.where(out, 1.0, factors), np.where(out, 0.0, lower), np.where(out, 0.0, upper)
