"""Ridge regression's weighted design matrix, handed out in blocks and never built whole."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

_BLOCK_ENTRIES = 2**17  # larger blocks spend less time in Python, and fall out of the cache
_FEWEST_BLOCK_LINES = 512  # each block adds a whole Gram matrix to the sum


def blocks(count: int, entries_each: int) -> list[slice]:
    """Cut `count` rows or columns into blocks. The cuts depend on the shape alone."""
    step = max(_BLOCK_ENTRIES // entries_each, _FEWEST_BLOCK_LINES)
    return [slice(start, start + step) for start in range(0, count, step)]


def dense(matrix: Any) -> np.ndarray:
    """A small product or a few columns, as an array."""
    return matrix.toarray() if sparse.issparse(matrix) else matrix


class Design:
    """The matrix √s · [X − shift, 1], in float64; with no intercept, √s · X.

    An unpenalised intercept absorbs any shift of the columns, so shifting changes no result: it
    only keeps a large mean from swamping a small spread. A sparse column with many zeros cannot
    have such a mean, and is left sparse.
    """

    def __init__(self, X: Any, weights: np.ndarray, fit_intercept: bool, n_threads: int) -> None:
        self.is_sparse = sparse.issparse(X)
        self.X, self.n_threads = X, n_threads
        self.roots = np.sqrt(weights)
        self.fit_intercept = fit_intercept
        self.n_rows, self.n_features = X.shape
        with np.errstate(invalid="ignore", over="ignore"):
            self.means = self._means(weights / weights.sum())
        self.shift = self.means if fit_intercept else np.zeros(self.n_features)
        if self.is_sparse and fit_intercept:
            stored = np.diff(X.indptr) if X.format == "csc" else np.bincount(X.indices)
            mostly_stored = np.flatnonzero(2 * stored >= np.count_nonzero(weights))
            self.shift = np.zeros(self.n_features)
            self.shift[mostly_stored] = self.means[mostly_stored]

    def rows(self, rows: slice) -> Any:
        """Some rows, with the intercept's column last."""
        roots = self.roots[rows, None]
        if self.is_sparse:
            block = self._sparse_block(self.X[rows], self.shift, roots)
            if self.fit_intercept:
                block = sparse.hstack([block, sparse.csr_array(roots)], format="csr")
            return block
        block = np.empty((len(roots), self.n_features + self.fit_intercept))
        np.subtract(self.X[rows], self.shift, out=block[:, : self.n_features])
        block[:, self.n_features :] = 1.0
        if (roots != 1.0).any():
            block *= roots
        return block

    def columns(self, columns: slice | np.ndarray) -> Any:
        """Some of the columns that come from X."""
        if self.is_sparse:
            return self._sparse_block(self.X[:, columns], self.shift[columns], self.roots[:, None])
        block = self.X[:, columns] - self.shift[columns]
        block *= self.roots[:, None]
        return block

    def column_blocks(self) -> list[slice]:
        """Blocks for `columns`. Cutting compressed rows costs a pass, so they stay in one."""
        return [slice(None)] if self.is_sparse else blocks(self.n_features, self.n_rows)

    def _means(self, shares: np.ndarray) -> np.ndarray:
        if self.is_sparse or self.X.dtype == np.float64:
            return self.X.T @ shares
        return np.einsum("i,ij->j", shares, self.X)  # unlike @, it casts X a piece at a time

    @staticmethod
    def _sparse_block(X: Any, shift: np.ndarray, roots: np.ndarray) -> sparse.csr_array:
        block = sparse.csr_array(X, dtype=np.float64, copy=True)
        if shift.any():
            block = block - sparse.csr_array(np.ones_like(roots)) @ sparse.csr_array(shift[None])
        block.sum_duplicates()
        block.data *= np.repeat(roots[:, 0], np.diff(block.indptr))
        return block
