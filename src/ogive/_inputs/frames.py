"""Tables from pandas, polars and Arrow: their columns' names, their columns, and their numbers."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive._inputs.columns import Column, Kind, SeriesColumn, SparseColumn, narwhals
from ogive._inputs.levels import as_level
from ogive._inputs.table import Table

_FRAME_TYPES = (
    *(("pandas", "DataFrame"), ("polars", "DataFrame")),
    *(("pyarrow", "Table"), ("pyarrow", "RecordBatch")),
)
_NAMES_SHOWN = 5  # a longer list buries the message
_MANY_ROWS = 8192  # from here, converting columns of several types costs more than taking each


def is_frame(X: object) -> bool:
    """Whether X is a pandas or polars DataFrame, or an Arrow table. None of them is imported."""
    return type(X) is not np.ndarray and any(_is_a(*kind, X) for kind in _FRAME_TYPES)


def _is_a(library: str, name: str, X: object) -> bool:
    return isinstance(X, getattr(sys.modules.get(library), name, ()))


def _is_pandas(X: object) -> bool:
    """Its names may repeat or not be text, and its columns hold more than narwhals describes."""
    return _is_a("pandas", "DataFrame", X)


def _wrapped(X: Any) -> Any:
    table = sys.modules["pyarrow"].table(X) if _is_a("pyarrow", "RecordBatch", X) else X
    return narwhals().from_native(table, eager_only=True)


def column_labels(X: Any) -> list[Any]:
    """A frame's column names as plain values. If any is text, all become text."""
    if not _is_pandas(X):
        return _wrapped(X).columns
    labels = X.columns.tolist()
    kinds = set(map(type, labels))
    if kinds in ({str}, {int}):
        return labels
    if any(issubclass(kind, str) for kind in kinds):
        return list(map(str, labels))
    return [
        tuple(map(as_level, each)) if type(each) is tuple else as_level(each) for each in labels
    ]


def column_names(X: Any) -> np.ndarray | None:
    """The columns' names as an object array of str, or None unless X is a frame with text names."""
    labels = column_labels(X) if is_frame(X) else []
    named = labels and all(type(label) is str for label in labels)
    return np.array(labels, dtype=object) if named else None


def frame_columns(X: Any) -> list[Column]:
    if not _is_pandas(X):
        series = _wrapped(X).iter_columns()
        return [SeriesColumn(each.name, each) for each in series]
    labelled = zip(column_labels(X), X.items(), strict=True)
    return [_pandas_column(label, series) for label, (_, series) in labelled]


def _pandas_column(name: Any, series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return Column(name, series.to_numpy())
    if not isinstance(dtype, sys.modules["pandas"].SparseDtype):
        return SeriesColumn(name, narwhals().from_native(series, series_only=True))
    if dtype.kind in "biuf" and dtype.fill_value in (0,):
        return SparseColumn(name, series.array)
    return Column(name, series.to_numpy())


def frame_rows(X: Any) -> list[Sequence[Any]]:
    """The values as Python objects: for a few rows, far quicker than taking each column."""
    return X.to_numpy(dtype=object).tolist() if _is_pandas(X) else _wrapped(X).rows()


def plain_numbers(X: Any) -> np.ndarray | None:
    """A frame as an array, if its library can convert it in one step; a view where it allows one.

    It is float32 if every column is, else float64. Missing values become NaN.
    """
    if _is_pandas(X):
        dtypes = set(X.dtypes.tolist())
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return None
        return X.to_numpy(dtype=np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)
    nw = narwhals()
    frame = _wrapped(X)
    dtypes = set(frame.schema.values())
    if dtypes in ({nw.Float32()}, {nw.Float64()}) and frame.implementation.is_polars():
        return frame.to_numpy()
    if len(frame) < _MANY_ROWS and dtypes and dtypes <= {nw.Float64(), nw.Int64(), nw.Boolean()}:
        values = frame.to_numpy()
        return None if values.dtype == object else values.astype(np.float64, copy=False)
    return None


def frame_to_matrix(X: Any, in_place: bool = False, argument: str = "X") -> Any:
    """A frame of numbers as an array or, if it has sparse columns, as CSR.

    With `in_place`, many rows of several types are not converted, but become a `Table`. Text and
    date columns are refused by name. Missing values become NaN, which the first pass over the data
    finds at no cost. `argument` is what errors call the frame.
    """
    in_place = in_place and len(X) >= _MANY_ROWS and len(set(_dtypes(X))) > 1
    if not in_place and (values := plain_numbers(X)) is not None:
        return values
    numbers = [column.numbers(argument) for column in frame_columns(X)]
    return Table.of_numbers(numbers, len(X)).matrix(in_place)


def _dtypes(X: Any) -> Any:
    return X.dtypes if _is_pandas(X) else _wrapped(X).schema.values()


def frame_to_array(X: Any, argument: str = "X") -> np.ndarray:
    """`frame_to_matrix`, made dense."""
    values = frame_to_matrix(X, argument=argument)
    return values if isinstance(values, np.ndarray) else values.toarray()


def frame_like(X: Any, values: np.ndarray) -> Any:
    """These values in a frame of X's library, with its column names."""
    if _is_pandas(X):
        return type(X)(values, columns=X.columns)
    frame = _wrapped(X)
    return narwhals().from_numpy(values, frame.columns, backend=frame.implementation).to_native()


def refuse_categorical(X: Any, what: str) -> None:
    """Codes of a category would pass for numbers, and get one slope."""
    for column in frame_columns(X):
        if column.kind is Kind.CATEGORY:
            raise ValueError(
                f"Column {column.name!r} of X is categorical, which {what} does not support. "
                "Encode it first, or use solve or an estimator."
            )


def check_column_order(expected_labels: Sequence[Any] | np.ndarray | None, X: Any) -> None:
    """Refuse a frame whose columns are not the expected ones, in their order.

    The numbers 0, 1, … are what pandas calls columns that have no names, so they stand for any.
    """
    if expected_labels is None or not is_frame(X):
        return
    labels = list(expected_labels), column_labels(X)
    if labels[0] == labels[1]:
        return
    expected, given = (list(map(str, each)) for each in labels)
    unnamed = any(each == list(range(len(each))) for each in labels)
    if expected != given and not (unnamed and set(expected) != set(given)):
        # The wording is scikit-learn's, which callers match on.
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + _describe_mismatch(expected, given)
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
