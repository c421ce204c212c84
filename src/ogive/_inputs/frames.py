"""Reads pandas and polars frames as arrays, without importing either library."""

from __future__ import annotations

import decimal
import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

_NAMES_SHOWN = 5  # a longer list buries the message
_NUMBER_TYPES = (numbers.Real, decimal.Decimal, np.bool_)


def is_frame(X: object) -> bool:
    """Whether X is a pandas or polars DataFrame."""
    return type(X) is not np.ndarray and (_is_from("pandas", X) or _is_from("polars", X))


def column_names(X: Any) -> np.ndarray | None:
    """The columns' names as an object array of str, or None unless X is a frame with text names."""
    if not is_frame(X):
        return None
    names = X.columns if isinstance(X.columns, list) else X.columns.tolist()
    kinds = set(map(type, names))
    if not any(issubclass(kind, str) for kind in kinds):
        return None
    return np.array(names if kinds == {str} else list(map(str, names)), dtype=object)


def frame_to_array(X: Any, argument: str = "X") -> np.ndarray:
    """The frame's values: float32 if every column is, else float64; a view where it allows one.

    Text and date columns are refused by name. Missing values become NaN, which the first pass
    over the data finds at no cost. `argument` is what errors call the frame.
    """
    return _polars_values(X, argument) if _is_from("polars", X) else _pandas_values(X, argument)


def check_column_order(expected_names: Sequence[str] | np.ndarray | None, X: Any) -> None:
    """Refuse a frame whose named columns are not the expected ones, in their order."""
    names = None if expected_names is None else column_names(X)
    if expected_names is None or names is None:
        return
    expected, given = list(expected_names), names.tolist()
    if expected != given:
        # The wording is scikit-learn's, which callers match on.
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + _describe_mismatch(expected, given)
        )


def _is_from(library: str, X: object) -> bool:
    return isinstance(X, getattr(sys.modules.get(library), "DataFrame", ()))


def _pandas_values(X: Any, argument: str) -> np.ndarray:
    dtypes = X.dtypes.tolist()
    distinct = set(dtypes)
    if any(dtype.kind not in "biuf" for dtype in distinct):
        for index, dtype in enumerate(dtypes):
            if dtype.kind not in "biuf":
                _check_holds_numbers(X.iloc[:, index], argument)
        # Object columns can hold None and pandas.NA, which NumPy will not cast.
        return X.to_numpy(dtype=object, na_value=np.nan).astype(np.float64)
    single = all(dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4 for dtype in distinct)
    precision = np.float32 if single else np.float64
    if all(isinstance(dtype, np.dtype) for dtype in distinct):
        return X.to_numpy(dtype=precision)
    return X.to_numpy(dtype=precision, na_value=np.nan)


def _check_holds_numbers(column: Any, argument: str) -> None:
    present = column.dropna()
    if len(column) and not len(present):
        raise empty_column(column.name, argument)
    if not all(issubclass(kind, _NUMBER_TYPES) for kind in set(map(type, present.tolist()))):
        raise _not_numeric(column.name, argument, column.dtype, column.tolist())


def _polars_values(X: Any, argument: str) -> np.ndarray:
    polars = sys.modules["polars"]
    distinct = set(X.dtypes)
    refused = [dtype for dtype in distinct if not (dtype.is_numeric() or dtype == polars.Boolean)]
    if refused:
        column = next(column for column in X.get_columns() if column.dtype in refused)
        if column.null_count() == len(column):
            raise empty_column(column.name, argument)
        raise _not_numeric(column.name, argument, column.dtype, column.to_list())
    if distinct not in ({polars.Float32}, {polars.Float64}):
        X = X.cast(polars.Float64)
    return X.to_numpy()


def empty_column(name: object, argument: str = "X") -> ValueError:
    return ValueError(
        f"Column {name!r} of {argument} is empty: every value is missing (NaN). Drop it."
    )


def _reads_as_number(value: Any) -> bool:
    try:
        float(np.nan if value is None else value)
    except (TypeError, ValueError):
        return False
    return True


def _not_numeric(name: object, argument: str, dtype: object, values: list[Any]) -> ValueError:
    strays = [row for row, value in enumerate(values) if not _reads_as_number(value)]
    if 0 < len(strays) < len(values) / 2:
        return ValueError(
            f"Column {name!r} of {argument} is not numeric: it has {values[strays[0]]!r} at row "
            f"{strays[0]}. Drop or mend such cells, then convert the column to numbers."
        )
    return ValueError(
        f"Column {name!r} of {argument} is not numeric: its type is {dtype}. Drop it, or turn it "
        "into numbers: text with scikit-learn's OneHotEncoder, dates as the time since a fixed day."
    )


def _describe_mismatch(expected: list[str], given: list[str]) -> str:
    unseen, missing = sorted(set(given) - set(expected)), sorted(set(expected) - set(given))
    if unseen or missing:
        return _listed("Feature names unseen at fit time:", unseen) + _listed(
            "Feature names seen at fit time, yet now missing:", missing
        )
    moved = [
        f"column {index} is {found!r}, but was {wanted!r}"
        for index, (found, wanted) in enumerate(zip(given, expected, strict=False))
        if found != wanted
    ]
    return _listed(
        "Feature names must be in the same order as they were in fit.",
        moved or [f"there are {len(given)} columns, but were {len(expected)}"],
    )


def _listed(heading: str, items: list[str]) -> str:
    if not items:
        return ""
    shown = items[:_NAMES_SHOWN] + ["..."] * (len(items) > _NAMES_SHOWN)
    return heading + "\n" + "".join(f"- {item}\n" for item in shown)
