"""What the least-squares estimators share."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score

from ogive._data.chunks.vectors import as_rows
from ogive._estimators.base import Attributes, LinearModel
from ogive._estimators.labels import require_target
from ogive._estimators.record import record
from ogive._fitting.compiled import Start
from ogive._fitting.pairing import check_rows
from ogive._inputs.matrices import is_dask, refuse_dask
from ogive._selection.dataset import Dataset


class Regressor(RegressorMixin, LinearModel):
    """Each column of a 2-D y is a problem of its own, on the same X."""

    positive = False  # RidgeCV does not take it
    _keeps_target_axis = False  # whether a y of one column gives coef_ two dimensions

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return R², averaged over the targets."""
        check_rows(X, y, sample_weight, offset)
        if is_dask(X):
            from ogive._estimators import dask_targets

            return dask_targets.r_squared(y, self.predict(X, offset), sample_weight)
        refuse_dask("a score for an X in memory", y=y, sample_weight=sample_weight)
        return r2_score(y, self.predict(X, offset), sample_weight=sample_weight)

    def _twin_with(self, kind: type[BaseEstimator], **penalty: float) -> BaseEstimator:
        return kind(
            alpha=self.alpha_, fit_intercept=self.fit_intercept, positive=self.positive, **penalty
        )

    def _dataset(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> Dataset:
        check_rows(X, y)
        y = as_targets(y)
        if y.ndim not in (1, 2) or y.shape[1:] == (0,):
            raise ValueError(f"y must be (n_samples,) or (n_samples, n_targets), got {y.shape}.")
        if offset is not None and y.ndim == 2:
            offset = as_rows(offset, "offset")
            if offset.shape[1:] != y.shape[1:] and not (y.shape[1] == 1 and offset.ndim == 1):
                raise ValueError(f"offset must have the shape of y, {y.shape}, got {offset.shape}.")
        targets = y[:, 0] if y.shape[1:] == (1,) else y
        problem = self._problem(X, targets, "squared", sample_weight, offset, None)
        return Dataset(problem, y, problem.weights)

    def _fit_at(
        self, data: Dataset, alpha: Any, l1_ratio: float, start: Start | None
    ) -> tuple[Attributes, Any]:
        """`alpha` may have an entry for each target. `start` has a row for each."""
        solution, one = self._solve(data, alpha, l1_ratio, start), data.n_targets == 1
        fitted = {
            "coef_": solution.coef,
            "intercept_": np.float64(solution.intercept) if one else solution.intercept,
            "objective_": solution.objective,
            "gap_": solution.gap,
            "converged_": solution.converged if one else bool(solution.converged.all()),
            "history_": solution.history,
        }
        if self._keeps_target_axis and data.y.ndim == 2:
            fitted["coef_"] = np.atleast_2d(solution.coef)
        if not self.fit_intercept:
            fitted["intercept_"] = 0.0
        elif data.y.ndim == 2:
            fitted["intercept_"] = np.atleast_1d(fitted["intercept_"])
        return fitted | record(data, fitted, alpha, l1_ratio), solution.n_iter


class SparseRegressor(Regressor):
    """The lasso and the elastic net, whose alpha is set against the mean loss."""

    @property
    def sparse_coef_(self) -> sparse.csr_array:
        """`coef_` as a sparse array, with a row for each target."""
        self._check_fitted()
        return sparse.csr_array(np.atleast_2d(self.coef_))

    def _fit_net(
        self, data: Dataset, alpha: float, l1_ratio: float, start: Start | None
    ) -> Attributes:
        fitted, n_iter = self._fit_at(data, alpha, l1_ratio, start)
        fitted["alpha_"], fitted["dual_gap_"] = alpha, fitted["gap_"]
        fitted["n_iter_"] = n_iter if data.n_targets == 1 else n_iter.tolist()
        return fitted


class RidgeRegressor(Regressor):
    """Ridge, whose alpha is set against the summed loss."""

    def _sklearn_twin(self) -> BaseEstimator:
        return self._twin_with(linear_model.Ridge)

    def _fit_ridge(
        self, data: Dataset, alpha: float | np.ndarray, start: Start | None
    ) -> Attributes:
        fitted, n_iter = self._fit_at(data, alpha / data.problem.total_weight, 0.0, start)
        fitted["alpha_"], fitted["n_iter_"] = alpha, np.array(n_iter, dtype=np.int32, ndmin=1)
        return fitted


def as_targets(y: Any) -> np.ndarray:
    """y as floats, of any shape."""
    require_target(y)
    return as_rows(y, "y")
