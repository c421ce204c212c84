"""Many least-squares targets on one X, which share its passes as matrix products."""

from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from ogive._fitting.compiled import open_solver
from ogive._fitting.normal_equations import Restated
from ogive._fitting.problem import Problem
from ogive._fitting.results import History, Solution, Status
from ogive._inputs.validation import Floats
from ogive._runtime.factorise import solve_rows
from ogive._runtime.threads import run_side_by_side
from ogive._solvers.batch import solve_range
from ogive._solvers.solver import Origin

_RIDGE_GROUP = 512  # targets in one task: fewer balance threads better, and slow the products
_LASSO_GROUP = 32
_SMALL_WORK = 5e6  # rows × columns × targets, below which a second thread costs more than it saves


class SharedFit:
    """The targets' fits on the normal equations. Those that did not converge must go back to X."""

    def __init__(self, problem: Problem, restated: Restated, pairs: Floats) -> None:
        """`pairs` has each target's l1 and l2."""
        n_targets, self.restated, self.pairs = len(pairs), restated, pairs
        self.Y = problem.y if problem.offset is None else problem.y - problem.offset
        self.coefs = np.zeros((n_targets, 1, problem.n_features))
        self.intercepts, self.null_losses = np.zeros((2, n_targets))
        self.reports = np.empty((n_targets, 4))
        is_ridge = problem.lower is None and not pairs[:, 0].any()
        self.is_ridge, self.factors = is_ridge, lru_cache(problem.n_threads)(restated.ridge_factor)
        if is_ridge:
            self.factors(float(pairs[:, 1].min()))
        # Targets of one strength stand together, since they share a factor.
        order = np.argsort(pairs[:, 1], kind="stable")
        size = _RIDGE_GROUP if is_ridge else _LASSO_GROUP
        n_groups = -(-n_targets // size)
        groups = np.array_split(order, n_groups + (n_groups % 2 if n_groups > 1 else 0))
        is_small = is_ridge and problem.X.size * n_targets < _SMALL_WORK
        self.n_threads = 1 if is_small else problem.n_threads
        self.shares_threads = len(groups) == 1
        run_side_by_side(lambda number, _: self._fit(groups[number]), len(groups), self.n_threads)

    def solution(self) -> Solution:
        """Solving the normal equations counts as one iteration."""
        statuses, objectives, gaps, _ = self.reports.T.copy()
        proved, n_iter = statuses == Status.CONVERGED, np.ones(len(statuses), int)
        history = History(np.array([self.null_losses[proved].sum(), objectives[proved].sum()]))
        reports = objectives, gaps, n_iter, proved, statuses.astype(int), history
        return Solution(self.coefs[:, 0], self.intercepts, *reports)

    def _fit(self, group: Any) -> None:
        restated, n_threads = self.restated, self.n_threads if self.shares_threads else 1
        data = restated.data
        if not self.shares_threads:
            data = open_solver(restated.problem._replace(n_jobs=1)).data
        is_run = group[-1] - group[0] == len(group) - 1 and (np.diff(group) > 0).all()
        targets = restated.targets(
            data, self.Y[:, slice(group[0], group[-1] + 1) if is_run else group]
        )
        pairs = self.pairs[group]
        starts = self._solve_ridge(targets.products, pairs[:, 1]) if self.is_ridge else None
        anchors = targets.anchors(starts, restated.gram)
        slot, zeros = anchors[0].copy(), np.zeros((len(group), 1))
        coefs, reports = np.zeros_like(self.coefs[: len(group)]), np.empty((len(group), 4))
        origin = Origin.GIVEN if starts is None else Origin.SOLUTION
        given = (None, None) if starts is None else (starts[:, None], zeros)
        solve_range(
            restated.solver(slot, n_threads),
            [(anchors.view(np.uint8), slot.view(np.uint8))],
            *(0, len(group), pairs, origin, given[0], given[1]),
            *(coefs, zeros.copy(), reports),
        )
        self.coefs[group], self.reports[group] = coefs, reports
        self.intercepts[group] = restated.intercepts(targets.means, coefs[:, 0])
        self.null_losses[group] = targets.null_losses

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
