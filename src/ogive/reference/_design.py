"""X for the duality gap: dense or sparse, and centred and scaled only where that is exact."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.reference._inputs import power_of_two
from ogive.reference._kernels import Array, doubles

SWAMPED_SHARE = 1e-13  # of a column's size; a smaller part of a slope is lost in its rounding
SWAMPED_COLUMNS = 64  # any two that share a code will show it


@dataclass(frozen=True)
class Design:
    """A column of ones, then (X − centre) / scale."""

    matrix: Any  # stored by columns
    squares: Any
    centre: Array
    scale: Array

    def columns(self, chosen: Array) -> Array:
        return doubles(self.matrix[:, chosen])

    def sums(self, values: Array, magnitudes: Array) -> tuple[Array, Array]:
        """Return matrixᵀ·values and |matrix|ᵀ·magnitudes.

        NumPy adds in pairs, so that the error of the first is an ulp or two of the second.
        A matrix product's error grows with the number of rows.
        """
        sums, sizes = np.zeros((2, self.matrix.shape[1], values.shape[1]))
        values, magnitudes = np.ascontiguousarray(values.T), np.ascontiguousarray(magnitudes.T)
        for j, rows, entries in _stored(self.matrix):
            sums[j] = np.multiply(values[:, rows], entries, order="C").sum(axis=1)
            sizes[j] = magnitudes[:, rows] @ np.abs(entries)
        return sums, sizes


def make_design(X: Any, weights: Array, may_centre: bool) -> tuple[Design, Array, Array]:
    """Return the design, and the weighted mean and standard deviation of each column of X."""
    n, p = X.shape
    if isinstance(X, np.ndarray):
        matrix: Any = np.ones((n, p + 1), order="F")
        matrix[:, 1:] = X
    else:
        X = X.tocsc()
        X.sum_duplicates()
        parts = np.r_[np.ones(n), X.data], np.r_[:n, X.indices], np.r_[0, X.indptr.astype(int) + n]
        matrix = type(X)(parts, shape=(n, p + 1))
    centre, mean, deviation = np.zeros((3, p + 1))
    scale = np.ones(p + 1)
    for j, rows, entries in _stored(matrix):
        if j == 0:
            continue
        is_full, smallest, largest = len(entries) == n, entries.min(), entries.max()
        # Numbers within a factor of two subtract exactly. Other columns have little to gain.
        if may_centre and is_full and largest - smallest <= min(abs(smallest), abs(largest)):
            centre[j] = np.median(entries)
            entries -= centre[j]
        scale[j] = power_of_two(np.abs(entries).max())
        entries /= scale[j]
        shares, first = weights[rows], entries[0] if is_full else 0.0
        mean[j] = first + shares @ (entries - first)
        of_zeros = 0.0 if is_full else max(1 - shares.sum(), 0.0) * mean[j] ** 2
        deviation[j] = np.sqrt(shares @ (entries - mean[j]) ** 2 + of_zeros)
    squares = matrix**2 if isinstance(matrix, np.ndarray) else matrix.power(2)
    design = Design(matrix, squares, centre[1:], scale[1:])
    return design, (centre + scale * mean)[1:], (scale * deviation)[1:]


def _stored(matrix: Any) -> Iterator[tuple[int, Any, Array]]:
    """Yield the number, the rows and a view of the entries of each column that has any."""
    if isinstance(matrix, np.ndarray):
        for j, column in enumerate(matrix.T):
            yield j, slice(None), column
        return
    for j in np.flatnonzero(np.diff(matrix.indptr)).tolist():
        stored = slice(matrix.indptr[j], matrix.indptr[j + 1])
        yield j, matrix.indices[stored], matrix.data[stored]


def _small(sizes: Array) -> float:
    return float(np.quantile(sizes[sizes > 0], 0.01)) if sizes.any() else 1.0


def independent_in_rows(columns: Array, entries: Array, resolution: float) -> Array:
    """Which columns the earlier ones do not explain, to this share of their `entries`' sizes.

    Rows are brought to one size, or a shared missing code would hide all the other rows.
    """
    small = [_small(sizes) for sizes in entries.T]
    row_sizes = np.max(entries / small, axis=1, initial=1.0, keepdims=True)
    noise = resolution * np.linalg.norm(entries / row_sizes, axis=0)
    return orthonormalise(columns / row_sizes, noise)[1]


def is_swamped(design: Design, rows: Array) -> bool:
    """Whether huge values in some of these rows hide how columns differ in the others. A change of
    a few ulps in those values would then be another problem, so slopes prove nothing."""
    suspects = [
        j
        for j, _, entries in _stored(design.matrix)
        if (sizes := np.abs(entries)).max() * SWAMPED_SHARE > sizes.min(where=sizes > 0, initial=1)
        and sizes.max() * SWAMPED_SHARE > _small(sizes)
    ]
    if len(suspects) < 2 or not rows.any():
        return False
    columns = design.columns(np.array(suspects[:SWAMPED_COLUMNS]))[rows]
    visible = orthonormalise(columns, SWAMPED_SHARE * np.linalg.norm(columns, axis=0))[1]
    return bool(visible.sum() < independent_in_rows(columns, np.abs(columns), SWAMPED_SHARE).sum())


def orthonormalise(columns: Array, noise: Array) -> tuple[Array, Array]:
    """Return T, with columns·T orthonormal, and which columns the earlier ones do not explain.

    `noise` is the norm of each column's rounding. For a column that is explained to within it,
    T holds the combination that vanishes. This is Gram–Schmidt on the columns' QR factor: a Gram
    matrix would lose the difference between two columns that agree to eight digits.
    """
    root = np.asarray(np.linalg.qr(columns, mode="r")).T
    basis, combinations = np.zeros_like(root), np.eye(len(root))
    independent = np.zeros(len(root), bool)
    for j, remainder in enumerate(root):
        for _ in range(2):  # the second pass removes the rounding of the first
            overlaps = basis[:j] @ remainder
            remainder = remainder - overlaps @ basis[:j]
            combinations[j, :j] -= overlaps @ combinations[:j, :j]
        length = np.linalg.norm(remainder)
        if length > np.abs(combinations[j]) @ noise:
            basis[j], independent[j] = remainder / length, True
            combinations[j] /= length
    return combinations.T, independent
