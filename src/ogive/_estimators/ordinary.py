"""Least squares with no penalty."""

from typing import Any, Self

from sklearn import linear_model
from sklearn.base import BaseEstimator, MultiOutputMixin

from ogive._estimators import parameters
from ogive._estimators.regressor import RidgeRegressor


class LinearRegression(MultiOutputMixin, RidgeRegressor):
    """Ordinary least squares. Dependent columns get the solution of smallest norm.

    Parameters
    ----------
    fit_intercept, positive, warm_start, standardize, penalty_factor, bounds, \
categorical_features, missing, handle_unknown, solver, tol, max_iter, random_state, n_jobs, \
verbose, keep_history, covariance, copy_X
        As in `ElasticNet`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,), or (n_targets, n_features) for any 2-D y
    intercept_, n_iter_, objective_, gap_, converged_, history_, standard_errors_, \
standardized_coef_, needs_offset_, \
n_features_in_, feature_names_in_, categories_, coef_names_
        As in `Ridge`.
    """

    __module__ = "ogive"
    _keeps_target_axis = True

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        positive: bool = False,
        warm_start: bool = False,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        categorical_features: Any = "from_dtype",
        missing: str = "error",
        handle_unknown: str = "warn",
        solver: Any = "auto",
        tol: float = 1e-7,
        max_iter: int = parameters.MAX_ITER,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        keep_history: bool = False,
        covariance: str = "auto",
        copy_X: bool = True,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.warm_start = warm_start
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.categorical_features = categorical_features
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.keep_history = keep_history
        self.covariance = covariance
        self.copy_X = copy_X

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, *, clusters: Any = None
    ) -> Self:
        """Fit the model. The arguments are those of `ElasticNet.fit`."""
        data = self._training_data(X, y, sample_weight, offset, clusters)
        return self._keep(data, self._fit_ridge(data, 0.0, self._last_fit(data)))

    def _sklearn_twin(self) -> BaseEstimator:
        return linear_model.LinearRegression(
            fit_intercept=self.fit_intercept, positive=self.positive
        )


# RANSACRegressor has a default sample size only for an instance of scikit-learn's class.
linear_model.LinearRegression.register(LinearRegression)
