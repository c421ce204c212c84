"""Ridge's leave-one-out residuals in closed form, for every strength from one factorisation.

For the design B, targets t and penalty a·Σ fⱼwⱼ², the fit is H·t with H = B(BᵀB + aF)⁻¹Bᵀ, and
leaving row i out turns its residual into ((I − H)·t)ᵢ / (I − H)ᵢᵢ.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from ogive._runtime.threads import eigh
from ogive._selection.left_out import LeftOut
from ogive._selection.pool import sum_in_order
from ogive._selection.ridge_design import Design, row_blocks

SMALLEST_DIVISOR = 1e-8  # 1 − h under this keeps under half its digits: the row is refitted
_EPS = np.finfo(np.float64).eps
_LARGEST_CONDITION = 1e6  # a Gram matrix past this loses too many digits, and earns a second pass
_DEPENDENT = 1e-12  # after one whitening, an eigenvalue under this is rounding noise
_MANY_TARGETS = 64  # from here one strength makes a full matrix product, and stays in the cache


def tall_residuals(
    design: Design, targets: np.ndarray, alphas: np.ndarray, left_out: LeftOut
) -> np.ndarray:
    """Add the rows to `left_out`, and return instead those whose divisor was lost to rounding.

    With a basis T for which Tᵀ(BᵀB + aF)T is diagonal for every a, H = Z·diag·Zᵀ for Z = BT.
    T first whitens BᵀB + a₀F, which no scaling of the columns affects, and then turns to the
    eigenvectors of TᵀFT. The eigenvectors of BᵀB itself would lose the small columns.
    """
    factors = np.append(design.penalty_factors(), [0.0] * design.fit_intercept)
    if (design.roots != 1.0).any():
        targets = targets * design.roots[:, None]
    blocks = row_blocks(design.n_rows, len(factors) + len(alphas) * targets.shape[1])
    middle = np.sqrt(alphas.min()) * np.sqrt(alphas.max())
    basis, projection = _whitening(design, targets, middle * factors, blocks)
    rooted = np.sqrt(factors)[:, None] * basis
    penalties, turn = eigh(rooted.T @ rooted)
    basis, projection = basis @ turn, turn.T @ projection
    data_part = np.maximum(1.0 - middle * penalties, 0.0)
    inverses = 1.0 / (data_part[:, None] + np.maximum(penalties, 0.0)[:, None] * alphas)
    unsure = np.zeros(design.n_rows, dtype=bool)

    def fitted_values(Z: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        if targets.shape[1] < _MANY_TARGETS:
            yield (
                slice(None),
                Z @ (inverses[:, :, None] * projection[:, None]).reshape(len(turn), -1),
            )
            return
        for index, inverse in enumerate(inverses.T):
            yield slice(index, index + 1), (Z * inverse) @ projection

    def of_block(rows: slice) -> np.ndarray:
        Z = design.rows(rows) @ basis
        divisors = np.square(Z) @ inverses - 1.0  # negated, as the residuals are below
        if divisors.max() > -SMALLEST_DIVISOR:
            unsure[rows] = (divisors > -SMALLEST_DIVISOR).any(axis=1)
            divisors[unsure[rows]] = np.inf
        parts = []
        for strengths, fitted in fitted_values(Z):
            residuals = fitted.reshape(len(Z), -1, targets.shape[1])
            residuals -= targets[rows, None, :]
            residuals *= 1.0 / divisors[:, strengths, None]
            parts.append(left_out.measure(rows, strengths, residuals))
        return np.concatenate(parts, axis=1)

    left_out.totals += sum_in_order(of_block, blocks, left_out.totals.shape, design.n_threads)
    return np.flatnonzero(unsure)


def _whitening(
    design: Design, targets: np.ndarray, penalty: np.ndarray, blocks: list[slice]
) -> tuple[np.ndarray, np.ndarray]:
    """T with Tᵀ(BᵀB + diag(penalty))T = I, and (BT)ᵀt."""
    size, n_targets = len(penalty), targets.shape[1]

    def moments(rows: slice) -> np.ndarray:
        return design.rows(rows).T @ targets[rows]

    def whitened_products(rows: slice) -> np.ndarray:
        block = design.rows(rows) @ basis
        return np.hstack([block.T @ block, block.T @ targets[rows]])

    gram = design.gram()
    gram += np.diag(penalty)
    norms = np.sqrt(gram.diagonal())
    norms[norms == 0] = 1.0
    gram /= np.outer(norms, norms)
    root = inverse_root(gram.copy())
    if root is not None and np.square(root).sum(axis=1).max() < _LARGEST_CONDITION:
        basis = root / norms[:, None]
        return basis, basis.T @ sum_in_order(moments, blocks, (size, n_targets), design.n_threads)

    # Nearly dependent columns: whiten roughly, then again with the Gram matrix of the result.
    values, vectors = eigh(gram)
    basis = vectors / np.sqrt(np.maximum(values, len(gram) * _EPS)) / norms[:, None]
    products = sum_in_order(whitened_products, blocks, (size, size + n_targets), design.n_threads)
    gram, projection = products[:, :size], products[:, size:]
    values, vectors = eigh(gram + (basis.T * penalty) @ basis)
    kept = values > _DEPENDENT
    kept[-1] = True
    correction = vectors[:, kept] / np.sqrt(np.maximum(values[kept], _DEPENDENT))
    return basis @ correction, correction.T @ projection


def inverse_root(matrix: np.ndarray) -> np.ndarray | None:
    """R with RRᵀ = matrix⁻¹, or None if the matrix is not positive definite. Overwrites it."""
    factor, failed = linalg.lapack.dpotrf(matrix.T, overwrite_a=True)
    return None if failed else linalg.lapack.dtrtri(factor, overwrite_c=True)[0]
