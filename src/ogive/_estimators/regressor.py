"""What the least-squares estimators share."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score

from ogive._chunks.vectors import as_rows
from ogive._constraints import as_bounds
from ogive._estimators.base import Attributes, LinearModel, Start
from ogive._estimators.labels import require_target
from ogive._frames import column_names
from ogive._matrices import is_dask, refuse_dask, schema
from ogive._newton import Siblings
from ogive._results import History, Solution
from ogive._selection.dataset import Dataset
from ogive._validation import as_flag


class Regressor(RegressorMixin, LinearModel):
    """Each column of a 2-D y is a problem of its own, on the same X."""

    positive = False  # RidgeCV does not take it

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return R², averaged over the targets."""
        if is_dask(X):
            from ogive._estimators import dask_targets

            return dask_targets.r_squared(y, self.predict(X, offset), sample_weight)
        refuse_dask("a score for an X in memory", y=y, sample_weight=sample_weight)
        return r2_score(y, self.predict(X, offset), sample_weight=sample_weight)

    def _twin_with(self, kind: type[BaseEstimator], **penalty: float) -> BaseEstimator:
        return kind(
            alpha=self.alpha_, fit_intercept=self.fit_intercept, positive=self.positive, **penalty
        )

    def _bounds(self, X: Any) -> Any:
        if not as_flag(self.positive, "positive"):
            return self.bounds
        if self.bounds is None:
            return 0.0, None
        lower, upper = as_bounds(self.bounds, np.shape(X)[-1], column_names(schema(X)))
        return 0.0 if lower is None else np.maximum(lower, 0.0), upper

    def _dataset(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> Dataset:
        y = as_targets(y)
        if y.ndim not in (1, 2) or y.shape[1:] == (0,):
            raise ValueError(f"y must be (n_samples,) or (n_samples, n_targets), got {y.shape}.")
        if y.ndim == 1:
            problems = [self._problem(X, y, "squared", sample_weight, offset, None)]
        else:
            offsets = _offset_columns(offset, y.shape)
            problems = [self._problem(X, y[:, 0], "squared", sample_weight, offsets[0], None)]
            for target in range(1, y.shape[1]):
                problems.append(problems[0].replace(y=y[:, target], offset=offsets[target]))
        return Dataset(problems, y, problems[0].weights)

    def _fit_at(
        self, data: Dataset, alphas: list[float], l1_ratio: float, start: Start | None
    ) -> tuple[Attributes, list[int]]:
        """Fit each target with its own strength. `start` has a row for each target."""
        siblings = Siblings(len(data.problems)) if len(data.problems) > 1 else None
        for problem in data.problems:
            problem.siblings = siblings
        solutions = [
            self._solve(
                problem,
                alphas[target],
                l1_ratio,
                None if start is None else (start[0][target], float(start[1][target])),
            )
            for target, problem in enumerate(data.problems)
        ]
        fitted = _one_target(solutions[0]) if len(solutions) == 1 else _many_targets(solutions)
        if not self.fit_intercept:
            fitted["intercept_"] = 0.0
        elif data.y.ndim == 2:
            fitted["intercept_"] = np.atleast_1d(fitted["intercept_"])
        if not any(alphas):
            fitted |= self._standard_errors(data, fitted)
        return fitted, [solution.n_iter for solution in solutions]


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
        fitted, n_iter = self._fit_at(data, [alpha] * len(data.problems), l1_ratio, start)
        fitted["alpha_"], fitted["dual_gap_"] = alpha, fitted["gap_"]
        fitted["n_iter_"] = n_iter[0] if len(n_iter) == 1 else n_iter
        return fitted


class RidgeRegressor(Regressor):
    """Ridge, whose alpha is set against the summed loss."""

    def _sklearn_twin(self) -> BaseEstimator:
        return self._twin_with(linear_model.Ridge)

    def _fit_ridge(
        self, data: Dataset, alpha: float | np.ndarray, start: Start | None
    ) -> Attributes:
        each = [alpha] * len(data.problems) if isinstance(alpha, float) else alpha.tolist()
        total_weight = data.problems[0].total_weight
        fitted, n_iter = self._fit_at(data, [value / total_weight for value in each], 0.0, start)
        fitted["alpha_"], fitted["n_iter_"] = alpha, np.array(n_iter, dtype=np.int32)
        return fitted


def as_targets(y: Any) -> np.ndarray:
    """y as floats, of any shape."""
    require_target(y)
    return as_rows(y, "y")


def _offset_columns(offset: Any, shape: tuple[int, ...]) -> list[Any]:
    if offset is None:
        return [None] * shape[1]
    offset = as_rows(offset, "offset")
    if offset.shape[1:] != shape[1:] and not (shape[1] == 1 and offset.ndim == 1):
        raise ValueError(f"offset must have the shape of y, {shape}, got {offset.shape}.")
    return [offset] if offset.ndim == 1 else [offset[:, target] for target in range(shape[1])]


def _one_target(solution: Solution) -> Attributes:
    return {
        "coef_": solution.coef,
        "intercept_": np.float64(solution.intercept),
        "objective_": solution.objective,
        "gap_": solution.gap,
        "converged_": solution.converged,
        "history_": solution.history,
    }


def _many_targets(solutions: list[Solution]) -> Attributes:
    return {
        "coef_": np.array([solution.coef for solution in solutions]),
        "intercept_": np.array([solution.intercept for solution in solutions]),
        "objective_": np.array([solution.objective for solution in solutions]),
        "gap_": np.array([solution.gap for solution in solutions]),
        "converged_": all(solution.converged for solution in solutions),
        "history_": _joint_history([solution.history for solution in solutions]),
    }


def _joint_history(histories: list[Any]) -> History:
    """The targets side by side, objectives summed. One that has finished stays where it is."""
    steps = np.arange(max(len(history.objective) for history in histories))
    objective = np.sum(
        [history.objective.take(steps, mode="clip") for history in histories], axis=0
    )
    if histories[0].coef is None:
        return History(objective=objective, coef=None)
    coefs = [history.coef.take(steps, axis=0, mode="clip") for history in histories]
    return History(objective=objective, coef=np.stack(coefs, axis=1))
