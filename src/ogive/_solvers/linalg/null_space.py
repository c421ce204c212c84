"""The combinations of columns that are no larger than their own rounding.

Forming a Gram matrix squares the condition number, so its small eigenvalues are noise. Their
eigenvectors still span the right space. Multiplying those by the Hessian through X itself tells
a weak direction from an absent one as well as a QR of X would, and works on any storage.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._inputs.validation import Floats
from ogive._runtime.threads import eigh

HUGE_SQUARE = 1e12  # a column with a smaller mean square could swamp only values below 1e-7
_EPS = float(np.finfo(np.float64).eps)
_TRUSTED_PIVOT = 1e-6  # scaled; a smaller one may hide an eigenvalue with under half its digits
_NOISE_MARGIN = 100.0  # over the rounding of the eigenvalues that the products give
_CLEAR_CURVATURE = 1e-4  # of a weak direction, over what the Gram matrix gave it
_HARMLESS = 1e-6  # of the scores' scale; a larger change could show in the objective
_DIRECTION_ERROR = 1e-6  # of its largest term, that float32's rounding may leave in a direction
_NEGLIGIBLE = 4 * _EPS  # of a scaled direction; dropping a larger entry would move the scores


@dataclass(frozen=True)
class NullSpace:
    """Row k of `directions` is 1 at feature `pinned[k]`, and 0 at the other pinned ones."""

    features: NDArray[np.intp]  # what the directions' entries belong to; an intercept comes last
    n_features: int
    pinned: NDArray[np.intp]
    directions: Floats
    leaks: Floats  # the root mean square of each direction's scores, which rounding leaves

    def seen_by_rows(
        self, shift: Floats, sizes: Floats, leaking_share: Callable[[Floats], float]
    ) -> NDArray[np.bool_]:
        """Which directions some rows do have. A code that columns share makes their rounding large
        on average, but not in the other rows. `sizes` are the raw columns' mean squares."""
        seen, width = np.zeros(len(self.pinned), bool), self.n_features
        scales, raw = np.zeros((2, width + 1))
        scales[self.features] = np.sqrt(sizes)
        for number in np.flatnonzero(np.count_nonzero(self.directions, axis=1) > 1):
            raw[width], raw[self.features] = 0.0, self.directions[number]
            raw[width] -= raw[:width] @ shift
            terms = np.abs(raw) * scales
            # Its smallest entries may be only the error of the solve, or may belong to it.
            tidied = np.where(terms > _DIRECTION_ERROR * terms.max(), raw, 0.0)
            seen[number] = leaking_share(tidied) > 0 and leaking_share(raw) > 0
        return seen

    def without(self, dropped: NDArray[np.bool_]) -> NullSpace:
        kept = self.pinned[~dropped], self.directions[~dropped], self.leaks[~dropped]
        return NullSpace(self.features, self.n_features, *kept)

    def clear_pinned(self, coef: Floats) -> None:
        """For coefficients with a row for each feature, and one for an intercept."""
        coef[self.features] -= self.directions.T @ coef[self.pinned]
        coef[self.pinned] = 0.0

    def shorten(self, coef: Floats, intercepts: Floats, shift: Floats, scale: float) -> None:
        """For coefficients with a row for each output, on columns without their shift. It leaves
        out a direction along which the move would change the scores."""
        features = self.features[self.features < self.n_features]
        directions, leaks = self.directions, self.leaks
        while len(directions):
            moves = directions[:, : len(features)]
            norms = np.linalg.norm(moves, axis=1)
            lengths = np.linalg.lstsq(moves.T / norms, coef[:, features].T)[0].T / norms
            harmless = np.abs(lengths).max(axis=0) * leaks <= _HARMLESS * scale
            if harmless.all():
                coef[:, features] -= lengths @ moves
                if len(features) < len(self.features):
                    intercepts -= lengths @ (directions[:, -1] - moves @ shift[features])
                return
            directions, leaks = directions[harmless], leaks[harmless]


