"""Least squares with one penalty."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.utils import metadata_routing

from ogive._estimators import parameters
from ogive._estimators.regressor import RidgeRegressor, SparseRegressor
from ogive._inputs.validation import as_real


class ElasticNet(MultiOutputMixin, SparseRegressor):
    """Linear regression with a mix of L1 and L2 penalties.

    It minimises half the weighted mean squared error plus
    ``alpha · Σ fⱼ·(l1_ratio·|wⱼ| + (1 − l1_ratio)/2·wⱼ²)``. The intercept is never penalised.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty's strength (not a learning rate). 0 is ordinary least squares.
    l1_ratio : float, default=0.5
        0 is L2 and 1 is L1.
    fit_intercept : bool, default=True
    positive : bool, default=False
        Keep every coefficient at or above 0.
    warm_start : bool, default=False
        Start from the last fit, unless the number of columns or targets has changed.
    standardize, penalty_factor, bounds, categorical_features, missing, handle_unknown, solver, \
tol, max_iter, random_state, n_jobs, verbose, keep_history, covariance
        As in `LogisticRegression`.
    precompute, copy_X, selection
        scikit-learn's, with no effect: the method follows from the problem, and X is only read.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    n_iter_ : int or list of int
    alpha_ : float
    objective_, gap_ : float or ndarray of shape (n_targets,)
        The objective reached, and a proved bound on how far above the optimum it is. `dual_gap_`
        is scikit-learn's name for the bound.
    converged_ : bool
    history_ : History
        Its objectives are summed over the targets.
    standard_errors_ : ndarray of shape (1 + n_features,) or (n_targets, 1 + n_features), or None
        The intercept's comes first. Only for unpenalised, unbounded fits, with `residual_dof_`.
    standardized_coef_, needs_offset_, n_features_in_, feature_names_in_, categories_, coef_names_
        As in `LogisticRegression`.
    """

    __module__ = "ogive"
    __metadata_request__fit: ClassVar = {"check_input": metadata_routing.UNUSED}

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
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
        precompute: Any = False,
        copy_X: bool = True,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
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
        self.precompute = precompute
        self.copy_X = copy_X
        self.selection = selection

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        clusters: Any = None,
        check_input: bool = True,
    ) -> Self:
        """Fit the model. If that fails or is interrupted, the model is left as it was.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : array of shape (n_samples,), optional
            Weight k counts as k copies of the row, and 0 as no row.
        offset : array shaped like y, optional
            A known part of the prediction. `predict` then needs one too.
        clusters : array of shape (n_samples,), optional
            As in `LogisticRegression.fit`.
        check_input : bool, default=True
            scikit-learn's, with no effect: checking the input is nearly free.
        """
        alpha = as_real(self.alpha, "alpha")
        data = self._training_data(X, y, sample_weight, offset, clusters)
        return self._keep(data, self._fit_net(data, alpha, self.l1_ratio, self._last_fit(data)))

    def _sklearn_twin(self) -> BaseEstimator:
        return self._twin_with(linear_model.ElasticNet, l1_ratio=self.l1_ratio)


class Lasso(ElasticNet):
    """Linear regression with an L1 penalty: `ElasticNet` with ``l1_ratio=1``.

    It minimises half the weighted mean squared error plus ``alpha · Σ fⱼ·|wⱼ|``. Its other
    parameters and its attributes are those of `ElasticNet`.
    """

    __module__ = "ogive"
    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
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
        precompute: Any = False,
        copy_X: bool = True,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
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
        self.precompute = precompute
        self.copy_X = copy_X
        self.selection = selection

    def _sklearn_twin(self) -> BaseEstimator:
        return self._twin_with(linear_model.Lasso)


class Ridge(MultiOutputMixin, RidgeRegressor):
    """Linear regression with an L2 penalty.

    It minimises ``Σ sᵢ·(yᵢ − xᵢ·w − b)² + alpha · Σ fⱼ·wⱼ²``, as scikit-learn's does.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default=1.0
        The penalty's strength against the summed squared error. 0 is ordinary least squares.
    fit_intercept, positive, warm_start, standardize, penalty_factor, bounds, \
categorical_features, missing, handle_unknown, solver, tol, max_iter, random_state, n_jobs, \
verbose, keep_history, covariance, copy_X
        As in `ElasticNet`.

    Attributes
    ----------
    alpha_ : float or ndarray of shape (n_targets,)
        In the units of `alpha`.
    n_iter_ : ndarray of shape (n_targets,)
    objective_, gap_ : float or ndarray of shape (n_targets,)
        On the scale that all of ogive uses: the sum above, over twice the total weight.
    coef_, intercept_, converged_, history_, standard_errors_, \
standardized_coef_, needs_offset_, n_features_in_, \
feature_names_in_, categories_, coef_names_
        As in `ElasticNet`.
    """

    __module__ = "ogive"

    def __init__(
        self,
        alpha: Any = 1.0,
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
        self.alpha = alpha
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
        alpha = self._alpha(data.n_targets)
        return self._keep(data, self._fit_ridge(data, alpha, self._last_fit(data)))

    def _alpha(self, n_targets: int) -> float | np.ndarray:
        if isinstance(self.alpha, (float, Real)):
            return as_real(self.alpha, "alpha")
        alphas = parameters.listed(self.alpha, "alpha")
        if len(alphas) not in (1, n_targets):
            raise ValueError(f"alpha has {len(alphas)} values, but y has {n_targets} target(s).")
        return float(alphas[0]) if len(alphas) == 1 else alphas
