"""Raw rows, turned into the matrix that a model's coefficients apply to."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._inputs.columns import Column, empty_column
from ogive._inputs.encoding import Encoding
from ogive._inputs.frames import check_column_order, frame_columns, frame_rows, is_frame
from ogive._inputs.levels import listed, sorted_levels
from ogive._inputs.matrices import check_shape, is_sparse
from ogive._inputs.table import NO_COLUMN, Table
from ogive._inputs.validation import LARGEST_VALUE
from ogive._runtime.alerts import warn

_FEW_ROWS = 32  # up to here, a Python loop over the cells beats NumPy's calls for each column
_PLAIN_NUMBERS = {float, int, bool, np.float64, np.int64}
_UNKNOWN_POLICIES = ("warn", "ignore", "error")


class UnknownLevelWarning(UserWarning):
    """A categorical column has a level that the fit never saw. It scores 0."""

    __module__ = "ogive"


def as_unknown_policy(value: Any) -> str:
    if not isinstance(value, str) or value not in _UNKNOWN_POLICIES:
        raise ValueError(f"handle_unknown must be one of {list(_UNKNOWN_POLICIES)}, not {value!r}.")
    return value


def is_records(X: Any) -> bool:
    """Whether X is a list of dicts, one for each row."""
    return isinstance(X, (list, tuple)) and len(X) > 0 and isinstance(X[0], (dict, Mapping))


def table_columns(X: Any, labels: list[Any] | None = None) -> list[Column]:
    """The columns of a frame, an array or a list of rows. `labels` name those of the last two."""
    if is_frame(X):
        check_shape(X.shape)
        return frame_columns(X)
    if is_sparse(X):
        raise ValueError(
            "X is a sparse matrix, but categorical columns and missing='indicator' need a frame, "
            "a dense array or a list of rows."
        )
    if np.ma.is_masked(X):
        X = np.where(X.mask, np.nan if X.dtype.kind in "biuf" else None, X.data)
    X = np.asarray(X, None if isinstance(X, np.ndarray) and X.dtype.kind not in "UT" else object)
    check_shape(X.shape)
    names = labels if labels is not None and len(labels) == X.shape[1] else range(X.shape[1])
    return list(map(Column, names, np.ascontiguousarray(X.T), strict=True))


class TableReader:
    """`encoding` is None for a model of plain numbers, whose columns may have `names`."""

    def __init__(self, names: Any, encoding: Encoding | None, handle_unknown: str) -> None:
        self.labels = names if encoding is None else encoding.columns
        self.is_plain = encoding is None or encoding.is_plain
        self.handle_unknown = as_unknown_policy(handle_unknown)
        if encoding is not None:
            self.encoding = encoding

    @cached_property
    def encoding(self) -> Encoding:
        if self.labels is None:
            raise ValueError("X is a list of dicts, but this model's columns have no names.")
        return Encoding.of_numbers(list(self.labels))

    def read(self, X: Any) -> Any:
        """What `as_matrix` takes, with a column for each coefficient."""
        if is_records(X):
            X = self._values_of(X)
        else:
            check_column_order(self.labels, X)
            if self.is_plain:
                return X
        table = None
        if isinstance(X, list) or (is_frame(X) and len(X) <= _FEW_ROWS):
            table = self._read_few(X if isinstance(X, list) else frame_rows(X))
        return table or self.read_columns(table_columns(X, self.encoding.columns)).matrix(True)

    def _values_of(self, records: Sequence[Any]) -> list[list[Any]]:
        labels = self.encoding.columns
        try:
            return [[record[label] for label in labels] for record in records]
        except KeyError, TypeError, IndexError:
            for row, record in enumerate(records):
                if not isinstance(record, Mapping):
                    raise ValueError(f"Row {row} of X is not a dict, but the first is.") from None
                if absent := [label for label in labels if label not in record]:
                    raise ValueError(
                        f"Row {row} of X lacks the column(s) {listed(absent)}. Each row needs "
                        "every column, with None for a missing value."
                    ) from None
            raise

    def _read_few(self, rows: list[Any]) -> Table | None:
        """None if there are many, or if any cell needs a conversion or a message."""
        encoding, codes = self.encoding, []
        values: list[Any] = []
        if not 0 < len(rows) <= _FEW_ROWS:
            return None
        for row in rows:
            if type(row) not in (list, tuple) or len(row) != len(encoding.columns):
                return None
            for column, mean, indicator in encoding.numeric:
                value = row[column]
                if value is not None and type(value) not in _PLAIN_NUMBERS:
                    return None
                if absent := value is None or value != value:
                    value = mean
                if value is None or not -LARGEST_VALUE <= value <= LARGEST_VALUE:
                    return None
                values += (value, absent) if indicator else (value,)
            for column, lookup in encoding.lookups.items():
                level = row[column]
                try:
                    codes.append(lookup[None if type(level) is float and level != level else level])
                except KeyError, TypeError:
                    return None
        numbers = np.array(values, np.float64).reshape(len(rows), -1).T.copy()
        return Table(
            dict(zip(encoding.numeric_places, numbers, strict=True)),
            np.array(codes, np.int32).reshape(len(rows), -1),
            encoding.width,
        )

    def read_columns(self, columns: list[Column]) -> Table:
        encoding, n_rows = self.encoding, len(columns[0].values)
        if len(columns) != len(encoding.columns):
            raise ValueError(
                f"X has {len(columns)} features, but ogive is expecting "
                f"{len(encoding.columns)} features as input."
            )
        numbers = {}
        for column, mean, indicator in encoding.numeric:
            place = encoding.starts[column]
            numbers[place], absent = _filled(columns[column], mean)
            if indicator:
                numbers[place + 1] = np.zeros(n_rows, bool) if absent is None else absent
        codes = np.empty((n_rows, len(encoding.categorical)), np.int32)
        for slot, column in enumerate(encoding.categorical):
            codes[:, slot] = self._places_of(columns[column], column)
        return Table(numbers, codes, encoding.width)

    def _places_of(self, column: Column, position: int) -> NDArray[np.int32]:
        (codes, levels, _), lookup = column.factor, self.encoding.lookups[position]
        known = np.fromiter(map(lookup.get, levels, repeat(NO_COLUMN)), np.int32, len(levels))
        places = known.take(codes)
        if places.min() == NO_COLUMN:
            rows = np.flatnonzero(places == NO_COLUMN)
            unseen = {levels[code] for code in np.unique(codes[rows]).tolist()}
            if None in unseen and not self.encoding.allows_missing:
                absent = np.array([level is None for level in levels])[codes]
                raise _missing_value(column, absent, "a missing value (NaN)")
            self._report_unseen(column.name, unseen, self.encoding.unpenalised[position])
        return places

    def _report_unseen(self, name: Any, unseen: set[Any], unpenalised: bool) -> None:
        if self.handle_unknown == "ignore" and not unpenalised:
            return
        levels = [*sorted_levels(list(unseen - {None})), *unseen & {None}]
        subject = f"Column {name!r} of X has level(s) that the fit never saw: {listed(levels)}."
        if unpenalised:
            raise ValueError(
                f"{subject} The column is not penalised, so they have no estimate. Map them to a "
                "known level, or fit with a penalty."
            )
        if self.handle_unknown == "error":
            raise ValueError(f"{subject} With handle_unknown='warn' or 'ignore', they score 0.")
        warn(f"{subject} They score 0; handle_unknown='ignore' hides this.", UnknownLevelWarning)


def _filled(column: Column, mean: float | None) -> tuple[Any, NDArray[np.bool_] | None]:
    """The numbers with `mean` for the missing ones, and which those are, if any."""
    values, absent = column.numbers(), None
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        return values, None
    if not np.isfinite(values).all():
        if (infinite := np.isinf(values)).any():
            raise ValueError(
                f"X contains infinity at row {int(infinite.argmax())}, column {column.name!r}. "
                "Drop or rescale it."
            )
        absent = np.isnan(values)
        if mean is None:
            raise _missing_value(column, absent, "NaN")
        values = values.astype(np.float64)
        np.putmask(values, absent, mean)
    return values, absent


def _missing_value(column: Column, absent: NDArray[np.bool_], what: str) -> ValueError:
    if len(absent) > 1 and absent.all():
        return empty_column(column.name)
    return ValueError(
        f"X contains {what} at row {int(absent.argmax())}, column {column.name!r}. Drop or "
        "impute missing values first, or fit with missing='indicator'."
    )
