"""Chooses how several least-squares targets share their work."""

import numpy as np

from ogive._data.access import Access
from ogive._fitting.compiled import new_solver, run
from ogive._fitting.deviations import Moments, MomentsListener
from ogive._fitting.narrowing import Narrowing
from ogive._fitting.normal_equations import Restated
from ogive._fitting.problem import Problem
from ogive._fitting.results import Solution
from ogive._fitting.row_space import RowSpace
from ogive._fitting.targets import SharedFit
from ogive._fitting.wide_targets import WideFit
from ogive._inputs.matrices import as_matrix, is_sparse
from ogive._inputs.validation import Floats

_SHARING_TARGETS = 8  # for each strength, on average, to repay a large factor
_SMALL_WORK = 5e6  # rows × columns × targets, below which a second thread costs more than it saves


def fit_together(
    problem: Problem, pairs: Floats, on_moments: MomentsListener | None
) -> tuple[Solution | None, bool]:
    """What shared work finds, if any pays, and whether the fits that it did not prove are close.

    `pairs` has each target's l1 and l2.
    """
    is_ridge = problem.lower is None and not pairs[:, 0].any()
    if is_ridge and problem.X.size * len(pairs) < _SMALL_WORK:
        problem = problem._replace(n_jobs=1)
    first, penalised = problem.target(0), bool(pairs.sum(axis=1).all())
    shares_factor = is_ridge and len(np.unique(pairs[:, 1])) <= 1 + len(pairs) // _SHARING_TARGETS
    restated, shared = Restated.suiting(first, len(pairs), penalised, shares_factor), None
    if restated is not None:
        if on_moments and problem.fit_intercept:
            means, variances = restated.moments
            on_moments(Moments(means, variances, restated.data.null_loss))
        shared = SharedFit(problem, restated, pairs).solution()
        if shared.converged.mean() > 0.5:
            return shared, False
    space = RowSpace.suiting(problem, *pairs.max(axis=0))
    if space and (wide := WideFit.suiting(problem, space, pairs)):
        if on_moments:
            on_moments(space.moments)
        return wide.solution(), True
    if shared is None and space is None and is_ridge and not pairs.any():
        return _without_dependent_columns(problem, pairs), False
    return shared, False


def _without_dependent_columns(problem: Problem, pairs: Floats) -> Solution | None:
    """One unpenalised fit finds them for all the targets. None if there are none."""
    first, X = problem.target(0), problem.X
    if len(pairs) < _SHARING_TARGETS or not (isinstance(X, np.ndarray) or is_sparse(X)):
        return None
    solver = new_solver(first)
    run(first, solver, 0.0, 0.0)
    null_space = solver.null_space
    if null_space is None or len(null_space.pinned) == problem.n_features:
        return None
    kept = np.setdiff1d(np.arange(problem.n_features), null_space.pinned)
    used = Narrowing(problem, kept, as_matrix(X[:, kept]))
    solution, _ = fit_together(used.narrow(problem), pairs, None)
    if solution is None or not solution.converged.any():
        return None
    solution, proved = used.widen_solution(solution), solution.converged
    scales = np.std(problem.y, axis=0)[proved]
    scales[scales == 0] = 1.0
    coef, intercept = solution.coef[proved] / scales[:, None], solution.intercept[proved] / scales
    null_space.shorten(coef, intercept, Access(solver.data).shift(), 1.0)
    solution.coef[proved], solution.intercept[proved] = coef * scales[:, None], intercept * scales
    return solution
