"""X as a fit reads it, with its encoding and the names of its coefficients."""

from typing import Any

import numpy as np

from ogive._inputs.encoding import CoefNames, Encoding
from ogive._inputs.frames import is_frame
from ogive._inputs.matrices import as_matrix, check_shape, is_dask, is_unreadable_map
from ogive._inputs.table_survey import TableOptions, read_table


def read_matrix(
    X: Any, options: TableOptions, weights: Any, n_jobs: int | None
) -> tuple[Any, Encoding | None, Any]:
    if type(X) is not np.ndarray and is_dask(X):
        from ogive._data.chunks.dask_tables import read_dask_table

        X, encoding = read_dask_table(X, options, weights)
    elif is_frame(X) or not options.are_defaults:
        X, encoding = read_table(X, options, weights)
        X = as_matrix(X, n_jobs=n_jobs)
    elif is_unreadable_map(X):
        check_shape(X.shape)
        return np.asarray(X), None, None
    else:
        return as_matrix(X, n_jobs=n_jobs), None, None
    if encoding is None or not encoding.is_plain:
        return X, encoding, encoding and CoefNames(encoding)
    # Plain numbers need an encoding only to remember names that are not text.
    names = encoding.text_names
    return X, encoding if names is None else None, names
