"""Standard errors of an unpenalised fit: the roots of the diagonal of dispersion·(AᵀWA)⁻¹.

A is X beside a column of ones, and W holds each row's weight times the loss's curvature there.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ogive._functions import sigmoid
from ogive._runtime.threads import single_threaded_blas
from ogive._scoring import Scorer

MAX_FEATURES = 500  # the work grows as n·p², and would soon dwarf the fit
BLOCK_ENTRIES = 2**17  # small enough for the cache, large enough to hide Python's overhead
CSC_SLICES = 16  # each slice of rows reads all of a CSC matrix, and copies its own share
GRAM_CONDITION = 1e6  # past this, AᵀWA has lost too many digits and QR takes over
SINGULAR_CONDITION = 1e11  # columns this close to dependent count as dependent


def standard_errors(
    X: Any,
    y: np.ndarray,
    coef: np.ndarray,
    intercept: Any,
    *,
    loss: str,
    sample_weight: np.ndarray | None = None,
    offset: Any = None,
    fit_intercept: bool = True,
) -> tuple[np.ndarray | None, float | None]:
    """Return an estimator's `standard_errors_` and `residual_dof_`, or (None, None).

    Call it only for a fit that converged (so is not separated) with no penalty, no bounds and no
    class weights. It finds the other invalid cases itself: several classes, dependent or too many
    columns, no rows to spare, weights that are not counts of rows, and data held by Dask.

    Parameters
    ----------
    X : array or CSR/CSC matrix
        Already checked, as `Problem.X` is. It is read in blocks, never copied whole.
    y : ndarray of shape (n_samples,) or (n_samples, n_targets)
    coef : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept : float or ndarray of shape (n_targets,)

    Returns
    -------
    errors : ndarray of shape (*coef.shape[:-1], 1 + n_features)
        The intercept's comes first, and is 0 when there is none.
    residual_dof : float
        For the squared loss; otherwise None.
    """
    in_memory = isinstance(X, np.ndarray) or sparse.issparse(X)
    if loss == "multinomial" or not in_memory or X.shape[1] > MAX_FEATURES:
        return None, None
    weights = np.ones(X.shape[0]) if sample_weight is None else np.asarray(sample_weight, float)
    dof = float(weights.sum()) - X.shape[1] - fit_intercept
    if dof <= 0 or np.any(weights != np.rint(weights)):
        return None, None

    rows = np.atleast_2d(coef)
    scores = Scorer(rows, np.full(len(rows), intercept, dtype=float)).scores(X, offset, 1)
    if loss == "squared":
        residuals = np.reshape(y, scores.shape) - scores
        dispersion = np.einsum("i,i...,i...->...", weights, residuals, residuals) / dof
    else:
        dispersion, weights = 1.0, weights * sigmoid(scores, n_jobs=1) * sigmoid(-scores, n_jobs=1)

    with single_threaded_blas():
        unit_errors = _unit_errors(X, np.sqrt(weights), fit_intercept)
    if unit_errors is None:
        return None, None
    errors = np.outer(np.sqrt(dispersion), unit_errors).reshape(*np.shape(coef)[:-1], -1)
    return errors, dof if loss == "squared" else None


def _unit_errors(X: Any, row_scale: np.ndarray, fit_intercept: bool) -> np.ndarray | None:
    """Return the errors at a dispersion of 1, or None if the columns are dependent."""
    kept = slice(0 if fit_intercept else 1, None)
    # Any typical row is near enough the mean to save the digits of a column such as a date.
    centre = np.zeros(X.shape[1])
    if fit_intercept and not sparse.issparse(X):
        centre += X[row_scale.argmax()]
    gram = _gram(X, row_scale, centre)
    root = _root_of_gram(gram[kept, kept])
    if root is None:
        if fit_intercept and gram[0, 0] > 0:
            centre = centre + gram[0, 1:] / gram[0, 0]
        root = _root_by_qr(X, row_scale, centre, kept)
    if root is None:
        return None
    spread = np.zeros((1 + X.shape[1], len(root)))  # spread·spreadᵀ is the covariance
    spread[kept] = np.linalg.inv(root)
    spread[0] -= centre @ spread[1:]
    return np.linalg.norm(spread, axis=1)


def _gram(X: Any, row_scale: np.ndarray, centre: np.ndarray) -> np.ndarray:
    gram = np.zeros((1 + X.shape[1], 1 + X.shape[1]))
    per_row = X.nnz // X.shape[0] + 1 if sparse.issparse(X) else X.shape[1]
    for block, scale in _blocks(X, row_scale, max(BLOCK_ENTRIES // per_row, X.shape[1])):
        if sparse.issparse(block):
            design = sparse.hstack([scale[:, None], sparse.diags_array(scale) @ block], "csr")
            gram += (design.T @ design).toarray()
        else:
            design = _design(block, scale, centre)
            gram += design.T @ design
    return gram


def _root_of_gram(gram: np.ndarray) -> np.ndarray | None:
    norms = np.sqrt(np.diag(gram))
    if not (norms.all() and np.isfinite(norms).all()):
        return None
    eigenvalues = np.linalg.eigvalsh(gram / norms / norms[:, None])
    if eigenvalues[0] * GRAM_CONDITION < eigenvalues[-1]:
        return None
    return np.linalg.cholesky(gram).T


def _root_by_qr(
    X: Any, row_scale: np.ndarray, centre: np.ndarray, kept: slice
) -> np.ndarray | None:
    root = np.zeros((0, 1 + X.shape[1]))[:, kept]
    for block, scale in _blocks(X, row_scale, max(BLOCK_ENTRIES // X.shape[1], 2 * X.shape[1])):
        design = _design(block.toarray() if sparse.issparse(block) else block, scale, centre)
        root = np.asarray(np.linalg.qr(np.vstack([root, design[:, kept]]), mode="r"))
    sizes = np.abs(root).max(axis=0)
    if len(root) < root.shape[1] or not sizes.all():
        return None
    return root if np.linalg.cond(root / sizes) < SINGULAR_CONDITION else None


def _design(block: np.ndarray, scale: np.ndarray, centre: np.ndarray) -> np.ndarray:
    design = np.ones((len(block), 1 + len(centre)))
    np.subtract(block, centre, out=design[:, 1:])
    design *= scale[:, None]
    return design


def _blocks(X: Any, row_scale: np.ndarray, size: int) -> Iterator[tuple[Any, np.ndarray]]:
    by_column = sparse.issparse(X) and X.format == "csc"
    step = max(size, X.shape[0] // CSC_SLICES) if by_column else size
    for start in range(0, X.shape[0], step):
        block, scale = X[start : start + step], row_scale[start : start + step]
        if by_column:
            yield from _blocks(block.tocsr(), scale, size)
        else:
            yield block, scale
