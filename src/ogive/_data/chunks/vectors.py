"""y, weights and offsets, which may be in memory or held by Dask."""

from typing import Any

import numpy as np

from ogive._inputs.matrices import is_dask
from ogive._inputs.validation import as_floats


def as_rows(values: Any, name: str) -> Any:
    """A Dask array if Dask holds the values, else floats in memory."""
    if not is_dask(values):
        return as_floats(values, name)
    from ogive._data.chunks.dask_arrays import as_array

    return as_array(values, name)


def as_column(values: Any, name: str) -> Any:
    """`as_rows`, for one value a row. A column vector will do."""
    values = as_rows(values, name)
    if values.ndim == 2 and values.shape[1] == 1:
        return values[:, 0]
    if np.ndim(values) != 1:
        raise ValueError(f"{name} needs one value for each row, but has shape {values.shape}.")
    return values
