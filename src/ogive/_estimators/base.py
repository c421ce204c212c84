"""What every estimator shares: posing the problem, keeping the result, and predicting."""

import warnings
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import exceptions
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ogive._estimators import parameters
from ogive._estimators.record import PENDING, is_small
from ogive._fitting import warnings as _warnings
from ogive._fitting.advice import advice_for
from ogive._fitting.compiled import Start
from ogive._fitting.fit import fit
from ogive._fitting.problem import Problem, pose
from ogive._fitting.results import Path, Solution
from ogive._fitting.solve import without_references
from ogive._inputs.encoding import coef_names
from ogive._inputs.validation import as_count, as_flag
from ogive._model.description import summarize
from ogive._model.inference import read_request
from ogive._model.pickles import describe_mismatch, stamped, unstamped
from ogive._model.predictor import Predictor, borrowed_predictor
from ogive._model.summary import MAX_ROWS, Summary
from ogive._selection.dataset import Dataset
from ogive._version import __version__

type Attributes = dict[str, Any]

# Not every fit sets these, so a new fit must not leave the last one's behind.
_OPTIONAL_ATTRIBUTES = (
    PENDING,
    "training_",
    "feature_names_in_",
    "residual_dof_",
    "cv_results_",
    "encoding_",
    "path_",
)


class ConvergenceWarning(_warnings.ConvergenceWarning, exceptions.ConvergenceWarning):
    """A fit stopped short of the optimum."""


class SeparationWarning(_warnings.SeparationWarning, ConvergenceWarning):
    """Unpenalised columns separate the classes, wholly or in part: no finite optimum exists."""


class VersionWarning(exceptions.InconsistentVersionWarning):
    """scikit-learn's warning, so that filters for that one apply, with ogive's versions in it."""

    def __str__(self) -> str:
        return describe_mismatch(self.estimator_name, self.original_sklearn_version)


