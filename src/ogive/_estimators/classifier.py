"""What the two logistic estimators share."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from ogive._estimators import labels, parameters
from ogive._estimators.base import Attributes, LinearModel, Start
from ogive._fitting.problem import Problem
from ogive._inputs.matrices import is_dask, refuse_dask
from ogive._inputs.validation import as_weights
from ogive._selection.dataset import Dataset, apply_class_weight


class Classifier(ClassifierMixin, LinearModel):
    """Logistic for two classes, multinomial for more."""

    def decision_function(self, X: Any, offset: Any = None) -> np.ndarray:
        """Return the linear scores: (n_samples,) for two classes, else (n_samples, n_classes)."""
        return self.predictor().decision_function(X, self._offset(offset))

    def predict_proba(self, X: Any, offset: Any = None) -> np.ndarray:
        """Return probabilities of shape (n_samples, n_classes), in the order of `classes_`."""
        return self.predictor().predict_proba(X, self._offset(offset))

    def predict_log_proba(self, X: Any, offset: Any = None) -> np.ndarray:
        """Return log-probabilities, accurate even where the probabilities round to 0 or 1."""
        return self.predictor().predict_log_proba(X, self._offset(offset))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return the share of rows whose label is predicted correctly."""
        if is_dask(X):
            from ogive._estimators import dask_targets

            return dask_targets.accuracy(y, self.predict(X, offset), sample_weight)
        refuse_dask("a score for an X in memory", y=y, sample_weight=sample_weight)
        y = np.asarray(y) if hasattr(y, "iloc") else y  # scikit-learn rounds Int64 to floats
        return accuracy_score(y, self.predict(X, offset), sample_weight=sample_weight)

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse array, which makes the pickle of an L1 model small."""
        self._check_fitted()
        self.coef_ = sparse.csr_array(self._dense_coef())
        return self

    def densify(self) -> Self:
        """Undo `sparsify`."""
        self._check_fitted()
        self.coef_ = self._dense_coef()
        return self

    def _dataset(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> Dataset:
        if is_dask(y) or is_dask(sample_weight):
            if not is_dask(X):
                refuse_dask("a fit on an X in memory", y=y, sample_weight=sample_weight)
            from ogive._estimators import dask_targets

            classes, codes, weights, class_weight = dask_targets.encode(
                y, sample_weight, self.class_weight
            )
            problem = self._pose(X, codes, len(classes), weights, offset)
            return Dataset(problem, codes, sample_weight, classes, class_weight)
        classes, codes = labels.encode(labels.as_labels(y))
        class_weight = self.class_weight
        if sample_weight is not None:
            sample_weight = as_weights(sample_weight, len(codes))
            classes, codes = labels.drop_weightless(classes, codes, sample_weight)
        weights = sample_weight
        if class_weight is not None:
            class_weight = labels.read_class_weight(class_weight, classes)
            weights = apply_class_weight(class_weight, codes, sample_weight)
            labels.weighted_classes(classes, codes, weights)
        problem = self._pose(X, codes, len(classes), weights, offset)
        return Dataset(problem, codes, sample_weight, classes, class_weight)

    def _pose(self, X: Any, codes: Any, n_classes: int, weights: Any, offset: Any) -> Problem:
        threshold = parameters.share(self.threshold, "threshold")
        if n_classes == 2:
            return self._problem(X, codes, "logistic", weights, offset, None)
        if threshold != 0.5:
            raise ValueError(f"threshold needs two classes, but y has {n_classes}.")
        return self._problem(X, codes, "multinomial", weights, offset, n_classes)

    def _fit_at(
        self, data: Dataset, alpha: float, l1_ratio: float, start: Start | None
    ) -> Attributes:
        """Fit with one penalty. `start` is shaped like `coef_` and `intercept_`."""
        problem, binary = data.problem, data.n_scores == 1
        if start is not None and binary:
            start = start[0][0], float(start[1][0])
        solution = self._solve(problem, alpha, l1_ratio, start)
        fitted = {
            "classes_": data.classes,
            "coef_": solution.coef[None] if binary else solution.coef,
            "intercept_": np.array(solution.intercept, ndmin=1),
            "n_iter_": np.array([solution.n_iter], dtype=np.int32),
            "alpha_": alpha,
            "C_": parameters.other_form(alpha, problem.total_weight),
            "objective_": solution.objective,
            "gap_": solution.gap,
            "converged_": solution.converged,
            "history_": solution.history,
        }
        if alpha == 0 and binary:
            fitted |= self._standard_errors(data, fitted)
        return fitted

    def _twin_with(self, l1_ratio: float) -> linear_model.LogisticRegression:
        l1 = {"l1_ratio": l1_ratio, "solver": "saga"} if l1_ratio else {}  # so that it can refit
        twin = linear_model.LogisticRegression(
            fit_intercept=self.fit_intercept, class_weight=self.class_weight, **l1
        )
        if "alpha" in twin.get_params():  # from scikit-learn 1.10 it replaces C
            return twin.set_params(alpha=1 / self.C_ if self.C_ else np.inf)
        return twin.set_params(C=self.C_)
