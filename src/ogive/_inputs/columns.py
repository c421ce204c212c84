"""One column of a table, read as numbers or as codes of its distinct values."""

import sys
from collections import defaultdict
from enum import Enum, auto
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _kernels
from ogive._inputs.levels import NUMBER_TYPES, as_levels, is_missing, reads_as_number
from ogive._inputs.table import SparseNumbers

_MOST_COPIES = 1 << 15  # distinct objects that are worth looking up by identity, from the cache


class Kind(Enum):
    NUMBER = auto()
    TEXT = auto()
    CATEGORY = auto()
    OTHER = auto()


class Factor(NamedTuple):
    """Row i holds `levels[codes[i]]`. The last level is None, so a code of −1 is missing too.

    Levels may repeat, be None, or have no rows.
    """

    codes: NDArray[np.integer[Any]]
    levels: list[Any]
    declared: bool  # the column's type gives this order


def narwhals() -> Any:
    """Imported on first use, so that scoring arrays and dicts needs only NumPy."""
    import narwhals.stable.v2

    return narwhals.stable.v2


def empty_column(name: object, argument: str = "X") -> ValueError:
    return ValueError(
        f"Column {name!r} of {argument} is empty: every value is missing (NaN). Drop it."
    )


class Column:
    """Values in a NumPy array, of numbers or of any Python objects."""

    def __init__(self, name: Any, values: Any) -> None:
        self.name, self.values = name, values

    @cached_property
    def kind(self) -> Kind:
        if self.values.dtype.kind != "O":
            return Kind.NUMBER if self.values.dtype.kind in "biuf" else Kind.OTHER
        present = (value for value in self.values if not is_missing(value))
        if isinstance(next(present, None), str):
            return Kind.TEXT
        others = {
            kind for kind in set(map(type, self.values)) if not issubclass(kind, NUMBER_TYPES)
        }
        if any(issubclass(kind, str) for kind in others):
            return Kind.TEXT
        blank = all(is_missing(value) for value in self.values if others and type(value) in others)
        return Kind.NUMBER if blank else Kind.OTHER

    def numbers(self, argument: str = "X") -> Any:
        """An array, with NaN for what is missing, or `SparseNumbers`."""
        if self.kind is Kind.NUMBER:
            return self._numbers()
        if self.kind is not Kind.OTHER:  # it may be blank, or be categories that are numbers
            codes, levels, _ = self.factor
            if not any(isinstance(level, str) for level in levels):
                return np.array(levels, np.float64)[codes]
        raise self._not_numeric(argument)

    @cached_property
    def factor(self) -> Factor:
        codes, values, declared = self._factorize()
        return Factor(codes, [*as_levels(values), None], declared)

    def _numbers(self) -> Any:
        if self.values.dtype.kind != "O":
            return self.values
        try:
            return self.values.astype(np.float64)
        except TypeError:
            return np.array([None if is_missing(each) else each for each in self.values], float)
        except OverflowError as error:
            raise ValueError(f"Column {self.name!r} has a number out of range: {error}.") from None

    def _factorize(self) -> tuple[Any, list[Any], bool]:
        values, groups = self.values, None
        if values.dtype.kind in "Obiuf":  # most rows repeat another's bytes, or its very object
            limit = min(len(values), _MOST_COPIES)
            if grouped := _kernels.conversion.group_copies(np.ascontiguousarray(values), limit):
                values, groups = values[grouped[0]], grouped[1]
        if values.dtype.kind == "O":
            seen: dict[Any, int] = defaultdict(count().__next__)
            try:
                codes = np.fromiter(map(seen.__getitem__, values), np.intp, len(values))
            except TypeError as error:
                raise self._not_levels(error) from None
            distinct = list(seen)
        else:
            values, codes = np.unique(values, return_inverse=True)
            distinct = values.tolist() if values.dtype.kind in "iu" else list(values)
        return codes if groups is None else codes.take(groups), distinct, False

    def _not_levels(self, cause: object) -> ValueError:
        return ValueError(f"Column {self.name!r} of X cannot be categorical: {cause}.")

    def _as_list(self) -> list[Any]:
        return list(self.values)

    def _not_numeric(self, argument: str) -> ValueError:
        values, subject = self._as_list(), f"Column {self.name!r} of {argument} is not numeric"
        present = [row for row, value in enumerate(values) if not is_missing(value)]
        if not present:
            return empty_column(self.name, argument)
        row = next((row for row in present if not reads_as_number(values[row])), None)
        if row is None:
            row = next((row for row in present if isinstance(values[row], str)), present[0])
        return ValueError(
            f"{subject}: it has {values[row]!r} at row {row}. Drop it, or turn it into numbers: "
            "mend stray text, and give a date as the time since a fixed day."
            + " To fit its values as levels, list it in categorical_features."
            * (argument == "X")
        )


