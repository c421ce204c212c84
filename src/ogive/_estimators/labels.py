"""Turns a classifier's labels, of any kind, into class codes and weights."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from ogive import _kernels
from ogive._fitting.warnings import warn
from ogive._inputs.groups import is_missing
from ogive._inputs.validation import MAX_CLASSES, as_real

_COUNTABLE_SPAN = 2**16  # whole numbers this close together are counted instead of sorted
_FEWEST_ROWS_TO_DOUBT = 20  # in less data, a class for every other row is no sign of a mistake


def require_target(y: Any) -> None:
    """Refuse a missing y in the words that scikit-learn's tools expect."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")


def as_vector(y: np.ndarray) -> np.ndarray:
    """One value for each row. A single column is taken too, with scikit-learn's warning."""
    if y.ndim == 1:
        return y
    if y.ndim != 2 or y.shape[1] != 1:
        raise ValueError(f"y should be a 1d array, one value for each row, got shape {y.shape}.")
    warn(
        "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead.",
        DataConversionWarning,
    )
    return y[:, 0]


def as_labels(y: Any) -> np.ndarray:
    """The labels as a vector, each still the user's own value."""
    if type(y) is np.ndarray:
        return as_vector(y)
    require_target(y)
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        raise _missing_label(int(y.mask.argmax()), "masked")
    labels = np.asarray(y)
    if isinstance(y, (list, tuple)) and labels.dtype.kind in "Uf" and labels.size:
        # NumPy turns a NaN among strings into text, and merges some huge integers into floats.
        originals = np.array(y, dtype=object)
        kinds = set(map(type, originals.flat))
        all_text = all(issubclass(kind, str) for kind in kinds)
        if kinds == {int} or (labels.dtype.kind == "U" and not all_text):
            labels = originals
    return as_vector(labels)


def encode(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's place among them: float64 for two, else integers."""
    if not len(labels):
        raise ValueError("y has no rows: found 0 samples, while at least 2 are required.")
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels.")
    if labels.dtype.kind in "OUS":
        classes, codes = _encode_by_hashing(labels)
    else:
        pair = _encode_pair(labels)
        if pair is not None:
            return pair
        classes, codes = _encode_many(labels)
    if len(classes) == 1:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}: at least two are needed.")
    if len(labels) > _FEWEST_ROWS_TO_DOUBT and 2 * len(classes) > len(labels):
        warn(
            f"y has {len(classes)} classes in only {len(labels)} rows. If it is a quantity, use a "
            "regressor such as Ridge.",
            UserWarning,
        )
    return classes, _in_solver_form(codes, len(classes))


def distinct(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`encode` for some of the rows, which may have one class."""
    if labels.dtype.kind in "OUS":
        return _encode_by_hashing(labels)
    if (labels == labels[0]).all() and not is_missing(labels[0]):
        return labels[:1].copy(), np.zeros(len(labels), np.intp)
    classes, codes = _encode_pair(labels) or _encode_many(labels)
    return classes, codes.astype(np.intp, copy=False)


def codes_among(classes: np.ndarray, y: Any) -> np.ndarray:
    """Each label's place in a fitted model's `classes`, or -1 for one that it has not seen."""
    labels = as_labels(y)
    if not len(labels):
        raise ValueError("y has no rows: found 0 samples, while at least 1 is required.")
    found, places = distinct(labels)
    if found.dtype.kind in "mM" and found.dtype.kind == classes.dtype.kind:
        found = found.astype(classes.dtype)
    known, given = classes.tolist(), found.tolist()
    if any(isinstance(known[0], kind) != isinstance(given[0], kind) for kind in (str, bytes)):
        raise ValueError(
            f"y has labels such as {given[0]!r}, but the model's classes are such as {known[0]!r}."
        )
    code_of = {label: code for code, label in enumerate(known)}
    return np.array([code_of.get(label, -1) for label in given])[places]


def read_class_weight(class_weight: Any, classes: np.ndarray) -> np.ndarray | str:
    """A weight for each class, or "balanced", which depends on the rows being fitted."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return class_weight
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be None, 'balanced' or a dict by label, got {class_weight!r}."
        )
    labels = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
    known = set(labels)
    unknown = [label for label in class_weight if label not in known]
    # A spare key is harmless, as when a fold lacks a class, unless it may be a misspelt one.
    if unknown and len(class_weight) - len(unknown) < len(labels):
        raise ValueError(f"class_weight names {unknown}, but the classes of y are {labels}.")
    return np.array(
        [as_real(class_weight.get(label, 1.0), f"class_weight[{label!r}]") for label in labels]
    )


