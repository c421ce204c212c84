"""Finds the columns in which a few rows dwarf the rest, and the spread of that rest.

Such a row dominates the Hessian while its curvature fades, so a path's kept Hessian and untested
guess can both take a plateau for the optimum. The path checks each solution against this spread.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ogive._data.access import Access
from ogive._data.memory import InMemory
from ogive._inputs.matrices import row_blocks
from ogive._inputs.validation import Floats

if TYPE_CHECKING:
    from ogive._fitting.problem import Problem

_GROSS = 30.0  # a variance over the typical one; the gap's own margin covers less
_SAMPLE_ROWS = 32
_SAMPLE_GROWTH = 8
_FEWEST_DEVIATIONS = 4  # in a sample, so that one outlier among them still shows


def bulk_variances(problem: Problem, data: Any) -> Floats:
    """Each column's variance without its outliers. Infinite if it has none; 0 if unknown."""
    if not isinstance(data, InMemory):
        return np.zeros(problem.n_features)
    X, access = problem.X, Access(data)
    used = np.ones(X.shape[0], bool) if problem.weights is None else problem.weights > 0
    with np.errstate(all="ignore"):  # the solver names a value that is not finite
        means, variances = access.column_moments()
        if isinstance(X, np.ndarray):
            totals = _dense_totals(X, np.flatnonzero(used))
        else:
            totals = _sparse_totals(X, used)
            # Where most rows have an entry, a missing one may be the outlier.
            full = np.flatnonzero((means + access.shift()) ** 2 > variances)
            if len(full):
                totals[:, full] = _dense_totals(X[:, full], np.flatnonzero(used))
        # As if every deviation that is not zero had their geometric mean.
        typical = totals[0] * 4 ** (totals[1] / totals[0] - 0.5)
        return np.where(variances > _GROSS * typical, typical, np.inf)


def _dense_totals(X: Any, rows: np.ndarray) -> Floats:
    """For deviations from a median: the share that are not zero, and the mean of their binary
    exponents. Columns that seldom deviate get ever larger samples."""
    a, b, c = _dense(X[rows[len(rows) * np.array([1, 3, 5]) // 6]])
    middle = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    totals, columns = np.zeros((2, X.shape[1])), np.arange(X.shape[1])
    stride = max(len(rows) // _SAMPLE_ROWS, 1)
    while len(columns):
        sample, sums = rows[stride // 2 :: stride], np.zeros((2, len(columns)))
        for block in row_blocks((len(sample), X.shape[1])):
            deviations = _dense(X[sample[block]])[:, columns] - middle[columns]
            sums += np.count_nonzero(deviations, axis=0), np.frexp(deviations)[1].sum(axis=0)
        totals[:, columns] = sums / len(sample)
        columns = columns[(sums[0] < _FEWEST_DEVIATIONS) & (stride > 1)]
        stride = max(stride // _SAMPLE_GROWTH, 1)
    return totals


def _sparse_totals(X: Any, used: np.ndarray) -> Floats:
    """The same, for deviations from zero. In blocks, so that no fold holds a copy of X."""
    shares, totals = used / used.sum(), np.zeros((2, X.shape[1]))
    by_rows = X.format == "csr"
    n_lines = len(X.indptr) - 1
    for block in row_blocks((n_lines, X.nnz // n_lines + 1)):
        rows, columns = (block, slice(None)) if by_rows else (slice(None), block)
        part = X[rows, columns]
        for total, values in zip(totals, (part.data != 0, np.frexp(part.data)[1]), strict=True):
            entries = type(X)((values, part.indices, part.indptr), shape=part.shape)
            total[columns] += shares[rows] @ entries
    return totals


def _dense(X: Any) -> Floats:
    return X if isinstance(X, np.ndarray) else X.toarray()