class SparseColumn(Column):
    """A pandas sparse array of numbers whose fill value is zero."""

    kind = Kind.NUMBER

    def _numbers(self) -> Any:
        stored = self.values.sp_values
        if stored.dtype.kind == "f" and np.isnan(stored).any():
            return np.asarray(self.values)
        return SparseNumbers(self.values.sp_index.to_int_index().indices, stored)

    def _factorize(self) -> tuple[Any, list[Any], bool]:
        return Column(self.name, np.asarray(self.values))._factorize()


class SeriesColumn(Column):
    """A narwhals series."""

    @cached_property
    def kind(self) -> Kind:
        nw, dtype = narwhals(), self.values.dtype
        if dtype.is_numeric() or dtype == nw.Boolean:
            return Kind.NUMBER
        if dtype == nw.Unknown and self.values.null_count() == len(self.values):
            return Kind.NUMBER  # the type that polars and Arrow give a column of None
        if dtype in (nw.Categorical, nw.Enum):
            return Kind.CATEGORY
        return Kind.TEXT if dtype == nw.String else Kind.OTHER

    def _numbers(self) -> Any:
        nw, series = narwhals(), self.values
        if series.dtype in (nw.Decimal, nw.Int128, nw.UInt128) or (
            series.dtype == nw.Boolean and series.null_count()
        ):
            series = series.cast(nw.Float64)
        return Column(self.name, series.to_numpy())._numbers()

    def _factorize(self) -> tuple[Any, list[Any], bool]:
        nw, series = narwhals(), self.values
        if series.dtype.is_nested():
            raise self._not_levels(f"its type is {series.dtype}")
        if series.implementation.is_pandas():
            return _factorize_pandas(series.to_native())
        if series.null_count() == len(series):
            return np.full(len(series), -1), [], False
        if series.implementation.is_pyarrow() and "string_view" in str(series.to_native().type):
            series = _without_views(series)
        if self.kind is Kind.NUMBER and not series.null_count():
            return Column(self.name, series.to_numpy())._factorize()
        if self.kind in (Kind.NUMBER, Kind.OTHER):
            return Column(self.name, as_objects(series.to_list()))._factorize()
        # Polars gathers the categories of a Categorical as it meets them, in any column.
        declared = self.kind is Kind.CATEGORY and (
            series.dtype == nw.Enum or not series.implementation.is_polars()
        )
        values = (series.cat.get_categories() if declared else series.unique()).drop_nulls()
        codes = series.replace_strict(
            values.to_list(), range(len(values)), default=-1, return_dtype=nw.Int32
        )
        return codes.to_numpy(), values.to_list(), declared

    def _as_list(self) -> list[Any]:
        return self.values.to_list()


def _factorize_pandas(series: Any) -> tuple[Any, list[Any], bool]:
    """narwhals has no way to the codes that a categorical already holds."""
    if series.dtype.name != "category":
        codes, values = series.factorize()
        return codes, values.tolist(), False
    codes, values = series.array.codes, series.dtype.categories
    if len(values) > len(codes) > 0:
        used, codes = np.unique(codes, return_inverse=True)
        return codes - int(used[0] < 0), values[used[used >= 0]].tolist(), True
    return codes, values.tolist(), True


def _without_views(series: Any) -> Any:
    """Arrow cannot look values up in its newest type of text, which polars exports."""
    pa = sys.modules["pyarrow"]
    native, text = series.to_native(), pa.large_string()
    if pa.types.is_dictionary(native.type):
        text = pa.dictionary(native.type.index_type, text)
    return narwhals().from_native(native.cast(text), series_only=True)


def as_objects(values: list[Any]) -> NDArray[np.object_]:
    """One-dimensional, even if the values are lists."""
    return np.fromiter(values, object, len(values))
