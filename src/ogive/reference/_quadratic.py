"""One proximal Newton step, solved exactly by an active-set method.

From a point w, it finds the v in the box that minimises

    gradient·(v − w) + ½·|root·(v − w)|² + Σⱼ l1ⱼ·|vⱼ| + l2ⱼ/2·vⱼ²

Between its corners (its bounds, and zero under L1) a coefficient's penalty is smooth. So hold
those that sit on a corner, solve a linear system for the rest, and stop at the first corner on
the way. When none is met, release the held coefficient that most wants to move.
"""

from dataclasses import dataclass

import numpy as np

from ogive.reference._kernels import Array

RANK_CUTOFF = 1e-11  # singular values below this share of the largest are rounding noise
TIE = 1e-12  # a pull that beats the L1 penalty by less than this share leaves a zero alone
NEGLIGIBLE = 1e-8  # entries of a unit null vector below this are rounding noise
MOVES_PER_COEFFICIENT = 20  # far more than needed: it only ends a cycle caused by rounding


@dataclass(frozen=True)
class Penalty:
    """The strengths and the bounds of each coefficient."""

    l1: Array
    l2: Array
    lower: Array
    upper: Array

    def __call__(self, w: Array) -> float:
        return float(np.sum(self.l1 * np.abs(w) + self.l2 / 2 * w * w))


def minimise_quadratic(w: Array, gradient: Array, root: Array, penalty: Penalty) -> Array:
    """Return the minimiser; coefficients on a corner are exactly on it."""
    l1, l2, lower, upper = penalty.l1, penalty.l2, penalty.lower, penalty.upper
    norms = np.sqrt(np.sum(root**2, axis=0) + l2)
    norms[norms == 0] = 1
    v, side = w.copy(), np.sign(w)
    free = (lower < v) & (v < upper) & ((v != 0) | (l1 == 0))
    released = None

    def smooth_slope() -> Array:
        return gradient + root.T @ (root @ (v - w)) + l2 * v

    for _ in range(MOVES_PER_COEFFICIENT * len(w)):
        if free.any():
            system = np.vstack([root[:, free], np.diag(np.sqrt(l2[free]))]) / norms[free]
            slopes = (smooth_slope() / norms)[free], (l1 * side / norms)[free]
            move = np.zeros_like(v)
            move[free], full_length = _direction(system, *slopes)
            move /= norms
            corner, distance = _next_corners(v, move, side, penalty)
            first = distance.argmin()
            if first == released and distance[first] == 0:
                return v  # its pull was rounding noise, and every other pull is weaker
            v = np.clip(v + min(distance[first], full_length) * move, lower, upper)
            if distance[first] <= full_length:
                v[first], free[first], released = corner[first], False, None
                continue

        slope = smooth_slope()
        pull_up = np.where(v < upper, -slope - np.where(v < 0, -l1, l1), 0)
        pull_down = np.where(v > lower, slope - np.where(v > 0, -l1, l1), 0)
        pull = np.where(free, 0, np.maximum(pull_up, pull_down) - TIE * l1) / norms
        released = pull.argmax()
        if pull[released] <= 0:
            break
        free[released] = True
        side[released] = np.sign(v[released]) or -np.sign(slope[released])
    return v


def _direction(system: Array, smooth_slope: Array, l1_slope: Array) -> tuple[Array, float]:
    """Return the way to the minimum for the free coefficients, and how far along it that is."""
    _, singular, axes = np.linalg.svd(system, full_matrices=False)
    curved = singular > RANK_CUTOFF * singular[0]

    # Dependent columns leave flat directions. If L1 falls along one, follow it to a corner.
    slide = -axes[~curved].T @ (axes[~curved] @ l1_slope)
    slide[np.abs(slide) < NEGLIGIBLE * np.linalg.norm(slide)] = 0
    if -l1_slope @ slide > NEGLIGIBLE * (np.abs(l1_slope) @ np.abs(slide)):
        return slide, np.inf

    along_axes = axes[curved] @ (smooth_slope + l1_slope) / singular[curved] ** 2
    return -axes[curved].T @ along_axes, 1.0


def _next_corners(v: Array, move: Array, side: Array, penalty: Penalty) -> tuple[Array, Array]:
    """Return the corner that each coefficient heads for, and its distance in units of `move`."""
    towards_zero = (penalty.l1 > 0) & (side * move < 0)
    bound = np.where(move > 0, penalty.upper, penalty.lower)
    corner = np.where(towards_zero, np.clip(0, penalty.lower, penalty.upper), bound)
    distance = np.divide(corner - v, move, out=np.full_like(v, np.inf), where=move != 0)
    return corner, np.maximum(distance, 0)
