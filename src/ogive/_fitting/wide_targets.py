"""Many ridge targets on a wide X: solved in its row space, and proved on X by matrix products."""

from typing import Any

import numpy as np

from ogive._data.normal_equations import Anchored
from ogive._fitting.compiled import new_solver
from ogive._fitting.normal_equations import Restated, Targets, centred_targets, prepared
from ogive._fitting.problem import Problem
from ogive._fitting.results import Status
from ogive._fitting.row_space import RowSpace
from ogive._fitting.targets import SharedFit
from ogive._inputs.validation import Floats
from ogive._runtime.threads import new_team
from ogive._scoring import Scorer
from ogive._solvers.linalg.null_space import HUGE_SQUARE
from ogive._solvers.solver import Solver


class WideFit(SharedFit):
    """A target that gets no proof is left at its start."""

    @classmethod
    def suiting(cls, problem: Problem, space: RowSpace, pairs: Floats) -> WideFit | None:
        """None if a target has no penalty, and the smaller problem several solutions."""
        smaller, penalised = space.problem.target(0), bool(pairs[:, 1].all())
        restated = Restated(smaller, *prepared(smaller))
        if not penalised and problem.fit_intercept:
            restated.leave_out(space.constant_direction())
        return cls(problem, space, restated, pairs) if restated.is_clear(penalised) else None

    def __init__(
        self, problem: Problem, space: RowSpace, restated: Restated, pairs: Floats
    ) -> None:
        super().__init__(problem, restated, pairs)
        self.space, self.problem = space, problem.target(0)._replace(max_iter=0)
        self.data, access = prepared(self.problem)
        means, variances = space.moments.means, space.moments.variances
        self.offsets = access.column_moments()[0] * problem.fit_intercept
        self.moments = np.array([means, variances])
        self.sizes = variances + (means**2 if space.centres is None else 0.0)

    def _finish(self, group: Any, Y: Floats, targets: Targets, starts: Floats | None) -> None:
        assert starts is not None
        problem, zeros = self.problem, np.zeros(len(group))
        coefs, shifts = self.space.expand(starts, zeros, self.threads_each)
        scores = Scorer(coefs, zeros).scores(self.space.X, n_jobs=self.threads_each)
        data, residuals = self._own(self.data, problem), Y - scores.reshape(Y.shape)
        left = centred_targets(data, residuals, self.offsets, problem.fit_intercept)
        anchors = np.empty((len(group), 2 * problem.n_features + 2))
        anchors[:, : problem.n_features] = coefs
        np.negative(left.products, out=anchors[:, problem.n_features : -2])
        anchors[:, -2], anchors[:, -1] = left.null_losses, targets.null_losses
        self._solve(group, self._prover, anchors, coefs)
        self.intercepts[group] = left.means + shifts
        # Huge columns may swamp each other, which only a fit that sees their rows can tell.
        if np.count_nonzero(self.moments[1] > HUGE_SQUARE) > 1:
            self.reports[group, 0] = Status.STALLED

    def _prover(self, anchor: Floats, n_threads: int) -> Solver:
        data = Anchored(self.sizes, self.moments, anchor, self.data, new_team(n_threads))
        return new_solver(self.problem, data)
