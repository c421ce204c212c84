"""Leave-one-out cross-validation for ridge regression."""

from typing import Any

import numpy as np

from ogive._fitting.narrowing import Narrowing
from ogive._fitting.path import fit_path
from ogive._fitting.problem import Problem
from ogive._fitting.results import Path
from ogive._inputs.matrices import as_matrix
from ogive._inputs.table import Table
from ogive._runtime.progress import progress
from ogive._runtime.threads import single_threaded_blas, thread_count
from ogive._selection.dataset import Dataset
from ogive._selection.folds import first_unconverged
from ogive._selection.left_out import LeftOut
from ogive._selection.pool import run_in_order
from ogive._selection.ridge_design import Design
from ogive._selection.ridge_tall import tall_residuals
from ogive._selection.ridge_wide import wide_residuals

_LARGEST_SIDE = 25_000  # the closed form holds a few square matrices: 5 GB each at this size
_MOST_REFITS = 10_000  # one fit for each row is hopeless well before memory runs out


def leave_one_out(
    data: Dataset, alphas: np.ndarray, *, keep_residuals: bool, verbose: int
) -> LeftOut:
    """Leave out each row in turn, with all of its weight. `alphas` are in Ridge's units.

    The closed form standardises by the deviations of all the rows.
    """
    rows = np.flatnonzero(data.weights())
    used = _without_left_out(data.problem) or Narrowing.of(data.problem)
    problem = used.narrow(data.problem) if used else data.problem
    limits: Any = [problem.lower, problem.upper]  # which are not linear in the data
    has_closed_form = problem.lower is None or not np.isfinite(limits).any()
    _check_size(len(rows), problem.n_features, has_closed_form)
    left_out = LeftOut(data, len(alphas), keep_residuals)
    with single_threaded_blas():
        if has_closed_form:
            rows = _use_closed_form(problem, used, _targets(data), alphas, left_out)
        if len(rows):
            _refit(data, alphas, rows.tolist(), left_out, verbose)
    return left_out


def _without_left_out(problem: Problem) -> Narrowing | None:
    """Columns that are held at zero can be dropped, and their bounds with them."""
    if problem.lower is None or problem.chunks is not None:
        return None
    columns = np.flatnonzero((problem.lower != 0) | (problem.upper != 0))
    if not 0 < len(columns) < problem.n_features:
        return None
    X = problem.X.tocsr() if type(problem.X) is Table else problem.X
    return Narrowing(problem, columns, as_matrix(X[:, columns]))


def _check_size(n_rows: int, n_features: int, has_closed_form: bool) -> None:
    if n_rows < 2:
        raise ValueError("Leave-one-out needs two rows with a weight, but there is only 1 sample.")
    if not has_closed_form and n_rows > _MOST_REFITS:
        raise ValueError(
            "With bounds, leave-one-out has no closed form and fits once for "
            f"each row. {n_rows:,} rows are past its limit of {_MOST_REFITS:,}: pass cv=5."
        )
    if min(n_rows, n_features) > _LARGEST_SIDE:
        raise ValueError(
            f"Leave-one-out needs at most {_LARGEST_SIDE:,} rows or at most as many columns, but X "
            f"has {n_rows:,} and {n_features:,}: pass cv=5."
        )


def _use_closed_form(
    problem: Problem,
    used: Narrowing | None,
    targets: np.ndarray,
    alphas: np.ndarray,
    left_out: LeftOut,
) -> np.ndarray:
    """Add the rows for which it is accurate, and return the others."""
    design, centres = Design(problem), np.zeros(targets.shape[1])
    if problem.fit_intercept:
        centres = design.roots**2 @ targets / problem.total_weight
        targets = targets - centres
    if problem.n_features < left_out.n_weighted:
        return tall_residuals(design, targets, alphas, left_out)
    unsure, coefficients = wide_residuals(design, targets, alphas, left_out)

    def model_at(places: Any) -> tuple[np.ndarray, np.ndarray]:
        coef = coefficients(places)
        intercept = (centres - coef @ design.moments[0]) * problem.fit_intercept
        return used.widen(coef) if used else coef, intercept

    left_out.model_at = coefficients and model_at
    return unsure


def _refit(
    data: Dataset, alphas: np.ndarray, rows: list[int], left_out: LeftOut, verbose: int
) -> None:
    """Add these rows the plain way: by fitting without each."""
    weights, targets = data.weights(), _targets(data)

    def fit_without(row: int) -> Path:
        others = weights.copy()
        others[row] = 0.0
        fold = data.problem.replace(sample_weight=others, n_jobs=1)
        path = fit_path(fold, alphas / fold.total_weight, 0.0, on_point=on_point)
        if data.problem.encoding and fold.encoding:
            data.problem.encoding.restate(path.coefs, fold.encoding)
        return path

    def collect(row: int, path: Path) -> None:
        coefs = path.coefs.reshape(-1, data.problem.n_features)
        predictions = data.problem.X[row : row + 1] @ coefs.T + path.intercepts.ravel()
        predictions = predictions.reshape(1, len(alphas), -1)
        residuals = np.sqrt(weights[row]) * (targets[row] - predictions)
        left_out.totals += left_out.measure([row], slice(None), residuals)
        left_out.unconverged = left_out.unconverged or first_unconverged([path])

    with progress(len(rows) * len(alphas) * data.n_targets, verbose) as on_point:
        run_in_order(fit_without, rows, collect, thread_count(data.problem.n_jobs))


def _targets(data: Dataset) -> np.ndarray:
    y, offsets = data.y.reshape(len(data.y), -1), data.offsets()
    return y if offsets is None else y - offsets
