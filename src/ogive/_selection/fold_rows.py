"""A fold's problem on its own rows, so that its fits do not read the held-out ones."""

import numpy as np

from ogive._fitting.problem import Problem
from ogive._inputs.matrices import as_matrix, is_sparse

_LARGEST_COPY = 48e6  # bytes on each thread; past this, memory matters more than the passes
_LARGEST_SHARE = 0.92  # of the rows; a copy of more would not save what it costs


def without_weightless_rows(problem: Problem) -> Problem:
    """The same problem on a copy of the rows with weight, or itself if a copy would not pay."""
    X, rows = problem.X, np.flatnonzero(problem.weights)
    share, dense = len(rows) / problem.n_samples, isinstance(X, np.ndarray)
    if problem.chunks is not None or share > _LARGEST_SHARE:
        return problem
    if dense and problem.loss.quadratic and len(rows) > problem.n_features:
        return problem  # a Gram matrix stands in for most of the passes
    if share * (X.data.nbytes + X.indices.nbytes if is_sparse(X) else X.nbytes) > _LARGEST_COPY:
        return problem
    if dense:
        X = X.take(rows, axis=0) if X.flags.c_contiguous else X.T.take(rows, axis=1).T
    else:
        X = as_matrix(X[rows]) if is_sparse(X) else X.take(rows)
    weights = problem.weights[rows]
    return problem._replace(
        X=X,
        y=problem.y[rows],
        weights=None if (weights == 1).all() else weights,
        offset=None if problem.offset is None else problem.offset[rows],
        n_samples=len(rows),
    )
