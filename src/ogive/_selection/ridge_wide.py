"""Ridge's leave-one-out residuals in closed form, for no more rows than columns.

In the row space I − H = a(K + aI)⁻¹, for the kernel K = BF⁻¹Bᵀ; `ridge_tall` defines the rest.
Unpenalised columns, and those that would swamp K, are kept out of it as a matrix A. With
RRᵀ = (K + aI)⁻¹, and U the top rows of an orthonormal basis of [RᵀA; √F], the Woodbury identity
gives I − H = a·R(I − UUᵀ)Rᵀ.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from ogive._fitting.row_kernel import row_kernel
from ogive._inputs.matrices import as_matrix
from ogive._inputs.table import Table
from ogive._runtime.threads import eigh, new_team
from ogive._scoring import Scorer
from ogive._selection.left_out import LeftOut
from ogive._selection.pool import run_in_order
from ogive._selection.ridge_design import Design, dense, shifted
from ogive._selection.ridge_tall import SMALLEST_DIVISOR, inverse_root

_HEAVY = 1e4  # a column with this many times the usual squared norm would swamp the others
_ROWS_PER_HEAVY = 8  # more columns that are heavy only by their means are shifted, in a copy of X
_MOST_CHOLESKYS = 8  # an eigendecomposition costs about this many inverted Cholesky factors
_MOST_SHARED_ROWS = 3000  # with more, a square matrix on each thread takes too much memory


def wide_residuals(
    design: Design, targets: np.ndarray, alphas: np.ndarray, left_out: LeftOut
) -> tuple[np.ndarray, Any]:
    """As `tall_residuals`. Unless a column is heavy, it also returns a function from each target's
    place among the strengths to the coefficients on all the rows."""
    kernel = _Kernel(design, alphas.min())
    weighted = targets[kernel.rows] * kernel.roots[:, None]
    duals = np.empty((len(weighted), len(alphas), targets.shape[1]))  # (I − H)·t / a
    divisors = np.empty(duals.shape[:2])
    by_spectrum = len(alphas) > _MOST_CHOLESKYS
    if by_spectrum:
        kernel.spectrum  # noqa: B018 - made here, so that the threads share one

    def solve(index: int) -> None:
        root = kernel.inverse_root(alphas[index], by_spectrum)
        removed = root @ kernel.heavy_basis(root)
        whole = np.einsum("ij,ij->i", root, root)
        divisor = whole - np.einsum("ij,ij->i", removed, removed)
        divisors[:, index] = np.where(divisor < SMALLEST_DIVISOR * whole, np.inf, divisor)
        duals[:, index] = root @ (root.T @ weighted) - removed @ (removed.T @ weighted)

    n_threads = design.n_threads if len(weighted) <= _MOST_SHARED_ROWS else 1
    run_in_order(solve, range(len(alphas)), lambda *_: None, n_threads)
    unsure = np.isinf(divisors).any(axis=1)
    divisors[unsure] = np.inf
    left_out.totals += left_out.measure(kernel.rows, slice(None), duals / divisors[:, :, None])

    def coefficients(places: Any) -> np.ndarray:
        return kernel.coefficients(duals[:, places, np.arange(targets.shape[1])])

    is_spanned = kernel.heavy.shape[1] == design.fit_intercept
    return kernel.rows[unsure], coefficients if is_spanned else None


class _Kernel:
    """K and A, on the rows that have weight."""

    def __init__(self, design: Design, weakest: float) -> None:
        self.design, self.rows = design, np.flatnonzero(design.roots)
        self.roots, factors = design.roots[self.rows], design.penalty_factors()
        X = design.X if len(self.rows) == design.n_rows else design.X[self.rows]
        X, shift = X.tocsr() if type(X) is Table else X, design.shift
        means, variances = design.moments
        scales = np.divide(1.0, factors, out=np.zeros(len(factors)), where=factors > 0)
        total = design.problem.total_weight
        sizes = (variances + (means - shift) ** 2) * total * scales
        # The n largest columns can fill the row space, so smaller ones have no digits to keep.
        limit = _HEAVY * (np.partition(sizes, -len(self.rows))[-len(self.rows)] + weakest)
        light = (factors > 0) & (sizes <= limit)
        far = light & ((variances + means**2) * total * scales > limit)
        if _ROWS_PER_HEAVY * np.count_nonzero(far) > len(self.rows):
            X, shift = shifted(X, shift), np.zeros(len(shift))
        else:
            light &= ~far
        self.X, self.inverses = as_matrix(X), np.where(light, scales, 0.0)
        self.matrix = row_kernel(self.X, self.inverses, new_team(design.n_threads))
        self.heavy = dense(X[:, np.flatnonzero(~light)]) - shift[~light]
        self.heavy_factors = factors[~light]
        if design.fit_intercept:
            self._centre(self.roots**2 / total)
        if (self.roots != 1.0).any():
            self.matrix *= np.outer(self.roots, self.roots)
            self.heavy *= self.roots[:, None]

    def _centre(self, shares: np.ndarray) -> None:
        """The intercept is free, so K may be anything along its column: make it ordinary there."""
        pulls = self.matrix @ shares
        pulls -= shares @ pulls / 2
        spread = shares @ (self.matrix.diagonal() - 2 * pulls) / len(shares)
        self.matrix -= pulls - spread
        self.matrix -= pulls[:, None]
        self.heavy = np.column_stack([self.heavy, np.ones(len(shares))])
        self.heavy_factors = np.append(self.heavy_factors, 0.0)

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        return eigh(self.matrix)

    def inverse_root(self, alpha: float, by_spectrum: bool) -> np.ndarray:
        """R"""
        if not by_spectrum:
            penalised = self.matrix.copy()
            penalised.flat[:: len(penalised) + 1] += alpha
            if (root := inverse_root(penalised)) is not None:
                return root
        values, vectors = self.spectrum
        return vectors / np.sqrt(np.maximum(values, 0.0) + alpha)

    def heavy_basis(self, root: np.ndarray) -> np.ndarray:
        """U"""
        stacked = np.vstack([root.T @ self.heavy, np.diag(np.sqrt(self.heavy_factors))])
        stacked /= np.maximum(np.linalg.norm(stacked, axis=0), np.finfo(np.float64).tiny)
        return (linalg.orth(stacked) if stacked.size else stacked)[: len(root)]

    def coefficients(self, duals: np.ndarray) -> np.ndarray:
        """F⁻¹Bᵀ·duals, with a row for each of their columns."""
        product = Scorer(duals.T * self.roots, np.zeros(duals.shape[1]))
        slopes = product.scores(self.X.T, n_jobs=self.design.n_threads)
        return slopes.reshape(len(slopes), -1).T * self.inverses
