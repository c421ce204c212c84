"""Lazy predictions: a model's own method, applied to each chunk when the result is computed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ogive._data.chunks.dask_arrays import as_dask_matrix
from ogive._data.chunks.dask_rows import DaskRows
from ogive._data.chunks.dask_tables import encode_lazily
from ogive._data.chunks.vectors import as_rows
from ogive._inputs.frames import check_column_order
from ogive._inputs.matrices import schema
from ogive._inputs.table_reader import TableReader
from ogive._runtime.threads import single_threaded_blas

type Method = Callable[[Any, Any], np.ndarray]  # of X and an offset


def predict_lazily(
    method: Method, reader: TableReader, X: Any, offset: Any, row_axis: int = 0
) -> Any:
    """`method`'s result as a Dask array. It has X's rows along `row_axis`."""
    check_column_order(reader.labels, schema(X))
    X = as_dask_matrix(X) if reader.is_plain else encode_lazily(X, reader)
    offset = None if offset is None else as_rows(offset, "offset")
    task = partial(_predict, method, row_axis)
    # One blank row shows the result's type and shape, and any wrong width, now and not later.
    like = task(
        X=np.zeros((1, X.shape[1])),
        offset=None if offset is None else np.zeros((1, *offset.shape[1:])),
    )
    result = DaskRows(X=X, offset=offset).map("predict", task, like)
    return da.moveaxis(result, 0, row_axis) if row_axis else result


def _predict(method: Method, row_axis: int, *, X: Any, offset: Any = None) -> np.ndarray:
    with single_threaded_blas():
        return np.moveaxis(method(X, offset), row_axis, 0)
