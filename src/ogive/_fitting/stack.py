"""A start for fits to one dense X under L2 that differ in their weights or targets.

Their objectives are added up into one problem with an output for each, so that a pass over X is a
matrix product. Each fit then proves its own part of the solution, on its own problem.
"""

import numpy as np

from ogive._data.memory import InMemory
from ogive._fitting.compiled import blas_limit, new_solver
from ogive._fitting.problem import Problem
from ogive._fitting.results import Status
from ogive._inputs.matrices import wrap
from ogive._inputs.validation import Floats
from ogive._kernels.stacked import StackedLoss
from ogive._runtime.threads import new_team
from ogive._solvers.solver import Origin

# From here a stack beats separate fits. On sparse data it never does.
_FEWEST_FITS, _FEWEST_COLUMNS, _FEWEST_ROWS_PER_COLUMN = 5, 250, 2
_MOST_FITS = 32  # in one stack; more would make the products no faster
# Rows and columns times fits: a fixed number, or a share of X's entries. Each takes some memory.
_FREE_ENTRIES, _SHARE_OF_X = 1 << 22, 0.02
_MARGIN = 0.5  # of the tolerance, since the fits' objectives differ

type Starts = tuple[Floats, Floats]  # coefficients (n_fits, n_alphas, n_features), and intercepts


def stack_size(problem: Problem, l1: float, l2: float, n_fits: int) -> int:
    """How many of the fits to stack at a time; 0 if that would not pay, or can't be done."""
    X, (n, p) = problem.X, problem.X.shape
    extras = problem.lower, problem.offset, problem.chunks, problem.factors
    if l1 or not l2 or problem.standardize or problem.loss.per_class:
        return 0
    if any(each is not None for each in extras) or not isinstance(X, np.ndarray):
        return 0
    most = min(max(_FREE_ENTRIES, int(_SHARE_OF_X * X.size)) // (n + p), _MOST_FITS)
    if min(n_fits, most) < _FEWEST_FITS or p < _FEWEST_COLUMNS or n < _FEWEST_ROWS_PER_COLUMN * p:
        return 0
    n_stacks = -(-n_fits // most)
    return -(-n_fits // n_stacks)


def stacked_starts(
    problem: Problem,
    y: Floats,
    weights: Floats | None,
    alphas: Floats,
    start: tuple[Floats, Floats] | None = None,
) -> Starts | None:
    """The solutions at falling strengths, or None if some fit's input is invalid.

    `y` and `weights` have a row for each fit, or are shared. `alphas` is (n_fits, n_alphas), and
    its rows are multiples of each other. `start` has a row for each fit.
    """
    shape = problem.n_samples, len(alphas)
    y, weights = (
        np.array(np.broadcast_to(np.atleast_2d(each).T, shape), order="C")
        for each in (y, 1.0 if weights is None else weights)
    )
    with blas_limit(problem), np.errstate(all="ignore"):
        # Scaled so that one strength against the summed loss serves all the fits.
        strengths = alphas[:, 0] * (np.ones(len(y)) @ weights)
        scales = strengths.max() / strengths
        if not (weights.min() >= 0.0 and np.isfinite(scales).all()):
            return None
        weights *= np.where(np.isclose(scales, 1.0, rtol=1e-12, atol=0.0), 1.0, scales)
        baselines = np.zeros(len(alphas))
        if problem.loss.quadratic and problem.fit_intercept:  # a huge mean then costs no digits
            baselines = y[weights.argmax(axis=0), np.arange(len(alphas))]
            y -= baselines
        shared_alphas = strengths.max() / weights.sum() * (alphas[0] / alphas[0, 0])
        start = start and (start[0], start[1] - baselines)
        found = _solve(problem, y, weights, shared_alphas, start)
    return found and (found[0], found[1] + baselines[:, None])


def _solve(
    problem: Problem,
    y: Floats,
    weights: Floats,
    alphas: Floats,
    start: tuple[Floats, Floats] | None,
) -> Starts | None:
    n_fits, team = y.shape[1], new_team(problem.n_threads)
    loss = StackedLoss(problem.loss.compiled(y.ravel(), weights.ravel(), None), n_fits)
    data = InMemory(wrap(problem.X), loss, team, problem.fit_intercept, problem.seed)
    solver = new_solver(problem._replace(tol=_MARGIN * problem.tol / n_fits), data)
    coefs = np.empty((len(alphas), n_fits, problem.n_features))
    intercepts, origin = np.empty(coefs.shape[:2]), Origin.GIVEN
    for alpha, coef, intercept in zip(alphas.tolist(), coefs, intercepts, strict=True):
        if solver.run(0.0, alpha, coef, intercept, start, origin) >= Status.NOT_FINITE:
            return None
        start, origin = None, Origin.LAST
    return coefs.swapaxes(0, 1), intercepts.T
