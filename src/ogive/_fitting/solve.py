"""Fits without an estimator, and so without scikit-learn."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive._fitting.advice import advice_for
from ogive._fitting.compiled import Start, start_arrays
from ogive._fitting.deviations import with_deviations
from ogive._fitting.fit import fit
from ogive._fitting.grid import alpha_grid
from ogive._fitting.path import fit_path
from ogive._fitting.problem import Problem, pose
from ogive._fitting.results import Path, Solution
from ogive._fitting.warnings import warn_unless_converged
from ogive._runtime.progress import progress


def start_point(coef_init: Any, intercept_init: Any) -> Start | None:
    if coef_init is None and intercept_init is not None:
        raise ValueError("intercept_init needs coef_init too.")
    return None if coef_init is None else (coef_init, intercept_init)


def without_references(problem: Problem, start: Start | None) -> Start | None:
    """The start, with 0 for the reference levels. The loss would not move them from elsewhere."""
    if start is None or not problem.references:
        return start
    start_arrays(problem, start)  # refuses a bad one
    coef = np.array(start[0], np.float64)
    coef[..., problem.references] = 0.0
    return coef, start[1]


def solve(
    X: Any,
    y: ArrayLike,
    *,
    loss: str = "logistic",
    alpha: float,
    l1_ratio: float = 0.0,
    coef_init: ArrayLike | None = None,
    intercept_init: ArrayLike | None = None,
    solver: Any = "auto",
    keep_history: bool = False,
    verbose: int = 0,
    **options: Any,
) -> Solution:
    """Minimise the weighted mean loss + alpha·Σ f·(l1_ratio·|w| + (1 − l1_ratio)/2·w²).

    Parameters
    ----------
    X : array, sparse matrix, frame or Dask collection of shape (n_samples, n_features)
    y : array of shape (n_samples,)
        Proportions in [0, 1] for "logistic", class codes 0, 1, … for "multinomial", and any
        numbers for "squared".
    loss : {"logistic", "multinomial", "squared"}
    alpha : float
        The penalty's strength, not a learning rate.
    l1_ratio : float
        0 is ridge, 1 is the lasso.
    coef_init, intercept_init : optional
        Where to start.
    solver : "auto" or GradientDescent
    keep_history : bool
        Keep each iteration's coefficients in ``history.coef``.
    verbose : int
        If not 0, print a line for each iteration.

    Other Parameters
    ----------------
    sample_weight : array of shape (n_samples,), optional
    offset : array of shape (n_samples,) or (n_samples, n_classes), optional
        Added to the scores.
    penalty_factor : array, or dict by column name, optional
        The factors f. 0 leaves a column unpenalised, and infinity leaves it out.
    bounds : (lower, upper), or dict of such pairs by column name, optional
    standardize : bool, default False
        Penalise the coefficients of standardised columns; report them in raw units.
    fit_intercept : bool, default True
    categorical_features : "from_dtype", or a list of names or positions
        Text, category and enum columns get a coefficient for each level, and so do those listed.
    missing : {"error", "indicator"}
        "indicator" makes a missing category a level, and gives a missing number its column's
        mean and an indicator.
    handle_unknown : {"warn", "ignore", "error"}
        For `Path.predict`: what to do about an unseen level, which scores 0.
    tol : float, default 1e-7
        The largest gap to accept, as a share of the objective. The gap need not go below the
        objective's rounding, so a near-perfect fit can converge with a larger share.
    max_iter : int, default 1000
    n_jobs : int, optional
        Threads. By default, the cores that the process may use, or OMP_NUM_THREADS.
    random_state : int, optional
        Seeds row sampling and sweep order. None is a fixed seed.

    Returns
    -------
    Solution
    """
    problem = pose(X, y, loss=loss, **options).at_strength(alpha)
    solution = fit(
        problem,
        alpha,
        l1_ratio,
        start=without_references(problem, start_point(coef_init, intercept_init)),
        solver=solver,
        keep_history=keep_history,
        verbose=verbose,
    )
    solution.feature_names, solution.encoding = problem.feature_names, problem.encoding
    if solution.converged is not True:
        warn_unless_converged(solution, problem.tol, advice=advice_for(problem, solver, solution))
    return solution


def solve_path(
    X: Any,
    y: ArrayLike,
    *,
    loss: str = "logistic",
    alphas: int | ArrayLike = 100,
    l1_ratio: float = 1.0,
    eps: float | None = None,
    coef_init: ArrayLike | None = None,
    intercept_init: ArrayLike | None = None,
    verbose: int = 0,
    **options: Any,
) -> Path:
    """`solve` at several strengths, each starting from the one before.

    Parameters
    ----------
    alphas : int or array
        The strengths, or how many to take from the data. With L1 that grid falls from the
        strength that zeroes every penalised coefficient; for pure L2 it spans the columns'
        curvature.
    eps : float, optional
        The grid's last strength over its first. With L1 it is 0.001, less if the columns' units
        are very unequal, or 0.01 for wide data.
    verbose : int
        If not 0, show a progress bar.

    The other parameters are those of `solve`, but for `solver` and `keep_history`. Here `l1_ratio`
    is 1 by default.

    Returns
    -------
    Path
    """
    problem = pose(X, y, loss=loss, **options)
    grid: Any = (
        alpha_grid(problem, int(alphas), l1_ratio, eps) if isinstance(alphas, Integral) else alphas
    )
    start = without_references(problem, start_point(coef_init, intercept_init))
    with progress(np.size(grid), verbose, "path") as advance:
        path = fit_path(problem, grid, l1_ratio, start=start, on_point=advance)
    finish_table_path(path, problem)
    warn_unless_converged(path, problem.tol, advice=advice_for(problem, "auto", path))
    return with_deviations(path, problem)


def finish_table_path(path: Path, problem: Problem) -> None:
    """Spell the names out, and fit a strength of 0 again, against the reference levels."""
    if problem.encoding is None or problem.encoding.is_plain:
        return
    path.feature_names, zeros = path.coef_names, path.alphas == 0
    if zeros.any() and (unpenalised := problem.at_strength(0.0)) is not problem:
        point, path.encoding = fit_path(unpenalised, [0.0], path.l1_ratio), unpenalised.encoding
        for name in "coefs", "intercepts", "objectives", "gaps", "converged", "n_iter", "statuses":
            getattr(path, name)[zeros] = getattr(point, name)
