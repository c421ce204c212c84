"""Fits a problem at several strengths, each starting from the one before."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ogive._fitting.compact import Compact, stored
from ogive._fitting.compiled import (
    Start,
    blas_limit,
    checked,
    open_solver,
    read,
    start_arrays,
    strengths,
)
from ogive._fitting.narrowing import Narrowing
from ogive._fitting.outliers import bulk_variances
from ogive._fitting.problem import Problem
from ogive._fitting.results import Path, Status
from ogive._fitting.row_space import RowSpace
from ogive._inputs.table import Table
from ogive._inputs.validation import Floats, as_floats


def fit_path(
    problem: Problem,
    alphas: Any,
    l1_ratio: float,
    *,
    start: Start | None = None,
    on_point: Callable[[], object] | None = None,
) -> Path:
    """Solves from the strongest down, and reports in the order given. Never warns.

    With several targets, the arrays have an axis over them after that over the strengths.
    """
    alphas = np.array(as_floats(alphas, "alphas"))
    if alphas.ndim != 1 or not len(alphas):
        raise ValueError(f"alphas must be a count or a list, but has shape {alphas.shape}.")
    if used := Narrowing.of(problem, start):
        problem, start = used.narrow(problem), used.narrow_start(start)
        return used.widen_path(fit_path(problem, alphas, l1_ratio, start=start, on_point=on_point))
    with blas_limit(problem):
        if not problem.n_targets:
            return _run_path(problem, alphas, l1_ratio, start, on_point)
        targets = map(problem.target, range(problem.n_targets))
        paths = [_run_path(target, alphas, l1_ratio, None, on_point) for target in targets]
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
    on_point: Callable[[], object] | None,
) -> Path:
    pairs = [strengths(alpha, l1_ratio) for alpha in alphas.tolist()]
    newton, reports = open_solver(problem), np.empty((4, len(alphas)))
    space = RowSpace.suiting(problem, newton.data, l1_ratio, 0.0) if len(alphas) > 1 else None
    points: list[Any] = [None] * len(alphas)
    if space is None:
        intercepts = np.empty((len(alphas), *problem.coef_shape[:-1]))
    else:
        smaller = _run_path(space.problem, alphas, l1_ratio, None, None)
        coefs, intercepts = space.expand(smaller.coefs), smaller.intercepts
    plain = problem.loss.quadratic or space or type(problem.X) is Table
    newton.expect_path(None if plain else bulk_variances(problem, newton.data))
    if start is not None:
        newton.start_from(*start_arrays(problem, start), False)
    for place in np.argsort(-alphas, kind="stable").tolist():
        if space is not None:
            newton.start_from(*start_arrays(problem, (coefs[place], intercepts[place])), True)
        status = checked(problem, newton.run(*pairs[place]))
        coef, intercepts[place] = read(problem, newton)
        points[place] = Compact.whole(coef).pruned()
        reports[:, place] = newton.objective, newton.gap, newton.n_iter, status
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
        needs_offset=problem.offset is not None,
    )
