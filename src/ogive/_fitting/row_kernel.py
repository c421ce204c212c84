"""The products of a wide matrix's rows with each other."""

from typing import Any

import numpy as np

from ogive import _kernels
from ogive._data.access import Access
from ogive._data.memory import InMemory
from ogive._inputs.matrices import as_matrix, is_sparse, wrap
from ogive._inputs.validation import Floats


def row_kernel(X: Any, column_weights: Floats, team: Any) -> Floats:
    """X·diag(column_weights)·Xᵀ, which is the Gram matrix of Xᵀ. A dense X is read in place."""
    total = column_weights.sum()
    if not total:
        return np.zeros((X.shape[0], X.shape[0]))
    columns = _kernels.losses.SquaredLoss(np.zeros(len(column_weights)), column_weights)
    by_rows = as_matrix(X.T.tocsr()) if is_sparse(X) else X.T
    transposed = Access(InMemory(wrap(by_rows), columns, team, False))
    transposed.prepare()
    transposed.select()
    kernel = transposed.gram()
    kernel *= total
    return kernel