def find_null_space(
    gram: Floats,
    roundings: Floats,
    features: NDArray[np.intp],
    n_features: int,
    multiply: Callable[[Floats], Floats],
) -> NullSpace:
    """Of the v with vᵀ·gram·v ≤ Σ roundings·v². `multiply(v)` is gram·v, made through X."""
    from scipy.linalg import qr

    used = gram.diagonal() > roundings
    scales = np.sqrt(np.where(used, gram.diagonal(), 1.0))
    rows = _absent_directions(gram, roundings, scales, used, multiply) * scales
    rows = np.vstack([np.linalg.qr(rows.T)[0].T * used, np.eye(len(used))[~used]])
    pivots: Any = np.zeros(0, np.intp)
    if len(rows):
        pivots = qr(rows[:, features < n_features], mode="r", pivoting=True)[1][: len(rows)]
        rows = np.linalg.solve(rows[:, pivots], rows)
        rows[np.abs(rows) < _NEGLIGIBLE] = 0.0
    rows = rows / scales * scales[pivots, None]
    measured = np.abs(np.sum(rows @ gram * rows, axis=1)) + _EPS * rows**2 @ gram.diagonal()
    leaks = np.sqrt(np.minimum(measured, rows**2 @ roundings))
    return NullSpace(features, n_features, features[pivots], rows, leaks)


def _absent_directions(
    gram: Floats,
    roundings: Floats,
    scales: Floats,
    used: NDArray[np.bool_],
    multiply: Callable[[Floats], Floats],
) -> Floats:
    if not used.any():
        return np.zeros((0, len(used)))
    whitening, rank = _whitening((gram / scales / scales[:, None])[np.ix_(used, used)])
    basis = np.zeros((len(whitening), len(used)))
    basis[:, used] = whitening
    basis /= scales
    is_weak = (np.arange(len(basis)) >= rank) | (_NOISE_MARGIN * basis**2 @ roundings > 1.0)
    return _absent_among(basis[is_weak], basis[~is_weak], roundings, multiply)


def _whitening(scaled: Floats) -> tuple[Floats, int]:
    """Rows that are orthonormal under a matrix with a unit diagonal, and how many of the first can
    be trusted. A pivoted Cholesky factor gives those, so only the rest need eigenvectors."""
    from scipy.linalg import lapack

    factor, pivots, rank, _ = lapack.dpstrf(scaled, tol=_TRUSTED_PIVOT, lower=1)
    first, rest = pivots[:rank] - 1, pivots[rank:] - 1
    inverse = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=1)[0])
    rows, coupling = np.zeros_like(scaled), factor[rank:, :rank]
    rows[:rank, first] = inverse
    if len(rest):
        values, vectors = eigh(scaled[np.ix_(rest, rest)] - coupling @ coupling.T)
        rows[rank:, rest], rows[rank:, first] = vectors.T, -(vectors.T @ coupling) @ inverse
        rounding = _EPS * len(scaled) ** 0.5 * np.square(rows[rank:]).sum(axis=1)
        rows[rank:] /= np.sqrt(np.maximum(values, rounding))[:, None]
    return rows, rank


def _absent_among(
    weak: Floats, strong: Floats, roundings: Floats, multiply: Callable[[Floats], Floats]
) -> Floats:
    """`strong` are orthonormal under the Gram matrix, and no row of `weak` is longer."""
    if not len(weak):
        return weak
    products = np.array([multiply(direction) for direction in weak])
    overlap = products @ strong.T
    curvature = products @ weak.T - overlap @ overlap.T
    curvature = (curvature + curvature.T) / 2
    weak -= overlap @ strong
    # The rounding of a real direction's product would hide an absent one, so those leave first.
    values, vectors = eigh(curvature)
    turned = vectors.T @ weak
    is_real = values > np.maximum(_CLEAR_CURVATURE, _NOISE_MARGIN * turned**2 @ roundings)
    if is_real.any():
        strong = np.vstack([strong, turned[is_real] / np.sqrt(values[is_real, None])])
        return _absent_among(turned[~is_real], strong, roundings, multiply)
    rounding = (weak * roundings) @ weak.T
    rounding += np.eye(len(weak)) * _NOISE_MARGIN * _EPS * np.abs(curvature).max()
    # In a basis that whitens their sum, a direction is absent if curvature is the smaller part.
    values, vectors = eigh(curvature + rounding)
    whitening = vectors / np.sqrt(np.maximum(values, max(_EPS * values.max(), 1e-300)))
    shares, turn = eigh(whitening.T @ curvature @ whitening)
    return (whitening @ turn[:, shares < 0.5]).T @ weak
