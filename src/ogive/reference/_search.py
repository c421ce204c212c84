"""The search for a good dual point. A failure here loosens the bound, and cannot falsify it.

Points and slopes are (1 + p, K), the intercept first. A slope is z = Xᵀs(y − q): minus the
gradient of the loss.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ogive.reference._design import Design
from ogive.reference._dual_losses import Squared
from ogive.reference._inputs import ROUNDING
from ogive.reference._kernels import Array
from ogive.reference._losses import LEAST_CURVATURE
from ogive.reference._newton_system import Curvature, NewtonSystem
from ogive.reference._quadratic import Penalty

NEWTON_STEPS = 40  # more would tighten the bound only for points far from the optimum
CORRECTIONS = 12  # each gains several digits, or brings in the columns that the last one upset
HALVINGS = 30
SETTLED = 1e-13  # a gain below this share of the objective is not worth a step
FIRST_BLOCK_WORK, MOST_BLOCK_WORK = 2e8, 2e10  # rows × columns² in the preconditioner's QR factors


@dataclass
class Search:
    design: Design
    loss: Squared
    weights: Array  # (n, 1)
    offset: Array
    penalty: Penalty
    block_work: float = FIRST_BLOCK_WORK

    def scores(self, w: Array) -> Array:
        return self.design.matrix @ w + self.offset

    def evaluate(self, w: Array) -> tuple[float, Array]:
        """Return the objective and the residuals."""
        losses, residuals = self.loss.evaluate(self.scores(w))
        return float(np.sum(self.weights[:, 0] * losses)) + self.penalty(w), residuals

    def subgradients(self, w: Array) -> tuple[Array, Array]:
        """Return the least and the greatest slope at which each coefficient would stay put."""
        l1, l2 = self.penalty.l1, self.penalty.l2
        least = np.where(w > self.penalty.lower, l2 * w + np.where(w > 0, l1, -l1), -np.inf)
        return least, np.where(w < self.penalty.upper, l2 * w + np.where(w < 0, -l1, l1), np.inf)

    def descend(self, w: Array) -> Array:
        """Take projected Newton steps: the best dual point is the optimum's own residuals."""
        penalty = self.penalty
        for _ in range(NEWTON_STEPS):
            w = self._centre_classes(w)
            value, residuals = self.evaluate(w)
            slopes = self.design.matrix.T @ (self.weights * residuals)
            least, greatest = self.subgradients(w)
            pull = slopes - np.clip(slopes, least, greatest)
            on_corner = least < greatest
            moving = ~on_corner | (pull != 0)
            for _ in range(CORRECTIONS):
                step, _ = self._newton_step(residuals, pull, moving)
                backwards = on_corner & (step * pull < 0)
                if not backwards.any():
                    break
                moving &= ~backwards
            step[backwards] = 0
            if not np.vdot(pull, step) > SETTLED * value:
                break
            side = np.sign(np.where(w == 0, pull, w)) * (penalty.l1 > 0)
            lower = np.where(side > 0, np.maximum(penalty.lower, 0), penalty.lower)
            upper = np.where(side < 0, np.minimum(penalty.upper, 0), penalty.upper)
            room = np.where(step > 0, upper - w, lower - w)[step != 0] / step[step != 0]
            to_corner = min(room.min() * (1 + ROUNDING), 1.0)
            for length in sorted({to_corner, *0.5 ** np.arange(HALVINGS)}, reverse=True):
                trial = np.clip(w + length * step, lower, upper)
                if self.evaluate(trial)[0] < value + (length == to_corner < 1) * SETTLED * value:
                    w = trial
                    break
            else:
                break
        return w

    def dual_points(self, w: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Yield ever better residuals, with their slopes and the rounding in those.

        Each correction moves the means by V·X·d, for the Newton step d of the columns whose
        slopes must be exact. Moving the means, and not the coefficients, escapes the rounding
        of the scores.
        """
        value, residuals = self.evaluate(w)
        score_unit = np.sqrt(value)
        least, greatest = self.subgradients(w)
        on_corner, inherited = least < greatest, np.zeros_like(w)
        exact = ~on_corner
        for number in range(CORRECTIONS):
            # Rounding touches both the sum and the scores that the means come from.
            magnitudes = np.abs(residuals) + score_unit * self.loss.variances(residuals)
            slopes, sizes = self.design.sums(self.weights * residuals, self.weights * magnitudes)
            rounding = ROUNDING * (sizes + inherited)
            wanted = np.clip(slopes, least, greatest)
            yield residuals, np.clip(wanted, slopes - rounding, slopes + rounding), rounding
            pull = slopes - wanted
            exact |= pull != 0
            moving = exact.copy()
            if w.shape[1] > 1:  # the classes' slopes sum to 0, so one on a corner must give way
                full = np.flatnonzero(exact.all(axis=1) & on_corner.any(axis=1))
                moving[full, np.where(on_corner, np.abs(pull), np.inf)[full].argmin(axis=1)] = False
            # Nearly dependent columns need long steps, whose rounding a damped one then removes.
            ridge = ROUNDING if number % 3 == 2 else 0.0
            step, system = self._newton_step(residuals, pull, moving, ridge)
            inherited = system.inherited(sizes)
            response = self.loss.response(_hedged(residuals), self.design.matrix @ step)
            residuals = self.loss.moved(residuals, response)
            least, greatest = (side + self.penalty.l2 * step for side in (least, greatest))

    def _centre_classes(self, w: Array) -> Array:
        """A shift that all classes share changes only the penalty, so take the best one."""
        if w.shape[1] == 1:
            return w
        penalty, n_classes = self.penalty, w.shape[1]
        # The best shift is the median of the coefficients and of the K + 1 places where the
        # penalty's slope would vanish, were 0 to K of the coefficients above the shift.
        imbalance = penalty.l1 * np.linspace(-1, 1, n_classes + 1)
        away = np.where(imbalance == 0, 0, imbalance / penalty.l2)
        places = np.hstack([w, w.mean(axis=1, keepdims=True) + away])
        shift = np.sort(places, axis=1)[:, n_classes, None]
        most = (w - penalty.lower).min(axis=1, keepdims=True)
        shift = np.clip(shift, (w - penalty.upper).max(axis=1, keepdims=True), most)
        shift[penalty.l1 + penalty.l2 == 0] = 0
        shift[np.abs(shift) <= ROUNDING * np.abs(w).max(axis=1, keepdims=True)] = 0
        return np.clip(w - shift, penalty.lower, penalty.upper)

    def _newton_step(
        self, residuals: Array, pull: Array, moving: Array, ridge: float = 0.0
    ) -> tuple[Array, NewtonSystem]:
        """Solve (XᵀsVX + l2)·d = pull for the moving coefficients."""
        curvature = Curvature(self.loss, _hedged(residuals), self.weights, self.penalty, ridge)
        while True:
            system = NewtonSystem(self.design, curvature, moving, self.block_work)
            step = np.zeros_like(pull)
            step[system.columns], solved = system.solve(pull[system.columns])
            if solved or system.is_all_block or self.block_work >= MOST_BLOCK_WORK:
                return step, system
            self.block_work *= 10


def _hedged(residuals: Array) -> Array:
    """Means a little nearer to y, so that a row that is confidently wrong has curvature."""
    return (1 - LEAST_CURVATURE) * residuals
