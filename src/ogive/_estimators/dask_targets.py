"""Labels, class weights and scores where Dask holds the rows. Only totals reach this process."""

from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ogive._data.chunks.dask_arrays import as_array
from ogive._data.chunks.dask_rows import DaskRows
from ogive._data.chunks.vectors import as_column, as_rows
from ogive._estimators import labels
from ogive._inputs.losses import SQUARED
from ogive._inputs.matrices import is_dask
from ogive._inputs.validation import as_floats, as_weights
from ogive._selection.dataset import apply_class_weight


class Tally(NamedTuple):
    """The distinct labels, in order, and the weight of each."""

    labels: np.ndarray
    weights: np.ndarray


def as_labels(y: Any) -> Any:
    return labels.as_vector(as_array(y, "y")) if is_dask(y) else labels.as_labels(y)


def encode(y: Any, sample_weight: Any, class_weight: Any) -> tuple[Any, ...]:
    """The classes, the rows' lazy codes and weights, the class weights, and the classes' totals.

    The tally stands in for the rows: a label with its total weight is as good as its copies.
    """
    rows = DaskRows(y=as_labels(y), sample_weight=_as_weights(sample_weight))
    tally = rows.reduce(_tally, _merge) or Tally(np.empty(0), np.empty(0))
    classes, codes = labels.encode(np.repeat(tally.labels, 2))  # once each looks like a quantity
    as_weights(tally.weights, len(tally.weights))
    codes = codes[::2]
    lazy_codes = rows.map("codes", partial(_look_up, tally.labels, codes), codes)
    if class_weight is None:
        return (
            classes,
            lazy_codes,
            rows.arrays.get("sample_weight", sample_weight),
            None,
            tally.weights,
        )
    class_weight = labels.read_class_weight(class_weight, classes)
    totals = apply_class_weight(class_weight, codes, tally.weights)
    factors = np.divide(totals, tally.weights, out=np.zeros(len(totals)), where=totals > 0)
    weights = rows.map("weights", partial(_weigh, tally.labels, factors), factors)
    return classes, lazy_codes, weights, class_weight, totals


def accuracy(classes: np.ndarray, y: Any, predicted: Any, sample_weight: Any) -> float:
    rows = DaskRows(X=predicted, y=as_labels(y), sample_weight=_as_weights(sample_weight))
    right, total = _add_up(rows, partial(_count_right, classes), np.add)
    return float(right / total)


def r_squared(y: Any, predicted: Any, sample_weight: Any) -> float:
    """Averaged over the targets. A constant one scores 1 if it is met and else 0."""
    rows = DaskRows(X=predicted, y=as_rows(y, "y"), sample_weight=_as_weights(sample_weight))
    _, spread, missed, _ = _add_up(rows, _square_errors, _merge_squares)
    shares = np.divide(missed, spread, out=(missed > 0).astype(float), where=spread > 0)
    return float(1.0 - shares.mean())


def _as_weights(weights: Any) -> Any:
    plain = weights is None or isinstance(weights, Real)
    return weights if plain else as_column(weights, "sample_weight")


def _checked(weights: Any, n_rows: int) -> np.ndarray:
    """One chunk's weights, which may all be zero."""
    if weights is None:
        return np.ones(n_rows)
    checked = as_weights(weights, n_rows) if np.any(weights) else None
    return np.zeros(n_rows) if checked is None else checked


def _tally(y: np.ndarray, sample_weight: Any = None) -> Tally:
    distinct, places = labels.distinct(labels.as_labels(y))
    weights = None if sample_weight is None else _checked(sample_weight, len(y))
    return Tally(distinct, np.bincount(places, weights, len(distinct)).astype(np.float64))


def _merge(first: Tally, second: Tally) -> Tally:
    distinct, places = labels.distinct(np.concatenate([first.labels, second.labels]))
    return Tally(distinct, np.bincount(places, np.concatenate([first.weights, second.weights])))


def _look_up(
    distinct: np.ndarray, table: np.ndarray, y: np.ndarray, sample_weight: Any = None
) -> np.ndarray:
    return table.take(y == distinct[1:] if len(distinct) == 2 else np.searchsorted(distinct, y))


def _weigh(
    distinct: np.ndarray, factors: np.ndarray, y: np.ndarray, sample_weight: Any = None
) -> np.ndarray:
    return _look_up(distinct, factors, y) * _checked(sample_weight, len(y))


def _add_up(rows: DaskRows, task: Any, merge: Any) -> Any:
    """Sums whose last entry is the total weight."""
    sums = rows.reduce(task, merge)
    if sums is None:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
    as_weights(float(np.max(sums[-1])), 1)
    return sums


def _count_right(
    classes: np.ndarray, X: np.ndarray, y: np.ndarray, sample_weight: Any = None
) -> np.ndarray:
    weights = _checked(sample_weight, len(y))
    right = labels.codes_among(classes, y) == labels.codes_among(classes, X)
    return np.array([weights @ right, weights.sum()])


def _square_errors(X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> np.ndarray:
    """For each target: its mean, its squares about that, the squared errors, and the weight."""
    weights, predicted = _checked(sample_weight, len(y)), X.reshape(len(y), -1)
    y = as_floats(y, "y").reshape(len(y), -1)
    if y.shape != predicted.shape:
        raise ValueError(f"y has {y.shape[1]} target(s), but the model has {predicted.shape[1]}.")
    SQUARED.check_target(y)
    total = weights.sum()
    mean = weights @ y / (total or 1.0)
    squares = weights @ (y - mean) ** 2, weights @ (y - predicted) ** 2
    return np.array([mean, *squares, np.full(len(mean), total)])


def _merge_squares(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    merged, rise = first + second, second[0] - first[0]
    share = second[3] / (merged[3, 0] or 1.0)
    merged[0] = first[0] + share * rise
    merged[1] += first[3] * share * rise**2
    return merged
