"""Fits a problem at one strength."""

from __future__ import annotations

from typing import Any

import numpy as np

from ogive._fitting.chunk_start import chunk_start
from ogive._fitting.compiled import (
    Start,
    blas_limit,
    checked,
    open_solver,
    read,
    start_arrays,
    strengths,
)
from ogive._fitting.descent import GradientDescent, run_descent
from ogive._fitting.history import Recorder, joint_history
from ogive._fitting.narrowing import Narrowing
from ogive._fitting.problem import Problem
from ogive._fitting.results import Solution
from ogive._fitting.row_space import RowSpace


def fit(
    problem: Problem,
    alpha: Any,
    l1_ratio: float,
    *,
    start: Start | None = None,
    solver: Any = "auto",
    keep_history: bool = False,
    verbose: int = 0,
) -> Solution:
    """Never warns: see `warn_unless_converged`.

    With several targets, `alpha` may have an entry for each, and every field of the result but
    the history has a leading axis over them.
    """
    options = {"solver": solver, "keep_history": keep_history, "verbose": verbose}
    if used := Narrowing.of(problem, start):
        problem, start = used.narrow(problem), used.narrow_start(start)
        return used.widen_solution(fit(problem, alpha, l1_ratio, start=start, **options))
    if problem.n_targets:
        return _fit_each_target(problem, alpha, l1_ratio, start, options)
    l1, l2 = strengths(alpha, l1_ratio)
    recorder = Recorder(keep_history, verbose)
    with blas_limit(problem):
        if isinstance(solver, GradientDescent):
            solution = run_descent(solver, problem, l1, l2, start, recorder)
        elif isinstance(solver, str) and solver == "auto":
            if start is None and problem.chunks is not None:
                start = chunk_start(problem, l1, l2)
            solution = _run_newton(problem, l1, l2, start, recorder)
        else:
            raise ValueError(f"solver must be 'auto' or a GradientDescent, not {solver!r}.")
    solution.history = recorder.history()
    return solution


def _fit_each_target(
    problem: Problem, alpha: Any, l1_ratio: float, start: Start | None, options: dict[str, Any]
) -> Solution:
    alphas = np.broadcast_to(alpha, problem.y.shape[1]).tolist()
    starts = (
        [None] * len(alphas) if start is None else zip(*start_arrays(problem, start), strict=True)
    )
    fits = [
        fit(problem.target(number), alphas[number], l1_ratio, start=own_start, **options)
        for number, own_start in enumerate(starts)
    ]
    names = "coef", "intercept", "objective", "gap", "n_iter", "converged", "status"
    fields: dict[str, Any] = {
        name: np.array([getattr(each, name) for each in fits]) for name in names
    }
    return Solution(**fields, history=joint_history([each.history for each in fits]))


def _run_newton(
    problem: Problem, l1: float, l2: float, start: Start | None, recorder: Recorder
) -> Solution:
    newton = open_solver(problem)
    space = RowSpace.suiting(problem, newton.data, l1, l2) if start is None else None
    if space is not None:
        smaller = _run_newton(space.problem, l1, l2, None, recorder)
        start = space.expand(smaller.coef), smaller.intercept
        recorder.coefs = [space.expand(coef) for coef in recorder.coefs]
        recorder.first = smaller.n_iter
        if not smaller.n_iter:
            recorder.coefs.clear()
        recorder.objectives.pop()  # the solver starts by evaluating the same point
    if start is not None:
        newton.start_from(*start_arrays(problem, start), space is not None)
    newton.limit_iterations(problem.max_iter - recorder.first)
    status = checked(problem, newton.run(l1, l2, recorder.objectives, recorder.watcher(problem)))
    n_iter = recorder.first + newton.n_iter
    return Solution(
        *read(problem, newton), newton.objective, newton.gap, n_iter, not status, status
    )
