"""Newton steps for a Hessian that is singular, or too ill-conditioned for Cholesky."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ogive._threads import eigh

Floats = NDArray[np.float64]

_EPS = float(np.finfo(np.float64).eps)
_TRUSTED_EIGENVALUE = 1e-8  # of the scaled Gram matrix; smaller ones have lost half their digits
_ROUNDING_MARGIN = 100.0  # a combination of columns this close to their rounding is zero


def resolve(
    gram: Floats, product: Callable[[Floats], Floats], magnitudes: Floats, empty: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """Return T, with T·Tᵀ the Hessian's pseudo-inverse, and the null space as orthonormal rows.

    Forming the Gram matrix squares the condition number, so its small eigenvalues are noise.
    Its eigenvectors still span the right space. `product` multiplies them by the Hessian through
    X itself, which tells a weak direction from a dependent one as well as a QR of X would.
    The null rows are for the matrix scaled to a unit diagonal. `magnitudes` are the columns'
    raw sizes over their spreads, which set how far rounding in the data reaches. The `empty`
    columns are all zero, and take no part.
    """
    scales = np.sqrt(np.diag(gram))[:, None]
    values, used = eigh((gram / scales / scales.T)[np.ix_(~empty, ~empty)])
    vectors = np.zeros((len(gram), len(values)))
    vectors[~empty] = used
    n_weak = int(np.searchsorted(values, _TRUSTED_EIGENVALUE))
    basis = vectors / np.sqrt(np.maximum(values, _EPS * values[-1])) / scales
    weak, strong = basis[:, :n_weak], basis[:, n_weak:]
    if n_weak == 0:
        return strong, np.empty((0, len(gram)))
    bent = np.column_stack([product(direction) for direction in weak.T])
    overlap = strong.T @ bent
    remainder = weak.T @ bent - overlap.T @ overlap
    values, vectors = eigh((remainder + remainder.T) / 2)
    weak = (weak - strong @ overlap) @ vectors
    rounding = _ROUNDING_MARGIN * _EPS * np.linalg.norm(weak * scales * magnitudes[:, None], axis=0)
    real = values > np.maximum(rounding**2, _ROUNDING_MARGIN * _EPS * values[-1])
    root = np.column_stack([strong, weak[:, real] / np.sqrt(values[real])])
    return root, orthonormal((weak[:, ~real] * scales).T)


def orthonormal(rows: Floats) -> Floats:
    """Rows with the same span. A column of zeros stays exactly that."""
    return np.asarray(np.linalg.qr(rows.T)[0].T * rows.any(axis=0))


def shortest(coef: Floats, null_rows: Floats, scales: Floats, n_features: int) -> Floats:
    """Move along the null space to the smallest norm of the first `n_features` entries."""
    directions = np.where(np.abs(null_rows) > 1e-12, null_rows, 0.0).T / scales[:, None]
    directions /= np.maximum(np.linalg.norm(directions[:n_features], axis=0), 1e-300)
    amounts = np.linalg.lstsq(directions[:n_features], coef[:n_features], rcond=1e-8)[0]
    return np.asarray(coef - directions @ amounts)
