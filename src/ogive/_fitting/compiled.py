"""Between a problem and the compiled layers: opening them, starting them, and reading them."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NoReturn

import numpy as np

from ogive._data.chunks.blocks import Setup, raise_not_finite_in
from ogive._data.chunks.source import open_chunks
from ogive._data.memory import InMemory
from ogive._fitting.problem import Problem, refuse_one_class
from ogive._fitting.results import Solution, Status
from ogive._inputs.matrices import raise_not_finite, wrap
from ogive._inputs.validation import Floats, as_floats, as_real
from ogive._runtime.threads import new_team, single_threaded_blas
from ogive._solvers.solver import Origin, Solver

type Start = tuple[Any, Any]  # coefficients and intercept

_ABSENT_CLASS_SCORE = -30.0  # below the mean intercept: a probability of about 1e-13
_STATUSES = list(Status)


def strengths(alpha: float, l1_ratio: float) -> tuple[float, float]:
    """(l1, l2)"""
    alpha, l1_ratio = as_real(alpha, "alpha"), as_real(l1_ratio, "l1_ratio", 1.0)
    return alpha * l1_ratio, alpha * (1.0 - l1_ratio)


def blas_limit(problem: Problem) -> AbstractContextManager[None]:
    return nullcontext() if problem.is_tiny else single_threaded_blas()


def open_data(problem: Problem) -> Any:
    """The compiled view of a problem with one target."""
    outputs = problem.n_outputs, problem.present
    if problem.chunks is not None:
        has_offset = problem.offset is not None
        setup = Setup(problem.loss, problem.fit_intercept, *outputs, has_offset, seed=problem.seed)
        return open_chunks(problem.chunks, setup)
    loss = problem.loss.compiled(problem.y, problem.weights, problem.offset, *outputs)
    team = new_team(problem.n_threads)
    return InMemory(wrap(problem.X), loss, team, problem.fit_intercept, problem.seed)


def new_solver(problem: Problem, data: Any = None) -> Solver:
    """By default on the problem's own data."""
    return Solver(
        open_data(problem) if data is None else data,
        problem.factors,
        problem.lower,
        problem.upper,
        problem.standardize,
        problem.tol,
        problem.max_iter,
    )


def open_solver(problem: Problem) -> Solver:
    """One whose data is prepared, for questions that need no fit."""
    solver = new_solver(problem)
    checked(problem, solver.restart())
    return solver


def run(
    problem: Problem,
    solver: Solver,
    l1: float,
    l2: float,
    start: Start | None = None,
    origin: int = Origin.GIVEN,
    *watchers: Any,
) -> Solution:
    """One compiled fit, from and to the user's shapes. `watchers` are `Solver.run`'s last two."""
    n_outputs = problem.n_outputs
    coef, intercept = np.empty((n_outputs, problem.n_features)), np.empty(n_outputs)
    start = start and start_arrays(problem, start)
    status = checked(problem, solver.run(l1, l2, coef, intercept, start, origin, *watchers))
    reports = solver.objective, solver.gap, solver.n_iter, not status, status
    solution = Solution(*in_users_shapes(problem, coef, intercept), *reports)
    if status == Status.SEPARATED:
        solution.separating_columns = solver.separating_columns()
    return solution


def checked(problem: Problem, code: int) -> Status:
    """The status of a fit that has a result. Otherwise, raise the cause."""
    if code >= Status.NOT_FINITE:
        refuse(problem, _STATUSES[code])
    return _STATUSES[code]


def refuse(problem: Problem, status: Status) -> NoReturn:
    if status != Status.NOT_FINITE:
        refuse_one_class(problem.weights)
    if problem.chunks is None:
        raise_not_finite(problem.X, problem.feature_names)
    raise_not_finite_in(problem.chunks.rows, problem.feature_names)


def start_arrays(problem: Problem, start: Start) -> tuple[Floats, Floats]:
    """A user's start, with a row for each output."""
    coef = as_floats(start[0], "coef_init")
    intercept = as_floats(0.0 if start[1] is None else start[1], "intercept_init").ravel()
    n_rows = problem.n_classes or problem.n_targets or 1
    if coef.shape not in (problem.coef_shape, (n_rows, problem.n_features)) or (
        len(intercept) not in (1, n_rows)
    ):
        raise ValueError(
            f"The start needs coefficients of shape {problem.coef_shape} and {n_rows} "
            f"intercept(s), not {coef.shape} and {len(intercept)}."
        )
    if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
        raise ValueError("The start contains NaN or infinity.")
    rows = slice(None) if problem.present is None else problem.present
    return coef.reshape(n_rows, -1)[rows], np.resize(intercept, n_rows)[rows]


def read(problem: Problem, model: Any) -> tuple[Floats, Any]:
    """The coefficients and intercept that a compiled solver holds, in the user's shapes."""
    n_outputs = problem.n_outputs
    coef, intercept = np.empty((n_outputs, problem.n_features)), np.empty(n_outputs)
    model.read_into(coef, intercept)
    return in_users_shapes(problem, coef, intercept)


def in_users_shapes(problem: Problem, coef: Floats, intercept: Floats) -> tuple[Floats, Any]:
    if not problem.loss.per_class:
        return coef[0], intercept.item()
    return with_absent_classes(problem.present, coef, intercept)


def with_absent_classes(present: Any, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
    """A class that was not fitted gets zero coefficients and a very low score."""
    if present is None:
        return coef, intercept
    all_coef = np.zeros((len(present), coef.shape[1]))
    all_intercepts = np.full(len(present), _ABSENT_CLASS_SCORE)
    all_coef[present], all_intercepts[present] = coef, intercept
    return all_coef, all_intercepts
