"""Ridge regression's weighted design matrix, handed out in blocks and never built whole."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ogive._data.access import Access
from ogive._fitting.compiled import open_data, refuse
from ogive._fitting.problem import Problem
from ogive._fitting.results import Status

_BLOCK_ENTRIES = 2**17  # larger blocks spend less time in Python, and fall out of the cache
_FEWEST_BLOCK_ROWS = 512  # each block reads a whole square matrix
_ROUNDING_ULPS = 4  # a column that varies by less is constant


def row_blocks(n_rows: int, entries_each: int) -> list[slice]:
    """The cuts depend on the shape alone."""
    step = max(_BLOCK_ENTRIES // entries_each, _FEWEST_BLOCK_ROWS)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def dense(matrix: Any) -> np.ndarray:
    """A small product or a few columns, as an array."""
    return matrix.toarray() if sparse.issparse(matrix) else matrix


class Design:
    """The matrix B = √s · [X − shift, 1], in float64; with no intercept, √s · X.

    An unpenalised intercept absorbs any shift of the columns, so shifting changes no result: it
    only keeps a large mean from swamping a small spread. The shift is the solver's own.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem = problem.replace(y=np.zeros(problem.n_samples), offset=None)
        self.X, self.fit_intercept = problem.X, problem.fit_intercept
        self.n_rows, self.n_features = problem.n_samples, problem.n_features
        self.n_threads = problem.n_threads
        self.roots = np.ones(self.n_rows) if problem.weights is None else np.sqrt(problem.weights)
        self._access = Access(open_data(problem))
        self._access.prepare()
        self._access.select()
        self.shift = self._access.shift()

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The weighted means of the columns of X, and their variances."""
        means, variances = self._finite(self._access.column_moments())
        return means + self.shift, variances

    def penalty_factors(self) -> np.ndarray:
        """Under `standardize` they carry the variances of all the rows."""
        factors = np.ones(self.n_features) if self.problem.factors is None else self.problem.factors
        if not self.problem.standardize:
            return factors
        means, variances = self.moments
        rounding = np.finfo(np.float32 if self.X.dtype == np.float32 else np.float64).eps * means
        return factors * np.where(variances > (_ROUNDING_ULPS * rounding) ** 2, variances, 1.0)

    def gram(self) -> np.ndarray:
        """BᵀB"""
        # The Gram matrix skips rows with no weight, and this pass does not.
        self._finite(self._access.evaluate(np.zeros(self.n_features + self.fit_intercept))[1])
        return self._finite(self._access.gram()) * self.problem.total_weight

    def rows(self, rows: slice) -> Any:
        """Some rows, with the intercept's column last."""
        roots = self.roots[rows, None]
        if not isinstance(self.X, np.ndarray):
            block = shifted(self.X[rows], self.shift)
            block.data *= np.repeat(roots[:, 0], np.diff(block.indptr))
            if self.fit_intercept:
                block = sparse.hstack([block, sparse.csr_array(roots)], format="csr")
            return block
        block = np.empty((len(roots), self.n_features + self.fit_intercept))
        np.subtract(self.X[rows], self.shift, out=block[:, : self.n_features])
        block[:, self.n_features :] = 1.0
        if (roots != 1.0).any():
            block *= roots
        return block

    def _finite(self, sums: np.ndarray) -> np.ndarray:
        if not np.isfinite(sums).all():
            refuse(self.problem, Status.NOT_FINITE)
        return sums


def shifted(X: Any, shift: np.ndarray) -> Any:
    """A float64 copy of X − shift. A sparse X stays sparse where the shift is 0."""
    if isinstance(X, np.ndarray):
        return X - shift
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    if shift.any():
        X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(shift[None])
    X.sum_duplicates()
    return X
