"""Runs the compiled Newton solver on a problem, at one strength or along a path."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive._outliers import bulk_variances
from ogive._results import History, Path, Solution, Status
from ogive._row_space import RowSpace
from ogive._validation import Floats, as_floats, as_real

if TYPE_CHECKING:
    from ogive._problem import Problem
    from ogive._solvers.solver import Solver

Start = tuple[Any, Any]  # coefficients and intercept


def strengths(alpha: float, l1_ratio: float) -> tuple[float, float]:
    """(l1, l2)"""
    alpha, l1_ratio = as_real(alpha, "alpha"), as_real(l1_ratio, "l1_ratio", 1.0)
    return alpha * l1_ratio, alpha * (1.0 - l1_ratio)


class Recorder:
    """Keeps a fit's history, and prints it if `verbose`."""

    def __init__(self, keep_coefs: bool, verbose: int) -> None:
        self.keep_coefs, self.verbose = keep_coefs, verbose
        self.objectives: list[float] = []
        self.coefs: list[Floats] = []
        self.first = 0  # the iteration from which the running solver counts

    def watcher(self, problem: Problem) -> Callable[[Any, int, float], None] | None:
        """What a solver calls at each iterate, if anything."""

        def watch(model: Any, iteration: int, objective: float) -> None:
            if self.first and not iteration:
                return
            if self.keep_coefs:
                self.coefs.append(problem.read(model)[0])
            if self.verbose:
                print(f"iteration {self.first + iteration:4d}   objective {objective:.12g}")

        return watch if self.keep_coefs or self.verbose else None

    def history(self) -> History:
        return History(np.array(self.objectives), np.array(self.coefs) if self.keep_coefs else None)


class Siblings:
    """The work that least-squares problems share if they differ only in y and offset."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.solver: Solver | None = None
        self.space: RowSpace | None = None

    def row_space(self, problem: Problem, l1: float, l2: float) -> RowSpace | None:
        if self.space is None:
            self.space = RowSpace.suiting(problem, l1, l2, self.count)
            if self.space is not None:
                self.space.problem.siblings = Siblings(self.count)
        else:
            smaller = self.space.problem
            self.space.problem = smaller.replace(y=problem.y, offset=problem.offset)
            self.space.problem.siblings = smaller.siblings
        return self.space

    def pass_on(self, solver: Solver) -> None:
        solver.expect_targets(self.count, self.solver)
        self.solver = solver


def run_newton(
    problem: Problem, l1: float, l2: float, start: Start | None, recorder: Recorder
) -> Solution:
    find_space = RowSpace.suiting if problem.siblings is None else problem.siblings.row_space
    space = find_space(problem, l1, l2) if start is None else None
    if space is not None:
        smaller = run_newton(space.problem, l1, l2, None, recorder)
        start = space.expand(smaller.coef), smaller.intercept
        recorder.coefs = [space.expand(coef) for coef in recorder.coefs]
        recorder.first = smaller.n_iter
        if not smaller.n_iter:
            recorder.coefs.clear()
        recorder.objectives.pop()  # the solver starts by evaluating the same point
    newton = problem.take_solver()
    if problem.siblings is not None:
        problem.siblings.pass_on(newton)
    if start is not None:
        newton.start_from(*problem.start_arrays(start), space is not None)
    newton.limit_iterations(problem.max_iter - recorder.first)
    status = problem.check(newton.run(l1, l2, recorder.objectives, recorder.watcher(problem)))
    n_iter = recorder.first + newton.n_iter
    return Solution(*problem.read(newton), newton.objective, newton.gap, n_iter, not status, status)


def run_path(
    problem: Problem,
    given_alphas: Any,
    l1_ratio: float,
    start: Start | None,
    on_point: Callable[[], object] | None,
) -> Path:
    alphas = np.array(as_floats(given_alphas, "alphas"))
    if alphas.ndim != 1 or not len(alphas):
        raise ValueError(f"alphas must be a count or a list, but has shape {alphas.shape}.")
    pairs = [strengths(alpha, l1_ratio) for alpha in alphas.tolist()]
    space = RowSpace.suiting(problem, l1_ratio, 0.0) if len(alphas) > 1 else None
    if space is None:
        coefs = np.empty((len(alphas), *problem.coef_shape))
        intercepts = np.empty(coefs.shape[:-1])
    else:
        smaller = run_path(space.problem, alphas, l1_ratio, None, None)
        coefs, intercepts = space.expand(smaller.coefs), smaller.intercepts
    newton, reports = problem.take_solver(), np.empty((4, len(alphas)))
    newton.expect_path(None if problem.loss == "squared" or space else bulk_variances(problem))
    if start is not None:
        newton.start_from(*problem.start_arrays(start), False)
    for place in np.argsort(-alphas, kind="stable").tolist():
        if space is not None:
            newton.start_from(*problem.start_arrays((coefs[place], intercepts[place])), True)
        status = problem.check(newton.run(*pairs[place]))
        coefs[place], intercepts[place] = problem.read(newton)
        reports[:, place] = newton.objective, newton.gap, newton.n_iter, status
        if on_point is not None:
            on_point()
    n_iter, statuses = reports[2:].astype(np.int64)
    return Path(
        alphas=alphas,
        coefs=coefs,
        intercepts=intercepts,
        objectives=reports[0],
        gaps=reports[1],
        converged=statuses == Status.CONVERGED,
        n_iter=n_iter,
        statuses=statuses,
        loss=problem.loss,
        l1_ratio=float(l1_ratio),
        feature_names=problem.feature_names,
        needs_offset=problem.offset is not None,
    )
