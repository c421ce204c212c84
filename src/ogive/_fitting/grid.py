"""A grid of penalty strengths that suits the data."""

from typing import Any

import numpy as np

from ogive._fitting.compiled import blas_limit, open_solver, refuse, run
from ogive._fitting.narrowing import Narrowing
from ogive._fitting.problem import Problem
from ogive._fitting.results import Status
from ogive._inputs.validation import Floats, as_count, as_real

_JUST_ABOVE = 1.0 + 1e-10  # so that rounding lets no coefficient in at the first strength
_ENDLESS_FACTOR = 1e12  # times the leading column's: 1 / a coefficient that is only rounding


def alpha_grid(problem: Problem, count: int, l1_ratio: float, eps: float | None = None) -> Floats:
    """`count` log-spaced strengths, the last `eps` times the first."""
    with blas_limit(problem):
        return _alpha_grid(problem, count, as_real(l1_ratio, "l1_ratio", 1.0), eps)


def _alpha_grid(problem: Problem, count: int, l1_ratio: float, eps: float | None) -> Floats:
    count = as_count(count, "alphas", 1)
    if eps is not None and as_real(eps, "eps", 1.0) == 0:
        raise ValueError("eps must be above 0.")
    width = problem.n_features  # the grid is the same however X is stored
    if used := Narrowing.of(problem):
        problem = used.narrow(problem)
    factors = np.ones(problem.n_features) if problem.factors is None else problem.factors
    # Whole weights count as copies of their rows.
    if problem.chunks is not None:
        n_weighted = problem.chunks.survey.n_weighted
    elif problem.weights is not None:
        n_weighted = int(np.count_nonzero(problem.weights))
    else:
        n_weighted = problem.n_samples
    n_rows = max(float(n_weighted), problem.total_weight)
    if l1_ratio > 0:
        top, leader = _zeroing_strength(problem, factors)
        top *= _JUST_ABOVE / l1_ratio
        span = 1e-3 if n_rows > width else 1e-2
        if eps is None and top and n_rows > width and not problem.standardize:
            span *= _reach_for_units(problem, factors, leader)
    else:
        top, span = _ridge_range(problem, factors, n_rows)
    return (top or 1.0) * np.geomspace(1.0, eps or span, count)


def _zeroing_strength(problem: Problem, factors: Floats) -> tuple[float, int]:
    """The largest slope of a penalised zero once the free columns are fitted, and its column."""
    lower = np.full(len(factors), -np.inf) if problem.lower is None else problem.lower
    upper = np.full(len(factors), np.inf) if problem.upper is None else problem.upper
    penalised, rest = factors > 0, np.clip(0.0, lower, upper)
    pinned = np.where(penalised, rest, lower), np.where(penalised, rest, upper)
    free_fit = problem._replace(lower=pinned[0], upper=pinned[1], standardize=False)
    solver = open_solver(free_fit._replace(tol=1e-12, max_iter=100))
    run(problem, solver, 1e-100, 0.0)
    slopes = solver.loss_gradient().reshape(-1, problem.n_outputs)[: problem.n_features]
    if not np.isfinite(slopes).all():
        refuse(problem, Status.NOT_FINITE)
    urges = np.maximum(slopes.max(axis=1) * (lower < rest), -slopes.min(axis=1) * (upper > rest))
    if problem.standardize:
        variances = solver.column_variances()
        factors = factors * np.sqrt(np.where(variances > 0, variances, 1.0))
    urges = np.divide(urges, factors, out=np.zeros(len(factors)), where=penalised)
    return max(float(urges.max()), 0.0), int(urges.argmax())


def _reach_for_units(problem: Problem, factors: Floats, leader: int) -> float:
    """How much further to go, so that columns in far smaller units than the first can enter."""
    deviations = np.sqrt(open_solver(problem).column_variances())
    usable = _in_reach(problem, factors, deviations)
    if not usable[leader]:
        return 1.0
    small = _lower_quartile(deviations[usable] / factors[usable])
    return min(10.0 * small * factors[leader] / deviations[leader], 1.0)


def _in_reach(problem: Problem, factors: Floats, deviations: Floats) -> Any:
    """The penalised columns that a grid must serve: all but those that can never matter."""
    usable = (deviations > 0) & (factors > 0)
    if problem.lower is not None:
        usable &= problem.lower != problem.upper
    if problem.factors is None or not usable.any():
        return usable
    # A huge factor is only endless if the column's units do not make up for it.
    sizes = np.where(usable, 1.0 if problem.standardize else deviations, 0.0)
    scales = sizes / np.where(usable, factors, 1.0)
    leader = scales.argmax()
    endless = factors / _ENDLESS_FACTOR > factors[leader]
    return usable & ~(endless & (scales < scales[leader] / np.sqrt(_ENDLESS_FACTOR)))


def _lower_quartile(values: Floats) -> float:
    return float(np.quantile(values, 0.25, method="lower"))


def _ridge_range(problem: Problem, factors: Floats, n_rows: float) -> tuple[float, float]:
    """From above the Hessian's trace, which shrinks every direction to almost nothing, to below
    what a typical column needs even when the signal is very strong."""
    variances = open_solver(problem).column_variances()
    if not np.isfinite(variances).all():
        refuse(problem, Status.NOT_FINITE)
    usable = _in_reach(problem, factors, np.sqrt(variances))
    if not usable.any():
        return 1.0, 1e-3
    scales = (1.0 if problem.standardize else variances[usable]) / factors[usable]
    typical = min(np.exp(np.log(scales).mean()), 10.0 * _lower_quartile(scales))
    typical *= len(scales) / n_rows
    squared = problem.loss.quadratic
    top = (100.0 if squared else 10.0) * scales.sum()
    return float(top), float((1e-5 if squared else 2e-4) * typical / top)
