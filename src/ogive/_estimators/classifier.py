"""What the two logistic estimators share."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.base import ClassifierMixin

from ogive._estimators import labels, parameters, penalty, weightless
from ogive._estimators.base import Attributes, LinearModel
from ogive._estimators.record import record
from ogive._estimators.strength import Strength
from ogive._fitting.compiled import Start
from ogive._fitting.pairing import check_rows
from ogive._fitting.problem import Problem
from ogive._fitting.results import Status
from ogive._inputs.matrices import is_dask, refuse_dask
from ogive._inputs.validation import as_vector, as_weights
from ogive._selection.dataset import Dataset, apply_class_weight


class Classifier(ClassifierMixin, LinearModel):
    """Logistic for two classes, multinomial for more."""

    def decision_function(self, X: Any, offset: Any = None) -> np.ndarray:
        """Return the linear scores: (n_samples,) for two classes, else (n_samples, n_classes)."""
        return self._live_predictor().decision_function(X, self._offset(offset))

    def predict_proba(self, X: Any, offset: Any = None) -> np.ndarray:
        """Return probabilities of shape (n_samples, n_classes), in the order of `classes_`."""
        return self._live_predictor().predict_proba(X, self._offset(offset))

    def predict_log_proba(self, X: Any, offset: Any = None) -> np.ndarray:
        """Return log-probabilities, accurate even where the probabilities round to 0 or 1."""
        return self._live_predictor().predict_log_proba(X, self._offset(offset))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return the share of rows whose label is predicted correctly."""
        check_rows(X, y, sample_weight, offset)
        predicted = self.predict(X, offset)
        classes = np.asarray(self.classes_)
        if is_dask(X):
            from ogive._estimators import dask_targets

            return dask_targets.accuracy(classes, y, predicted, sample_weight)
        refuse_dask("a score for an X in memory", y=y, sample_weight=sample_weight)
        codes = as_vector(labels.codes_among(classes, y), "y", len(predicted))
        right = codes == labels.codes_among(classes, predicted)
        return float(np.average(right, weights=as_weights(sample_weight, len(right))))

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
        penalty.check_same_model(self.multi_class, self.solver, self.fit_intercept)
        check_rows(X, y, sample_weight)
        class_weight, totals = self.class_weight, None
        if is_dask(y) or is_dask(sample_weight):
            if not is_dask(X):
                refuse_dask("a fit on an X in memory", y=y, sample_weight=sample_weight)
            from ogive._estimators import dask_targets

            classes, codes, weights, class_weight, totals = dask_targets.encode(
                y, sample_weight, class_weight
            )
        else:
            classes, codes = labels.encode(labels.as_labels(y))
            weights = sample_weight = as_weights(sample_weight, len(codes))
            if class_weight is not None:
                class_weight = labels.read_class_weight(class_weight, classes)
                weights = apply_class_weight(class_weight, codes, sample_weight)
            if weights is not None and not weights.all():
                totals = np.bincount(codes.astype(np.intp), weights, len(classes))
        weighted = None if totals is None else weightless.weighted_classes(classes, totals)
        if weighted is not None and np.count_nonzero(weighted) == 1:
            weights = None  # a problem needs two classes, and this one only checks the input
        problem = self._pose(X, codes, len(classes), weights, offset)
        return Dataset(problem, codes, sample_weight, classes, class_weight, weighted)

    def _pose(self, X: Any, codes: Any, n_classes: int, weights: Any, offset: Any) -> Problem:
        threshold = parameters.share(self.threshold, "threshold")
        if n_classes == 2:
            return self._problem(X, codes, "logistic", weights, offset, None)
        if threshold != 0.5:
            raise ValueError(f"threshold needs two classes, but y has {n_classes}.")
        return self._problem(X, codes, "multinomial", weights, offset, n_classes)

    def _fit_at(
        self, data: Dataset, strength: Strength, l1_ratio: float, start: Start | None
    ) -> Attributes:
        """Fit with one penalty. `start` is shaped like `coef_` and `intercept_`."""
        binary = data.n_scores == 1
        if start is not None and binary:
            start = start[0][0], float(start[1][0])
        if data.has_one_class:
            solution = weightless.constant_model(data)
        else:
            solution = self._solve(data, strength.mean_alpha, l1_ratio, start)
        coef, intercept = solution.coef, np.array(solution.intercept, ndmin=1)
        fitted = {
            "classes_": data.classes,
            "coef_": coef[None] if binary else coef,
            "intercept_": intercept,
            "n_iter_": np.array([solution.n_iter], dtype=np.int32),
            "C_": strength.C,
            "alpha_": strength.alpha,
            "mean_alpha_": strength.mean_alpha,
            "l1_ratio_": l1_ratio,
            "objective_": solution.objective,
            "gap_": solution.gap,
            "converged_": solution.converged,
            "history_": solution.history,
        }
        fault = "separated" if solution.status == Status.SEPARATED else None
        return fitted | record(data, fitted, strength.mean_alpha, l1_ratio, fault)

    def _sklearn_twin(self) -> linear_model.LogisticRegression:
        return linear_model.LogisticRegression(
            fit_intercept=self.fit_intercept,
            class_weight=self.class_weight,
            **penalty.sklearn_arguments(self.C_, self.alpha_, self.l1_ratio_),
        )
