"""Fits a problem at one strength."""

from typing import Any

import numpy as np

from ogive._fitting.absent import rank_last
from ogive._fitting.chunk_start import chunk_start
from ogive._fitting.common_mean import common_mean_start
from ogive._fitting.compiled import (
    Start,
    blas_limit,
    new_solver,
    run,
    start_arrays,
    strengths,
)
from ogive._fitting.descent import GradientDescent, run_descent
from ogive._fitting.deviations import Moments, MomentsListener
from ogive._fitting.history import Recorder, joint_history
from ogive._fitting.narrowing import Narrowing
from ogive._fitting.problem import Problem
from ogive._fitting.results import Solution
from ogive._fitting.row_space import RowSpace
from ogive._fitting.together import fit_together
from ogive._solvers.solver import Origin

_PLAIN_OPTIONS = {"solver": "auto", "keep_history": False, "verbose": 0}


def fit(
    problem: Problem,
    alpha: Any,
    l1_ratio: float,
    *,
    start: Start | None = None,
    solver: Any = "auto",
    keep_history: bool = False,
    verbose: int = 0,
    on_moments: MomentsListener | None = None,
    origin: Origin = Origin.GIVEN,
) -> Solution:
    """Never warns: see `warn_unless_converged`.

    With several targets, `alpha` may have an entry for each, and every field of the result but
    the history has a leading axis over them. `on_moments` is called if the fit has data from which
    they come cheaply. `origin` says whether `start` should already be the solution.
    """
    options = {"solver": solver, "keep_history": keep_history, "verbose": verbose}
    if used := Narrowing.of(problem, start):
        problem, start = used.narrow(problem), used.narrow_start(start)
        listener = on_moments and (lambda moments: on_moments(moments._replace(narrowing=used)))
        narrow = fit(problem, alpha, l1_ratio, start=start, on_moments=listener, **options)
        return used.widen_solution(narrow)
    if problem.n_targets:
        return _fit_each_target(problem, alpha, l1_ratio, start, options, on_moments)
    l1, l2 = strengths(alpha, l1_ratio)
    recorder = Recorder(keep_history, verbose)
    with blas_limit(problem):
        if isinstance(solver, GradientDescent):
            solution = run_descent(solver, problem, l1, l2, start, recorder)
        elif isinstance(solver, str) and solver == "auto":
            if start is None and problem.chunks is not None:
                start = chunk_start(problem, l1, l2)
            solution = _run_newton(problem, l1, l2, start, origin, recorder, on_moments)
        else:
            raise ValueError(f"solver must be 'auto' or a GradientDescent, not {solver!r}.")
    solution.coef, solution.intercept = rank_last(problem, solution.coef, solution.intercept)
    solution.history = recorder.history()
    return solution


def _fit_each_target(
    problem: Problem,
    alpha: Any,
    l1_ratio: float,
    start: Start | None,
    options: dict[str, Any],
    on_moments: MomentsListener | None,
) -> Solution:
    """Together where that serves, and else one by one."""
    alphas = np.broadcast_to(alpha, problem.y.shape[1]).astype(float)
    strengths(alphas.min(), l1_ratio)
    pairs = np.outer(alphas, strengths(1.0, l1_ratio))
    starts = None if start is None else start_arrays(problem, start)
    shared, origin = None, Origin.GIVEN
    if problem.chunks is None and options == _PLAIN_OPTIONS:
        with blas_limit(problem):
            shared, is_start = fit_together(problem, pairs, on_moments)
        if shared is not None and is_start:
            starts, origin = (shared.coef, shared.intercept), Origin.SOLUTION
    solution = shared or _blank_solution(problem)
    histories = [] if shared is None else [shared.history]
    for number in np.flatnonzero(~solution.converged).tolist():
        own_start = None if starts is None else (starts[0][number], starts[1][number])
        target = problem.target(number)
        each = fit(target, alphas[number], l1_ratio, start=own_start, origin=origin, **options)
        solution.store(number, each)
        histories.append(each.history)
    solution.history = joint_history(histories)
    return solution


def _blank_solution(problem: Problem) -> Solution:
    count = problem.y.shape[1]
    intercepts, objectives, gaps = np.zeros((3, count))
    flags = np.zeros(count, int), np.zeros(count, bool), np.zeros(count, int)
    return Solution(np.zeros(problem.coef_shape), intercepts, objectives, gaps, *flags)


def _run_newton(
    problem: Problem,
    l1: float,
    l2: float,
    start: Start | None,
    origin: Origin,
    recorder: Recorder,
    on_moments: MomentsListener | None,
) -> Solution:
    space = RowSpace.suiting(problem, l1, l2) if start is None else None
    if space is not None:
        solver = new_solver(space.problem)
        if problem.loss.quadratic:  # else the row space would not have paid
            solver.expect_ill_conditioning()
        watchers = recorder.objectives, recorder.watcher(space.problem)
        smaller = run(space.problem, solver, l1, l2, None, Origin.GIVEN, *watchers)
        start, origin = space.expand(smaller.coef, smaller.intercept), Origin.SOLUTION
        recorder.first = smaller.n_iter
        recorder.coefs = [space.expand(coef, 0.0)[0] for coef in recorder.coefs if smaller.n_iter]
        recorder.objectives.pop()  # the solver starts by evaluating the same point
        problem = problem._replace(max_iter=problem.max_iter - smaller.n_iter)
    solver, watchers = new_solver(problem), (recorder.objectives, recorder.watcher(problem))
    if start is None and (start := common_mean_start(problem, l1, l2)):
        solver.expect_ill_conditioning()
    solution = run(problem, solver, l1, l2, start, origin, *watchers)
    if on_moments:
        on_moments(Moments.in_data(solver.data) if space is None else space.moments)
    solution.n_iter += recorder.first
    return solution
