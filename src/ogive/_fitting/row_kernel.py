"""The products of a wide matrix's rows with each other."""

from typing import Any

import numpy as np

from ogive import _kernels
from ogive._data.access import Access
from ogive._data.memory import InMemory
from ogive._inputs.matrices import wrap
from ogive._inputs.validation import Floats


def row_kernel(X: Any, column_weights: Floats, team: Any) -> Floats:
    """X·diag(column_weights)·Xᵀ, which is the Gram matrix of Xᵀ. X is read in place."""
    total = column_weights.sum()
    if not total:
        return np.zeros((X.shape[0], X.shape[0]))
    columns = _kernels.losses.SquaredLoss(np.zeros(len(column_weights)), column_weights)
    transposed = Access(InMemory(wrap(X.T), columns, team, False))
    transposed.prepare()
    transposed.select()
    kernel = transposed.gram()
    kernel *= total
    return kernel
