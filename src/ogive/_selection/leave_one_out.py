"""Leave-one-out cross-validation for ridge regression."""

from __future__ import annotations

import numpy as np

from ogive._fitting.path import fit_path
from ogive._fitting.results import Path, Solution
from ogive._inputs.matrices import raise_not_finite
from ogive._inputs.table import Table
from ogive._inputs.validation import LARGEST_VALUE
from ogive._runtime.threads import single_threaded_blas, thread_count
from ogive._selection.dataset import Dataset
from ogive._selection.folds import first_unconverged, progress
from ogive._selection.pool import run_in_order
from ogive._selection.ridge_design import Design
from ogive._selection.ridge_residuals import Residuals, tall_residuals, wide_residuals

_LARGEST_SIDE = 25_000  # the closed form holds a few square matrices: 5 GB each at this size
_MOST_REFITS = 10_000  # one fit for each row is hopeless well before memory runs out


class LeftOut:
    """Running sums of the weighted squared errors sᵢ·eᵢ², for each strength.

    Their columns are the mean over the targets, and then each target.
    """

    def __init__(self, data: Dataset, n_alphas: int, keep_residuals: bool) -> None:
        self.n_rows, self.n_weighted = len(data.y), int(np.count_nonzero(data.weights()))
        self.sums, self.squares = np.zeros((2, n_alphas, 1 + data.n_targets))
        shape = self.n_rows, n_alphas, data.n_targets
        self.residuals = np.zeros(shape) if keep_residuals else None  # √sᵢ·eᵢ
        self.unconverged: Path | Solution | None = None

    def add(self, rows: np.ndarray | list[int], residuals: np.ndarray) -> None:
        """Count these rows' weighted residuals, which are overwritten."""
        if self.residuals is not None:
            self.residuals[rows] = residuals
        errors = np.square(residuals, out=residuals)
        if errors.shape[2] > 1:  # one target is its own mean, and is broadcast
            errors = np.concatenate([errors.mean(axis=2, keepdims=True), errors], axis=2)
        self.sums += np.einsum("iat->at", errors)
        self.squares += np.einsum("iat,iat->at", errors, errors)

    def mean(self) -> np.ndarray:
        """Over all the rows, and not divided by the total weight, as in scikit-learn."""
        return self.sums / self.n_rows

    def standard_error(self) -> np.ndarray:
        """Of `mean`."""
        scatter = np.maximum(self.squares - self.sums**2 / self.n_weighted, 0.0)
        return np.sqrt(scatter * self.n_weighted / (self.n_weighted - 1)) / self.n_rows


def leave_one_out(
    data: Dataset, alphas: np.ndarray, *, keep_residuals: bool, verbose: int
) -> LeftOut:
    """Leave out each row in turn, with all of its weight. `alphas` are in Ridge's units."""
    problem, rows = data.problem, np.flatnonzero(data.weights())
    # Bounds, and scaling by each fold's own deviations, are not linear in the data.
    has_closed_form = problem.lower is None and not problem.standardize
    _check_size(len(rows), problem.n_features, has_closed_form)
    left_out = LeftOut(data, len(alphas), keep_residuals)
    with single_threaded_blas():
        to_refit = _use_closed_form(data, alphas, left_out) if has_closed_form else rows.tolist()
        if to_refit:
            _refit(data, alphas, to_refit, left_out, verbose)
    return left_out


def _check_size(n_rows: int, n_features: int, has_closed_form: bool) -> None:
    if n_rows < 2:
        raise ValueError("Leave-one-out needs two rows with a weight, but there is only 1 sample.")
    if not has_closed_form and n_rows > _MOST_REFITS:
        raise ValueError(
            "With standardize=True or bounds, leave-one-out has no closed form and fits once for "
            f"each row. {n_rows:,} rows are past its limit of {_MOST_REFITS:,}: pass cv=5."
        )
    if min(n_rows, n_features) > _LARGEST_SIDE:
        raise ValueError(
            f"Leave-one-out needs at most {_LARGEST_SIDE:,} rows or at most as many columns, but X "
            f"has {n_rows:,} and {n_features:,}: pass cv=5."
        )


def _use_closed_form(data: Dataset, alphas: np.ndarray, left_out: LeftOut) -> list[int]:
    """Add the rows for which it is accurate, and return the others."""
    problem, weights, targets = data.problem, data.weights(), _targets(data)
    X = problem.X.tocsr() if type(problem.X) is Table else problem.X
    rows = np.arange(len(weights))
    is_tall = problem.n_features < left_out.n_weighted
    if not is_tall and not weights.all():
        rows = np.flatnonzero(weights)
        X, weights, targets = X[rows], weights[rows], targets[rows]
    design = Design(X, weights, problem.fit_intercept, thread_count(problem.n_jobs))
    if not (np.abs(design.means) <= LARGEST_VALUE).all():
        raise_not_finite(problem.X, problem.feature_names)
    if problem.fit_intercept:
        targets = targets - weights @ targets / weights.sum()
    factors = np.ones(problem.n_features) if problem.factors is None else problem.factors
    doubtful: list[int] = []

    def collect(block: slice, found: Residuals) -> None:
        residuals, unsure = found
        residuals[unsure] = 0.0
        left_out.add(rows[block], residuals)
        doubtful.extend(rows[block][unsure].tolist())

    find_residuals = tall_residuals if is_tall else wide_residuals
    find_residuals(design, targets * design.roots[:, None], factors, alphas, collect)
    return doubtful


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
        left_out.add([row], np.sqrt(weights[row]) * (targets[row] - predictions))
        left_out.unconverged = left_out.unconverged or first_unconverged([path])

    with progress(len(rows) * len(alphas) * data.n_targets, verbose) as on_point:
        run_in_order(fit_without, rows, collect, thread_count(data.problem.n_jobs))


def _targets(data: Dataset) -> np.ndarray:
    y, offsets = data.y.reshape(len(data.y), -1), data.offsets()
    return y if offsets is None else y - offsets
