"""Fits a problem at several strengths, each starting from the one before."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ogive._fitting.absent import rank_last
from ogive._fitting.compact import Compact, stored
from ogive._fitting.compiled import (
    Start,
    blas_limit,
    new_solver,
    run,
    strengths,
)
from ogive._fitting.fit import fit
from ogive._fitting.narrowing import Narrowing
from ogive._fitting.normal_equations import Restated
from ogive._fitting.problem import Problem
from ogive._fitting.results import Path, Solution, Status
from ogive._fitting.row_space import RowSpace
from ogive._inputs.validation import Floats, as_floats
from ogive._solvers.solver import Origin

type Pairs = list[tuple[float, float]]  # of l1 and l2


def fit_path(
    problem: Problem,
    alphas: Any,
    l1_ratio: float,
    *,
    start: Start | None = None,
    guesses: Start | None = None,
    on_point: Callable[[], object] | None = None,
) -> Path:
    """Solves from the strongest down, and reports in the order given. Never warns.

    For a dense X, `guesses` may give the solutions from the strongest down, to be proved.
    With several targets, the arrays have an axis over them after that over the strengths.
    """
    alphas = np.array(as_floats(alphas, "alphas"))
    if alphas.ndim != 1 or not len(alphas):
        raise ValueError(f"alphas must be a count or a list, but has shape {alphas.shape}.")
    if used := Narrowing.of(problem, start):
        problem, start = used.narrow(problem), used.narrow_start(start)
        return used.widen_path(fit_path(problem, alphas, l1_ratio, start=start, on_point=on_point))
    with blas_limit(problem):
        is_ridge = l1_ratio == 0 and problem.lower is None and problem.chunks is None
        if not problem.n_targets or (is_ridge and problem.n_targets > len(alphas)):
            return _run_path(problem, alphas, l1_ratio, start, guesses, on_point)
        targets = map(problem.target, range(problem.n_targets))
        paths = [_run_path(target, alphas, l1_ratio, None, None, on_point) for target in targets]
    names = "intercepts", "objectives", "gaps", "converged", "n_iter", "statuses"
    fields: dict[str, Any] = {
        name: np.stack([getattr(path, name) for path in paths], axis=1) for name in names
    }
    coefs = Compact.stack([stored(path, "coefs") for path in paths], axis=1)
    return replace(paths[0], coefs=coefs, **fields)


def _run_path(
    problem: Problem,
    alphas: Floats,
    l1_ratio: float,
    start: Start | None,
    guesses: Start | None,
    on_point: Callable[[], object] | None,
) -> Path:
    pairs = [strengths(alpha, l1_ratio) for alpha in alphas.tolist()]
    order = np.argsort(-alphas, kind="stable").tolist()
    points: list[Any] = [None] * len(alphas)
    intercepts = np.empty((len(alphas), *problem.coef_shape[:-1]))
    per_target = (problem.n_targets,) if problem.n_targets else ()
    reports, separating_columns = np.empty((4, len(alphas), *per_target)), None
    pairs = [pairs[place] for place in order]
    solutions = _proved(problem, pairs, guesses) if guesses else _solutions(problem, pairs, start)
    for place, solution in zip(order, solutions, strict=True):
        coef, intercepts[place] = rank_last(problem, solution.coef, solution.intercept)
        points[place] = Compact.whole(coef).pruned()
        reports[:, place] = solution.objective, solution.gap, solution.n_iter, solution.status
        if separating_columns is None:
            separating_columns = solution.separating_columns
        for _ in range(problem.n_targets or 1):
            if on_point is not None:
                on_point()
    n_iter, statuses = reports[2:].astype(np.int64)
    return Path(
        alphas=alphas,
        coefs=Compact.stack(points),
        intercepts=intercepts,
        objectives=reports[0],
        gaps=reports[1],
        converged=statuses == Status.CONVERGED,
        n_iter=n_iter,
        statuses=statuses,
        loss=problem.loss.name,
        l1_ratio=float(l1_ratio),
        feature_names=problem.feature_names,
        encoding=problem.encoding,
        handle_unknown=problem.handle_unknown,
        separating_columns=separating_columns,
        needs_offset=problem.offset is not None,
    )


def _solutions(problem: Problem, pairs: Pairs, start: Start | None) -> Iterator[Solution]:
    """For falling strengths: by a smaller, equivalent problem if there is one, and else on X."""
    if problem.n_targets:  # of ridge, which share each strength's factor
        yield from (fit(problem, l2, 0.0) for _, l2 in pairs)
        return
    space = (
        RowSpace.suiting(problem, pairs[0][0], pairs[-1][1] / len(pairs))
        if len(pairs) > 1
        else None
    )
    if space is not None:
        coefs, intercepts = zip(
            *((each.coef, each.intercept) for each in _on_columns(space.problem, pairs, None)),
            strict=True,
        )
        yield from _proved(problem, pairs, space.expand(np.array(coefs), np.array(intercepts)))
    else:
        yield from _on_columns(problem, pairs, start)


def _proved(problem: Problem, pairs: Pairs, guesses: Start) -> Iterator[Solution]:
    solver = new_solver(problem)
    for pair, coef, intercept in zip(pairs, *guesses, strict=True):
        yield run(problem, solver, *pair, (coef, intercept), Origin.SOLUTION)


def _on_columns(problem: Problem, pairs: Pairs, start: Start | None) -> Iterator[Solution]:
    n_done = 0
    for solution in _by_normal_equations(problem, pairs, start):
        n_done, start = n_done + 1, (solution.coef, solution.intercept)
        yield solution
    if n_done < len(pairs):
        yield from _in_turn(problem, new_solver(problem), pairs[n_done:], start)


def _by_normal_equations(problem: Problem, pairs: Pairs, start: Start | None) -> Iterator[Solution]:
    """For as long as they keep enough digits."""
    restated = Restated.suiting(problem, len(pairs) // 2, penalised=any(pairs[-1]))
    if restated is None:
        return
    target = restated.own_target()
    solver = restated.solver(target.anchors()[0], problem.n_threads)
    for solution in _in_turn(problem, solver, pairs, start):
        if not solution.converged:
            return
        solution.intercept = restated.intercepts(target.means[0], solution.coef)
        yield solution


def _in_turn(
    problem: Problem, solver: Any, pairs: Pairs, start: Start | None
) -> Iterator[Solution]:
    solver.expect_path()
    yield run(problem, solver, *pairs[0], start)
    for pair in pairs[1:]:
        yield run(problem, solver, *pair, None, Origin.LAST)
