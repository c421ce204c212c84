"""Checks of vectors and parameters, and the wording of what is wrong with them."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._inputs.frames import frame_to_array, is_frame

type Floats = NDArray[np.float64]

MAX_CLASSES = 10_000
MAX_ROWS = MAX_COORDINATES = 2**31 - 2
_LARGEST_FLOAT = float(np.finfo(np.float64).max)
LARGEST_VALUE = 1e150  # its square, summed over the rows, must not overflow


def as_numbers(values: Any, name: str) -> NDArray[Any]:
    """An array of booleans, integers or floats, with no copy if it is one already."""
    if type(values) is np.ndarray and values.dtype.kind in "fiub":
        return values
    if values is None:
        raise ValueError(f"{name} is required, but is None.")
    if is_frame(values):
        return frame_to_array(values, name)
    if hasattr(values, "mask") and np.ma.is_masked(values):
        place = describe_place(np.argwhere(values.mask)[0])
        raise ValueError(f"{name} has a masked value at {place}. Drop or fill it first.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}.")
    if array.dtype.kind == "O" and array.ndim == 0:
        raise ValueError(f"{name} must be an array or a list, not {type(values).__name__}.")
    if array.dtype.kind == "O":
        return _objects_to_floats(array, name)
    if array.dtype.kind not in "fiub":
        raise ValueError(
            f"{name} must hold numbers, but has dtype {array.dtype}. Convert or encode it first."
        )
    return array


def _objects_to_floats(array: NDArray[np.object_], name: str) -> Floats:
    try:
        return array.astype(np.float64)
    except TypeError, ValueError, OverflowError:
        for place, value in np.ndenumerate(array):
            try:
                np.float64(value).item()
            except (TypeError, ValueError, OverflowError) as error:
                # scikit-learn expects a TypeError for a container, and users a ValueError for NA.
                kind = TypeError if isinstance(value, Mapping) else ValueError
                raise kind(
                    f"{name} must hold numbers, but has {value!r} at {describe_place(place)} "
                    f"({error}). Encode, drop or fill it first."
                ) from None
        raise


def describe_place(place: Any) -> str:
    labels = ["fit", "row", "column"][3 - len(place) :] if len(place) > 1 else ["row"]
    return ", ".join(f"{label} {number}" for label, number in zip(labels, place, strict=False))


def describe_value(value: float) -> str:
    return "NaN" if value != value else "infinity" if np.isinf(value) else f"{value:g}"


def require(valid: NDArray[np.bool_], values: Floats, name: str, rule: str) -> None:
    """Raise for the first entry that is not `valid`."""
    if not valid.all():
        place = np.unravel_index(np.argmin(valid), valid.shape)
        raise ValueError(
            f"{name} contains {describe_value(values[place])} at {describe_place(place)}. {rule}"
        )


def as_floats(values: Any, name: str) -> Floats:
    """Native, aligned, C-ordered float64."""
    array = as_numbers(values, name).astype(np.float64, order="C", copy=False)
    return array if array.flags.aligned else array.copy()


def as_vector(values: Any, name: str, n_rows: int) -> Floats:
    """One float for each row. A column vector will do."""
    vector = as_floats(values, name)
    if vector.shape != (n_rows,):
        if vector.shape != (n_rows, 1):
            raise ValueError(
                f"{name} has shape {vector.shape}, but X has {n_rows} rows: "
                f"it needs shape ({n_rows},). Found inconsistent numbers of samples."
            )
        return vector.ravel()
    return vector


def as_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight, np.float64)
    weights = as_vector(sample_weight, "sample_weight", n_rows)
    lowest, highest = weights.min(), weights.max()
    if not (lowest >= 0 and highest < np.inf):
        valid = (weights >= 0) & (weights < np.inf)
        require(valid, weights, "sample_weight", "Weights must be finite and not negative.")
    if highest == 0:
        raise ValueError("All sample weights are zero: sample_weight needs a non-zero entry.")
    return weights


def as_offset(offset: Any, shape: tuple[int, ...]) -> Floats:
    """Finite offsets: (n_rows,), or (n_rows, n_classes) for the multinomial loss."""
    values = (
        as_vector(offset, "offset", shape[0]) if len(shape) == 1 else as_floats(offset, "offset")
    )
    if values.shape != shape:
        raise ValueError(f"offset has shape {values.shape}, but needs shape {shape}.")
    require(np.abs(values) <= LARGEST_VALUE, values, "offset", "Offsets must be finite.")
    return values


def as_real(value: Any, name: str, highest: float = np.inf) -> float:
    """A finite number from 0 to `highest`."""
    is_real: bool = type(value) is float or isinstance(value, Real)
    if is_real and 0 <= value <= min(highest, _LARGEST_FLOAT):
        return float(value)
    limits = "a finite number ≥ 0" if highest == np.inf else f"a number from 0 to {highest:g}"
    raise ValueError(f"{name} must be {limits}, not {value!r}.")


def as_count(value: Any, name: str, lowest: int) -> int:
    is_integer: bool = type(value) is int or isinstance(value, Integral)
    if is_integer and value >= lowest:
        return int(value)
    raise ValueError(f"{name} must be an integer ≥ {lowest}, not {value!r}.")


def as_flag(value: Any, name: str) -> bool:
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {value!r}.")
