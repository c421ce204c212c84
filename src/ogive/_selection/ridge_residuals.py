"""Ridge's leave-one-out residuals in closed form, for every strength from one factorisation.

For the design B, targets t and penalty a·Σ fⱼwⱼ², the fit is H·t with H = B(BᵀB + aF)⁻¹Bᵀ, and
leaving row i out turns its residual into ((I − H)·t)ᵢ / (I − H)ᵢᵢ.

Both functions pass blocks to `collect(rows, (residuals, unsure))`: the residuals are
(rows, n_alphas, n_targets), and `unsure` marks the rows whose divisor was lost to rounding.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg

from ogive._runtime.threads import eigh
from ogive._selection.pool import run_in_order, sum_in_order
from ogive._selection.ridge_design import Design, blocks, dense

Residuals = tuple[np.ndarray, np.ndarray]
Collect = Callable[[slice, Residuals], None]

_EPS = np.finfo(np.float64).eps
_LARGEST_CONDITION = 1e6  # a Gram matrix past this loses too many digits, and earns a second pass
_DEPENDENT = 1e-12  # after one whitening, an eigenvalue under this is rounding noise
_SMALLEST_DIVISOR = 1e-8  # 1 − h under this keeps under half its digits: the row is refitted
_HEAVY = 1e4  # a column with this many times the usual squared norm would swamp the others
_MOST_CHOLESKYS = 8  # an eigendecomposition costs about this many inverted Cholesky factors


def tall_residuals(
    design: Design, targets: np.ndarray, factors: np.ndarray, alphas: np.ndarray, collect: Collect
) -> None:
    """With a basis T for which Tᵀ(BᵀB + aF)T is diagonal for every a, H = Z·diag·Zᵀ for Z = BT.

    T first whitens BᵀB + a₀F, which no scaling of the columns affects, and then turns to the
    eigenvectors of TᵀFT. The eigenvectors of BᵀB itself would lose the small columns.
    """
    factors = np.append(factors, [0.0] * design.fit_intercept)
    row_blocks = blocks(design.n_rows, len(factors) + len(alphas) * targets.shape[1])
    middle = np.sqrt(alphas.min()) * np.sqrt(alphas.max())
    basis, projection = _whitening(design, targets, middle * factors, row_blocks)
    rooted = np.sqrt(factors)[:, None] * basis
    penalties, turn = eigh(rooted.T @ rooted)
    basis, projection = basis @ turn, turn.T @ projection
    data_part = np.maximum(1.0 - middle * penalties, 0.0)
    inverses = 1.0 / (data_part[:, None] + np.maximum(penalties, 0.0)[:, None] * alphas)
    coefs = (inverses[:, :, None] * projection[:, None, :]).reshape(len(inverses), -1)

    def of_block(rows: slice) -> Residuals:
        Z = design.rows(rows) @ basis
        residuals = (Z @ coefs).reshape(len(Z), len(alphas), -1)
        np.subtract(targets[rows, None, :], residuals, out=residuals)
        divisors = np.square(Z, out=Z) @ inverses
        np.subtract(1.0, divisors, out=divisors)
        unsure = np.zeros(len(Z), dtype=bool)
        if divisors.min() < _SMALLEST_DIVISOR:
            unsure = (divisors < _SMALLEST_DIVISOR).any(axis=1)
            divisors[unsure] = 1.0
        residuals /= divisors[:, :, None]
        return residuals, unsure

    run_in_order(of_block, row_blocks, collect, design.n_threads)


def _whitening(
    design: Design, targets: np.ndarray, penalty: np.ndarray, row_blocks: list[slice]
) -> tuple[np.ndarray, np.ndarray]:
    """T with Tᵀ(BᵀB + diag(penalty))T = I, and (BT)ᵀt."""

    def products(basis: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        def of_block(rows: slice) -> np.ndarray:
            block = design.rows(rows) if basis is None else design.rows(rows) @ basis
            return np.hstack([dense(block.T @ block), block.T @ targets[rows]])

        shape = len(penalty), len(penalty) + targets.shape[1]
        total = sum_in_order(of_block, row_blocks, shape, design.n_threads)
        return total[:, : len(total)], total[:, len(total) :]

    gram, projection = products(None)
    gram += np.diag(penalty)
    norms = np.sqrt(gram.diagonal())
    norms[norms == 0] = 1.0
    gram /= np.outer(norms, norms)
    root = _inverse_root(gram)
    if root is not None and np.square(root).sum(axis=1).max() < _LARGEST_CONDITION:
        basis = root / norms[:, None]
        return basis, basis.T @ projection

    # Nearly dependent columns: whiten roughly, then again with the Gram matrix of the result.
    values, vectors = eigh(gram)
    basis = vectors / np.sqrt(np.maximum(values, len(gram) * _EPS)) / norms[:, None]
    gram, projection = products(basis)
    values, vectors = eigh(gram + (basis.T * penalty) @ basis)
    kept = values > _DEPENDENT
    kept[-1] = True
    correction = vectors[:, kept] / np.sqrt(np.maximum(values[kept], _DEPENDENT))
    return basis @ correction, correction.T @ projection


def _inverse_root(matrix: np.ndarray) -> np.ndarray | None:
    """R with RRᵀ = matrix⁻¹, or None if the matrix is not positive definite."""
    factor, failed = linalg.lapack.dpotrf(matrix)
    return None if failed else linalg.lapack.dtrtri(factor, overwrite_c=True)[0]


def wide_residuals(
    design: Design, targets: np.ndarray, factors: np.ndarray, alphas: np.ndarray, collect: Collect
) -> None:
    """In the row space I − H = a(K + aI)⁻¹, for the kernel K = BF⁻¹Bᵀ.

    Unpenalised columns, and those that would swamp K, are kept out of it as a matrix A. With
    RRᵀ = (K + aI)⁻¹, and U the top rows of an orthonormal basis of [RᵀA; √F], the Woodbury
    identity gives I − H = a·R(I − UUᵀ)Rᵀ.
    """
    kernel, heavy, heavy_factors = _split_columns(design, factors, alphas.min())
    residuals = np.empty((design.n_rows, len(alphas), targets.shape[1]))
    unsure = np.zeros(design.n_rows, dtype=bool)
    for index, root in enumerate(_inverse_roots(kernel, alphas)):
        stacked = np.vstack([root.T @ heavy, np.diag(np.sqrt(heavy_factors))])
        stacked /= np.maximum(np.linalg.norm(stacked, axis=0), np.finfo(np.float64).tiny)
        removed = root @ (linalg.orth(stacked) if stacked.size else stacked)[: design.n_rows]
        whole = np.einsum("ij,ij->i", root, root)
        divisors = whole - np.einsum("ij,ij->i", removed, removed)
        unsure |= divisors < _SMALLEST_DIVISOR * whole
        divisors[unsure] = 1.0
        fitted = root @ (root.T @ targets) - removed @ (removed.T @ targets)
        residuals[:, index] = fitted / divisors[:, None]
    collect(slice(None), (residuals, unsure))


def _split_columns(
    design: Design, factors: np.ndarray, weakest: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The kernel of the ordinary columns; the heavy columns; and their penalty factors."""

    def squared_norms(columns: slice) -> np.ndarray:
        block = design.columns(columns)
        return (block * block).sum(axis=0)

    def kernel_of(columns: slice) -> np.ndarray:
        block = design.columns(columns) * scales[columns]
        return dense(block @ block.T)

    penalised = factors > 0
    norms, column_blocks = np.empty(len(factors)), design.column_blocks()
    run_in_order(squared_norms, column_blocks, norms.__setitem__, design.n_threads)
    sizes = np.divide(norms, factors, out=np.zeros_like(norms), where=penalised)
    # The n largest columns can fill the row space, so smaller ones have no digits worth keeping.
    usual = np.partition(sizes, -design.n_rows)[-design.n_rows] + weakest
    light = penalised & (sizes <= _HEAVY * usual)
    scales = np.divide(1.0, np.sqrt(factors), out=np.zeros_like(norms), where=light)
    kernel = sum_in_order(kernel_of, column_blocks, (design.n_rows,) * 2, design.n_threads)
    heavy, heavy_factors = dense(design.columns(np.flatnonzero(~light))), factors[~light]
    if design.fit_intercept:
        heavy, heavy_factors = np.column_stack([heavy, design.roots]), np.append(heavy_factors, 0)
        # Shifting left K singular along the intercept's column. It is free, so it can be put back.
        direction = design.roots / np.linalg.norm(design.roots)
        kernel += np.outer(direction, direction * kernel.diagonal().mean())
    return kernel, heavy, heavy_factors


def _inverse_roots(kernel: np.ndarray, alphas: np.ndarray) -> Iterator[np.ndarray]:
    """For each a in turn, R with RRᵀ = (kernel + aI)⁻¹."""
    values = vectors = None
    for alpha in alphas:
        root = None
        if len(alphas) <= _MOST_CHOLESKYS:
            root = _inverse_root(kernel + np.diag(np.full(len(kernel), alpha)))
        if root is None:
            if values is None:
                values, vectors = eigh(kernel)
            root = vectors / np.sqrt(np.maximum(values, 0.0) + alpha)
        yield root
