"""Learns an encoding from a table's training rows: those with a weight above zero."""

from collections.abc import Iterable
from itertools import compress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive._inputs.columns import Column, Factor, Kind
from ogive._inputs.encoding import Encoding
from ogive._inputs.frames import column_labels, is_frame, plain_numbers
from ogive._inputs.levels import listed, refuse_lookalikes, sorted_levels, warn_of_near_duplicates
from ogive._inputs.matrices import check_shape
from ogive._inputs.table import SparseNumbers, Table
from ogive._inputs.table_reader import TableReader, table_columns
from ogive._inputs.validation import Floats, as_numbers, as_weights


class TableOptions(NamedTuple):
    listed: list[Any]  # the columns that are categorical whatever their type
    allows_missing: bool

    @classmethod
    def checked(cls, categorical_features: Any, missing: Any) -> TableOptions:
        if not isinstance(missing, str) or missing not in ("error", "indicator"):
            raise ValueError(f"missing must be 'error' or 'indicator', not {missing!r}.")
        keys = categorical_features
        if isinstance(keys, str) and keys == "from_dtype":
            return cls([], missing == "indicator")
        if isinstance(keys, (str, bytes)) or not isinstance(keys, Iterable):
            raise ValueError(
                "categorical_features must be 'from_dtype' or a list of the columns' names or "
                f"positions, not {keys!r}."
            )
        return cls(list(keys), missing == "indicator")

    @property
    def are_defaults(self) -> bool:
        return not self.listed and not self.allows_missing


class Mean(NamedTuple):
    """Of the numbers that are not missing. It is exact if they are all equal."""

    value: float
    weight: float
    has_gaps: bool

    @classmethod
    def of(cls, values: Any, weights: Floats | None, n_rows: int) -> Mean:
        if type(values) is SparseNumbers:
            total = n_rows if weights is None else weights.sum()
            terms = values.values * (1.0 if weights is None else weights[values.rows])
            return cls(float(terms.sum() / total), float(total), False)
        if weights is not None and not weights.all():
            values, weights = values[weights > 0], weights[weights > 0]
        absent = np.isnan(values) if values.dtype.kind == "f" else np.zeros(0, bool)
        if has_gaps := bool(absent.any()):
            values, weights = values[~absent], None if weights is None else weights[~absent]
        if not len(values):
            return cls(0.0, 0.0, has_gaps)
        pivot, total = float(values[0]), len(values) if weights is None else weights.sum()
        with np.errstate(all="ignore"):  # such values are refused when the rows are read
            deviations = np.subtract(values, pivot, dtype=np.float64)
            deviations *= 1.0 / total if weights is None else weights / total
            return cls(pivot + float(deviations.sum()), float(total), has_gaps)

    def __or__(self, other: Mean) -> Mean:
        weight = self.weight + other.weight
        share = other.weight / weight if other.weight else 0.0
        value = self.value + share * (other.value - self.value)
        return Mean(value, weight, self.has_gaps or other.has_gaps)


class LevelsInUse(NamedTuple):
    levels: list[Any]
    used: NDArray[np.bool_]
    declared: bool

    @classmethod
    def of(cls, factor: Factor, weights: Floats | None) -> LevelsInUse:
        used = np.zeros(len(factor.levels), bool)
        used[factor.codes if weights is None else factor.codes[weights > 0]] = True
        return cls(factor.levels, used, factor.declared)

    def __or__(self, other: LevelsInUse) -> LevelsInUse:
        return self._replace(used=self.used | other.used)


def choose_categorical(columns: list[Column], options: TableOptions) -> list[bool]:
    labels = [column.name for column in columns]
    chosen = [False] * len(columns)
    for position in _positions(options.listed, labels):
        chosen[position] = True
    for position, column in enumerate(columns):
        if column.kind is Kind.TEXT and not chosen[position]:
            refuse_lookalikes(column.name, column.factor.levels)
        chosen[position] |= column.kind in (Kind.TEXT, Kind.CATEGORY)
    if any(chosen) and len(set(labels)) < len(labels):
        twice = [label for label in dict.fromkeys(labels) if labels.count(label) > 1]
        raise ValueError(f"X has several columns called {listed(twice)}. Rename them.")
    return chosen


def _positions(keys: list[Any], labels: list[Any]) -> list[int]:
    if keys and all(isinstance(key, (bool, np.bool_)) for key in keys):
        if len(keys) != len(labels):
            raise ValueError(
                f"categorical_features is a mask of {len(keys)}, but X has {len(labels)} columns."
            )
        return np.flatnonzero(keys).tolist()
    positions = []
    for key in keys:
        is_position = isinstance(key, Integral) and 0 <= int(key) < len(labels)
        if not is_position and key not in labels:
            raise ValueError(
                f"categorical_features lists {key!r}, which is neither the name nor the position "
                f"of one of X's {len(labels)} columns: {listed(labels)}."
            )
        if is_position and key in labels and labels[key] != key:
            raise ValueError(
                f"categorical_features lists {key!r}, which is one column's name and another's "
                "position. Give the column a category dtype instead, or names that are text."
            )
        positions.append(int(key) if is_position else labels.index(key))
    return positions


def build_encoding(labels: list[Any], findings: list[Any], allows_missing: bool) -> Encoding:
    """What was found of a column is its `Mean`, its `LevelsInUse`, or None."""
    all_levels: list[Any] = [None] * len(labels)
    indicators = [isinstance(found, Mean) and found.has_gaps for found in findings]
    for position, found in enumerate(findings):
        if isinstance(found, LevelsInUse):
            used = dict.fromkeys(compress(found.levels, found.used.tolist()), True)
            indicators[position] = used.pop(None, False) and allows_missing
            all_levels[position] = [*used] if found.declared else sorted_levels([*used])
            warn_of_near_duplicates(labels[position], all_levels[position])
    means = [found.value if isinstance(found, Mean) else None for found in findings]
    return Encoding(labels, all_levels, means, indicators, [False] * len(labels), allows_missing)


def read_table(X: Any, options: TableOptions, sample_weight: Any) -> tuple[Any, Encoding]:
    """A frame, or an array with options, as what `as_matrix` takes, and how it was encoded."""
    if options.are_defaults and is_frame(X):
        check_shape(X.shape)
        if (values := plain_numbers(X)) is not None:
            return values, Encoding.of_numbers(column_labels(X))
    if type(X) is np.ndarray and not options.listed:
        X = as_numbers(X, "X")  # an array has no types by column, so its text must be listed
    columns = table_columns(X)
    chosen, n_rows = choose_categorical(columns, options), len(columns[0].values)
    labels = [column.name for column in columns]
    if not any(chosen) and not options.allows_missing:
        table = Table.of_numbers([column.numbers() for column in columns], n_rows)
        return table.matrix(), Encoding.of_numbers(labels)
    weights = as_weights(sample_weight, n_rows)
    findings: list[Any] = [None] * len(columns)
    for position, column in enumerate(columns):
        if chosen[position]:
            findings[position] = LevelsInUse.of(column.factor, weights)
        elif options.allows_missing:
            findings[position] = Mean.of(column.numbers(), weights, n_rows)
    encoding = build_encoding(labels, findings, options.allows_missing)
    return TableReader(None, encoding, "ignore").read_columns(columns).matrix(), encoding
