"""Many least-squares targets on one X, which share its passes as matrix products."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

import numpy as np

from ogive._fitting.compiled import open_solver
from ogive._fitting.normal_equations import Restated, Targets, centred_targets
from ogive._fitting.problem import Problem
from ogive._fitting.results import History, Solution, Status
from ogive._inputs.validation import Floats
from ogive._runtime.factorise import solve_rows
from ogive._runtime.threads import run_side_by_side
from ogive._solvers.batch import solve_range
from ogive._solvers.solver import Origin, Solver

type SolverMaker = Callable[[Floats, int], Solver]  # from the anchor that it reads, and threads

_RIDGE_GROUP = 512  # targets in one task: fewer balance threads better, and slow the products
_LASSO_GROUP = 32
_GROUP_ENTRIES = 1 << 21  # of a task's coefficients, of which it holds a few copies
_HALVED_WORK = 1e9  # rows × columns × targets, from which one group is cut in two


class SharedFit:
    """The targets' fits on the normal equations. Those that did not converge must go back to X."""

    def __init__(self, problem: Problem, restated: Restated, pairs: Floats) -> None:
        """`pairs` has each target's l1 and l2."""
        n_targets, self.restated, self.pairs = len(pairs), restated, pairs
        self.Y = problem.y if problem.offset is None else problem.y - problem.offset
        self.coefs = np.zeros((n_targets, 1, problem.n_features))
        self.intercepts, self.null_losses = np.zeros((2, n_targets))
        self.reports = np.empty((n_targets, 4))
        self.is_ridge = is_ridge = problem.lower is None and not pairs[:, 0].any()
        # Targets of one strength stand together, since they share a factor.
        order = np.argsort(pairs[:, 1], kind="stable")
        size = _LASSO_GROUP
        if is_ridge:
            size = min(max(_GROUP_ENTRIES // problem.n_features, size), _RIDGE_GROUP)
        work = problem.X.size * n_targets
        n_groups = max(-(-n_targets // size), 2 if is_ridge and work > _HALVED_WORK else 1)
        groups = np.array_split(order, n_groups + (n_groups % 2 if n_groups > 1 else 0))
        self.groups = [group for group in groups if len(group)]
        self.n_threads = problem.n_threads
        self.threads_each = self.n_threads if len(self.groups) == 1 else 1
        self.factors = lru_cache(self.n_threads)(
            partial(restated.ridge_factor, n_threads=self.n_threads)
        )

    def solution(self) -> Solution:
        """Solving the normal equations counts as one iteration."""
        if self.is_ridge:
            self.factors(float(self.pairs[:, 1].min()))
        run_side_by_side(lambda number, _: self._fit(number), len(self.groups), self.n_threads)
        statuses, objectives, gaps, _ = self.reports.T.copy()
        proved, n_iter = statuses == Status.CONVERGED, np.ones(len(statuses), int)
        history = History(np.array([self.null_losses[proved].sum(), objectives[proved].sum()]))
        reports = objectives, gaps, n_iter, proved, statuses.astype(int), history
        return Solution(self.coefs[:, 0], self.intercepts, *reports)

    def _fit(self, number: int) -> None:
        group, restated = self.groups[number], self.restated
        is_run = group[-1] - group[0] == len(group) - 1 and (np.diff(group) > 0).all()
        Y = self.Y[:, slice(group[0], group[-1] + 1) if is_run else group]
        data = self._own(restated.data, restated.problem)
        targets = centred_targets(data, Y, restated.offsets, restated.problem.fit_intercept)
        l2 = self.pairs[group, 1]
        starts = self._solve_ridge(targets.products, l2) if self.is_ridge else None
        self.null_losses[group] = targets.null_losses
        self._finish(group, Y, targets, starts)

    def _own(self, data: Any, problem: Problem) -> Any:
        """Prepared data that no other thread uses."""
        return data if len(self.groups) == 1 else open_solver(problem._replace(n_jobs=1)).data

    def _finish(self, group: Any, Y: Floats, targets: Targets, starts: Floats | None) -> None:
        anchors = targets.anchors(starts, self.restated.gram)
        coefs = self._solve(group, self.restated.solver, anchors, starts)
        self.intercepts[group] = self.restated.intercepts(targets.means, coefs)

    def _solve(
        self, group: Any, solver_for: SolverMaker, anchors: Floats, starts: Floats | None
    ) -> Floats:
        slot, zeros = anchors[0].copy(), np.zeros((len(group), 1))
        coefs, reports = np.zeros((len(group), *self.coefs.shape[1:])), np.empty((len(group), 4))
        origin = Origin.GIVEN if starts is None else Origin.SOLUTION
        given = (None, None) if starts is None else (starts[:, None], zeros)
        solve_range(
            solver_for(slot, self.threads_each),
            [(anchors.view(np.uint8), slot.view(np.uint8))],
            *(0, len(group), self.pairs[group], origin, given[0], given[1]),
            *(coefs, zeros.copy(), reports),
        )
        self.coefs[group], self.reports[group] = coefs, reports
        return coefs[:, 0]

    def _solve_ridge(self, products: Floats, l2: Floats) -> Floats:
        """`l2` is sorted."""
        coefs, first = products.copy(), 0
        for strength, run in groupby(l2.tolist()):
            part, factor = coefs[first:][: len(list(run))], self.factors(strength)
            first += len(part)
            if factor is None:
                part[:] = 0.0
            else:
                solve_rows(factor, part)
        coefs[~np.isfinite(coefs)] = 0.0
        return coefs
