"""Newton's equations for some of the coefficients, by preconditioned conjugate gradients.

The columns whose curvature most exceeds their penalty are preconditioned by QR factors: one for
each class, and a narrower one for all classes together. The other columns get their diagonal.
"""

from typing import Any, NamedTuple

import numpy as np

from ogive.reference._design import Design, orthonormalise
from ogive.reference._dual_losses import Squared
from ogive.reference._inputs import ROUNDING
from ogive.reference._kernels import Array
from ogive.reference._quadratic import Penalty

CG_STEPS = 250  # past this, a wider block is the quicker way
CG_TOLERANCE = 1e-12  # on the squared residual
DAMPING = 1e-10  # of the preconditioner, added to the Hessian to keep flat directions finite
LEAST_BLOCK = 32  # columns, however many rows there are


class Curvature(NamedTuple):
    loss: Squared
    residuals: Array
    weights: Array
    penalty: Penalty
    ridge: float  # added to l2, as a share of each column's curvature


def block_width(work: float, n_rows: int) -> int:
    """Factoring costs rows × columns², and orthonormalising a few times columns³."""
    return max(int(min(np.sqrt(work / n_rows), np.cbrt(work / 8))), LEAST_BLOCK)


class NewtonSystem:
    """XᵀsVX + l2, on the `columns` that have a moving coefficient."""

    def __init__(self, design: Design, curvature: Curvature, moving: Array, work: float) -> None:
        loss, residuals, weights, penalty, ridge = self.curvature = curvature
        self.design, self.variances = design, weights * loss.variances(residuals)
        self.columns = columns = np.flatnonzero(moving.any(axis=1))
        self.matrix = design.matrix if len(columns) == len(moving) else design.matrix[:, columns]
        curvatures = (design.squares.T @ self.variances)[columns]
        self.l2 = penalty.l2[columns] + ridge * curvatures.min(axis=1, keepdims=True)
        self.diagonal = diagonal = curvatures + self.l2
        self.moving = moving[columns] & (diagonal > np.finfo(float).tiny)
        self.inverse = np.where(self.moving, 1 / diagonal, 0)
        self.factors: list[tuple[Any, Array]] = []
        self.explained: list[tuple[int, Array, Array, Array]] = []

        total = diagonal.sum(axis=1)
        order = np.lexsort((-total, (penalty.l2 + penalty.l1**2)[columns, 0] / total))
        width, n_classes = block_width(work, residuals.size), moving.shape[1]
        self.is_all_block = self.moving.sum() <= width
        for k in range(n_classes):
            self._factor_class(order[self.moving[order, k]][:width], k)
        # The loss cannot see a shift that all classes share, so steps leave that out. A column's
        # slopes then sum to 0, and the classes absorb the rounding of that sum by their size.
        self.shiftable = self.moving.all(axis=1, keepdims=True) & (n_classes > 1)
        self.absorbed = np.where(self.shiftable, diagonal / total[:, None], 0)
        if n_classes > 1:
            held = self.shiftable & (np.arange(n_classes) == diagonal.argmax(axis=1)[:, None])
            places, classes = np.nonzero((self.moving & ~held)[order])
            self._factor_jointly(order[places[:width]], classes[:width])

    def solve(self, pull: Array) -> tuple[Array, bool]:
        """Return the step, and whether it is accurate."""
        step, remainder = np.zeros_like(pull), self._restrict(pull)
        direction, damped = self._precondition(remainder), remainder
        first = size = np.vdot(remainder, direction)
        for _ in range(CG_STEPS):
            if not size > CG_TOLERANCE * first:
                break
            product = self._hessian_product(direction) + DAMPING * damped
            length = size / np.vdot(direction, product)
            if not 0 < length < np.inf:
                break
            step, remainder = step + length * direction, remainder - length * product
            preconditioned = self._precondition(remainder)
            size, previous = np.vdot(remainder, preconditioned), size
            direction = preconditioned + size / previous * direction
            damped = remainder + size / previous * damped  # the preconditioner times `direction`
        return np.where(self.l2 > 0, self._unshifted(step), step), not size > CG_TOLERANCE * first

    def inherited(self, sizes: Array) -> Array:
        """A column that others explain has their slopes' rounding, as it has their slopes."""
        result = np.zeros_like(sizes)
        for k, block, dependent, combinations in self.explained:
            result[dependent, k] = sizes[block, k] @ np.abs(combinations)
        return result

    def _factor_class(self, block: Array, k: int) -> None:
        columns = self.columns[block]
        rows = np.sqrt(self.variances[:, [k]]) * self.design.columns(columns)
        independent, combinations = self._factor(rows, block, k)
        self.inverse[block, k] = 0
        self.moving[block[~independent], k] = False
        self.explained.append((k, columns, columns[~independent], combinations[:, ~independent]))

    def _factor_jointly(self, block: Array, classes: Array) -> None:
        loss, residuals, weights, *_ = self.curvature
        q, identity = loss.y - residuals, np.eye(residuals.shape[1])[:, classes]
        columns = self.design.columns(self.columns[block])
        own, others = columns * (1 - loss.y + residuals)[:, classes], -columns * q[:, classes]
        # V = Σₖ qₖ·(eₖ − q)(eₖ − q)ᵀ
        roots = (
            np.linalg.qr(np.sqrt(weights * q[:, [k]]) * np.where(is_own, own, others), mode="r")
            for k, is_own in enumerate(identity)
        )
        self._factor(np.vstack([np.asarray(root) for root in roots]), block, classes)

    def _factor(self, rows: Array, block: Array, classes: Any) -> tuple[Array, Array]:
        root = np.vstack([rows, np.diag(np.sqrt(self.l2[block, 0]))])
        noise = 2 * ROUNDING * np.sqrt(self.diagonal[block, classes])
        combinations, independent = orthonormalise(root, noise)
        self.factors.append(((block, classes), combinations[:, independent]))
        return independent, combinations

    def _unshifted(self, step: Array) -> Array:
        return step - self.shiftable * step.mean(axis=1, keepdims=True)

    def _restrict(self, slopes: Array) -> Array:
        return self.moving * (slopes - self.absorbed * slopes.sum(axis=1, keepdims=True))

    def _hessian_product(self, direction: Array) -> Array:
        loss, residuals, weights, *_ = self.curvature
        product = self.matrix.T @ (weights * loss.response(residuals, self.matrix @ direction))
        return self._restrict(product + self.l2 * self._unshifted(direction))

    def _precondition(self, remainder: Array) -> Array:
        result = self.inverse * remainder
        for places, factor in self.factors:
            result[places] += factor @ (remainder[places] @ factor)
        return result