def _in_solver_form(codes: np.ndarray, n_classes: int) -> np.ndarray:
    return codes.astype(np.float64 if n_classes == 2 else np.intp, copy=False)


def _encode_pair(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Two classes, found in one pass. None if there are more or fewer, or one is not finite."""
    kind, flags = labels.dtype.kind, labels.flags
    if kind not in "biuf":
        return None
    pair = _kernels.conversion.split_in_two(labels if flags.carray else labels.copy())
    return None if pair and kind == "f" and not -np.inf < pair[0][0] < pair[0][1] < np.inf else pair


def _encode_many(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if labels.dtype.kind in "fmM" and not np.isfinite(labels).all():
        row = int(np.isfinite(labels).argmin())
        raise _missing_label(row, labels[row])
    if labels.dtype.kind == "f" and (labels != np.rint(labels)).any():
        raise _continuous()
    if labels.dtype.kind in "iuf" and labels.min() >= 0 and int(labels.max()) < _COUNTABLE_SPAN:
        whole = labels.astype(np.intp, copy=False)
        present = np.bincount(whole) > 0
        _check_count(np.count_nonzero(present))
        return np.flatnonzero(present).astype(labels.dtype), (np.cumsum(present) - 1)[whole]
    # With counts NumPy sorts. Its hashing aborts if Python exits while a daemon thread is in it.
    classes = np.unique(labels, return_counts=True)[0]
    _check_count(len(classes))
    return classes, np.searchsorted(classes, labels)


def _encode_by_hashing(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Most rows repeat another's bytes, or its very object. Only the first of each is looked at."""
    limit = min(len(labels), MAX_CLASSES)
    grouped = _kernels.conversion.group_copies(np.ascontiguousarray(labels), limit)
    rows: Any = range(len(labels)) if grouped is None else grouped[0]
    firsts = labels if grouped is None else labels[rows]
    is_text = labels.dtype.kind != "O"
    classes, codes = _encode_many(firsts) if is_text else _encode_objects(firsts, rows)
    return classes, codes if grouped is None else codes.take(grouped[1])


def _encode_objects(labels: np.ndarray, rows: Any) -> tuple[np.ndarray, np.ndarray]:
    """Hashing Python objects is many times quicker than sorting them. `rows` has their rows."""
    values = labels.tolist()
    try:
        distinct = set(values)
        if any(map(is_missing, distinct)):
            first = next(place for place, value in enumerate(values) if is_missing(value))
            raise _missing_label(rows[first], values[first])
        if len(distinct) > 2 and any(map(_is_fraction, distinct)):
            raise _continuous()
        _check_count(len(distinct))
        place = {label: code for code, label in enumerate(sorted(distinct))}
    except TypeError as error:
        kinds = sorted({type(value).__name__ for value in values})
        raise ValueError(
            f"Unknown label type: y holds {' and '.join(kinds)}. Its labels must be of one kind "
            "that can be sorted, such as all numbers or all text."
        ) from error
    classes = np.fromiter(place, dtype=object, count=len(place))
    return classes, np.fromiter(map(place.__getitem__, values), dtype=np.intp, count=len(values))


def _is_fraction(label: Any) -> bool:
    return isinstance(label, Real) and not isinstance(label, Integral) and label % 1 != 0


def _check_count(n_classes: int | np.integer) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has {n_classes:,} classes, past the limit of {MAX_CLASSES:,}. If it is a "
            "continuous quantity, use a regressor such as Ridge."
        )


def _missing_label(row: int, label: Any) -> ValueError:
    return ValueError(
        f"y contains NaN, infinity or a missing label: row {row} is {label}. Drop such rows."
    )


def _continuous() -> ValueError:
    return ValueError(
        "Unknown label type: y is continuous, but a classifier needs class labels. Use a regressor "
        "such as Ridge for a quantity, or ogive.solve for proportions."
    )