class LinearModel(BaseEstimator):
    """A fit gathers its attributes in a dict and sets them at once, so none is ever half done."""

    # Set on the copies that scorers get, which call predict with X alone.
    _scoring_offset: Any = None

    @property
    def categories_(self) -> dict[Any, list[Any]]:
        """The levels of each categorical column."""
        self._check_fitted()
        return self.encoding_.categories if "encoding_" in vars(self) else {}

    @property
    def coef_names_(self) -> np.ndarray:
        """A name for each coefficient: the column's, with a level or "missing" in brackets."""
        self._check_fitted()
        encoding, names = map(vars(self).get, ("encoding_", "feature_names_in_"))
        return coef_names(encoding, names, np.shape(self.coef_)[-1])

    @cached_property
    def training_(self) -> Any:
        """What the model remembers of its rows. A very small fit works it out on first use."""
        if PENDING not in vars(self):
            raise AttributeError(f"This {type(self).__name__} has no attribute 'training_'")
        return vars(self)[PENDING]()["training_"]

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """Predict each row's label, or a regressor's target.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
        offset : array, optional
            Added to the linear scores. A model that was fitted with one needs one.
        """
        return self._live_predictor().predict(X, self._offset(offset))

    def predictor(self) -> Predictor:
        """Return a frozen scorer that needs only NumPy, and is the quickest on single rows."""
        return Predictor(**self._predictor_parts())

    @property
    def standardized_coef_(self) -> np.ndarray:
        """`coef_` per standard deviation of the training columns, under the fit's weights."""
        self._check_fitted()
        if getattr(self, "training_", None) is None:
            raise AttributeError("This model has no standardized_coef_: it kept no deviations.")
        return self._dense_coef() * self.training_.deviations

    def summary(
        self,
        X_test: Any = None,
        y_test: Any = None,
        *,
        sample_weight: Any = None,
        offset: Any = None,
        max_rows: int | None = MAX_ROWS,
    ) -> Summary:
        """Describe the fit, as text or notebook HTML.

        Parameters
        ----------
        X_test, y_test, sample_weight, offset : optional
            Rows that took no part in the fit, on which to score it.
        max_rows : int or None, default=40
            A longer table shows its largest terms per standard deviation. None shows all.
        """
        self._check_fitted()
        dense = self._copy_with(coef_=self._dense_coef())
        return summarize(dense, X_test, y_test, sample_weight, offset, max_rows)

    def to_sklearn(self) -> BaseEstimator:
        """Return scikit-learn's own estimator with these coefficients, as skl2onnx needs.

        A cross-validated model gives the plain estimator, with the penalty that it chose.

        Raises
        ------
        ValueError
            If the model has a threshold, an offset, levels or means, which scikit-learn's lacks.
        """
        predictor = self.predictor()
        if predictor.threshold != 0.5:
            raise ValueError(
                f"scikit-learn's model would lose threshold={predictor.threshold}. Set it to 0.5, "
                "and apply yours to predict_proba or with FixedThresholdClassifier."
            )
        if predictor.needs_offset:
            raise ValueError("scikit-learn's model would lose the offset that this one needs.")
        if predictor.encoding is not None and not predictor.encoding.is_plain:
            raise ValueError(
                "scikit-learn's model would lose the levels and means of this one's table. Encode "
                "and impute in a Pipeline, and fit on the result."
            )
        twin = self._sklearn_twin()
        twin.coef_, twin.n_features_in_ = predictor.coef.copy(), predictor.coef.shape[-1]
        twin.intercept_ = predictor.intercept.copy()[()]
        for name in ("classes_", "feature_names_in_"):
            if hasattr(self, name):
                setattr(twin, name, getattr(self, name).copy())
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.missing != "indicator"
        tags.input_tags.allow_nan = self.missing == "indicator"
        return tags

    def __getstate__(self) -> Attributes:
        state = dict(super().__getstate__())
        if state.pop(PENDING, None):  # it holds the rows
            state["training_"] = self.training_
        return stamped(state)

    def __setstate__(self, state: Attributes) -> None:
        state, version = unstamped(state)
        if version:
            versions = {"original_sklearn_version": version, "current_sklearn_version": __version__}
            warnings.warn(
                VersionWarning(estimator_name=type(self).__name__, **versions), stacklevel=2
            )
        super().__setstate__(state)

    def _check_fitted(self) -> None:
        if "coef_" not in self.__dict__:
            check_is_fitted(self, "coef_")

    def _live_predictor(self) -> Predictor:
        """Made for each call, on the attributes as they are now, so edits to them take effect."""
        return borrowed_predictor(**self._predictor_parts())

    def _predictor_parts(self) -> Attributes:
        self._check_fitted()
        state = self.__dict__
        return {
            "coef": self._dense_coef(),
            "intercept": self.intercept_,
            "classes": state.get("classes_"),
            "threshold": state.get("threshold", 0.5),
            "feature_names": state.get("feature_names_in_"),
            "needs_offset": state.get("needs_offset_", False),
            "n_jobs": self.n_jobs,
            "encoding": state.get("encoding_"),
            "handle_unknown": state.get("handle_unknown", "warn"),
        }

    def _dense_coef(self) -> np.ndarray:
        coef = self.coef_
        return coef.toarray() if sparse.issparse(coef) else np.asarray(coef)

    def _offset(self, offset: Any) -> Any:
        return self._scoring_offset if offset is None else offset

    def _copy_with(self, **attributes: Any) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | attributes
        return copy

    def _problem(
        self, X: Any, y: np.ndarray, loss: str, weights: Any, offset: Any, n_classes: int | None
    ) -> Problem:
        if type(X) is Problem:  # a resample keeps the columns and levels of all the rows
            return X.replace(sample_weight=weights, n_jobs=self.n_jobs)
        return pose(
            X,
            y,
            loss=loss,
            sample_weight=weights,
            offset=offset,
            penalty_factor=self.penalty_factor,
            bounds=self.bounds,
            positive=as_flag(getattr(self, "positive", False), "positive"),
            categorical_features=self.categorical_features,
            missing=self.missing,
            handle_unknown=self.handle_unknown,
            standardize=self.standardize,
            fit_intercept=self.fit_intercept,
            n_classes=n_classes,
            by_targets=y.ndim == 2,
            tol=self.tol,
            max_iter=parameters.MAX_ITER if self.max_iter is None else self.max_iter,
            n_jobs=self.n_jobs,
            random_state=parameters.seed(self.random_state),
        )

    def _last_fit(self, data: Dataset) -> Start | None:
        """Where `warm_start` begins, with a row for each score."""
        if not as_flag(self.warm_start, "warm_start") or not hasattr(self, "coef_"):
            return None
        coef = np.atleast_2d(self._dense_coef())
        if coef.shape != (data.n_scores, data.problem.n_features):
            return None
        return coef, np.full(len(coef), self.intercept_ if self.fit_intercept else 0.0)

    def _solve(self, data: Dataset, alpha: Any, l1_ratio: float, start: Start | None) -> Solution:
        """The final fit. It leaves `data` with the reference levels that this strength needs."""
        data.problem = data.problem.at_strength(alpha)
        solution = fit(
            data.problem,
            alpha,
            l1_ratio,
            start=without_references(data.problem, start),
            solver=parameters.solver(self.solver),
            keep_history=as_flag(self.keep_history, "keep_history"),
            verbose=self._solver_verbosity(),
            on_moments=None if is_small(data.problem.X) else partial(setattr, data, "moments"),
        )
        if solution.converged is not True:
            self._warn_unconverged(solution, data.problem)
        return solution

    def _solver_verbosity(self) -> int:
        return as_count(self.verbose, "verbose", 0)

    def _warn_unconverged(self, result: Solution | Path, problem: Problem, where: str = "") -> None:
        result.feature_names, result.encoding = problem.feature_names, problem.encoding
        _warnings.warn_unless_converged(
            result,
            self.tol,
            convergence=ConvergenceWarning,
            separation=SeparationWarning,
            advice=advice_for(problem, self.solver, result),
            where=where,
        )

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, clusters: Any
    ) -> Dataset:
        """For an estimator that takes `covariance`."""
        data = self._dataset(X, y, sample_weight, offset)
        data.request = read_request(self.covariance, clusters, data.problem)
        return data

    def _keep(self, data: Dataset, fitted: Attributes) -> Self:
        problem, state = data.problem, self.__dict__.copy()
        for name in _OPTIONAL_ATTRIBUTES:
            state.pop(name, None)
        state["n_features_in_"], names = problem.n_features, problem.feature_names
        if (encoding := problem.encoding) is not None:
            state["n_features_in_"], names = len(encoding.columns), encoding.text_names
            state["encoding_"] = encoding
        if names is not None:
            state["feature_names_in_"] = np.array(names, dtype=object)
        state["needs_offset_"] = problem.offset is not None
        state.update(fitted)
        self.__dict__ = state  # one step, which Ctrl-C cannot split
        return self
