"""The lasso and the elastic net, with the penalty chosen by cross-validation."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator

from ogive._estimators import labels, parameters
from ogive._estimators.regressor import SparseRegressor, as_targets
from ogive._estimators.search import CrossValidated
from ogive._fitting.grid import alpha_grid
from ogive._fitting.pairing import check_rows
from ogive._fitting.problem import Problem
from ogive._inputs.matrices import refuse_dask
from ogive._inputs.validation import as_count
from ogive._selection.edge import Grid

_GRID_SIZE = 100


class ElasticNetCV(CrossValidated, SparseRegressor):
    """`ElasticNet` with the penalty that scores best on held-out rows.

    Parameters
    ----------
    l1_ratio : float or array, default=0.5
        The value or values to try.
    eps : float, default=1e-3
        In a grid from the data, the weakest strength over the strongest. For ``l1_ratio=0``, which
        no strength makes all zero, the range comes from the data too.
    alphas : int or array, default=100
        The strengths to try, or how many to take from the data for each l1 ratio.
    n_alphas : int, optional
        The count, as scikit-learn took it before 1.7. A list of `alphas` overrides it.
    cv : int, splitter or iterable of (train, test), optional
        None is 5 folds.
    scoring : str or callable, optional
        Any scikit-learn scorer. None is the mean squared error.
    rule, keep_path, n_jobs, verbose
        As in `LogisticRegressionCV`.
    fit_intercept, positive, standardize, penalty_factor, bounds, categorical_features, missing, \
handle_unknown, solver, tol, max_iter, random_state, keep_history, precompute, copy_X, selection
        As in `ElasticNet`. Each fold finds its own deviations.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
        The choice.
    alphas_ : ndarray of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The grid, strongest first.
    mse_path_ : ndarray of shape (n_l1_ratios, n_alphas, n_folds), without axes of length 1
        The held-out mean squared errors; with another `scoring`, its scores negated.
    path_ : Path
        With `keep_path`: the fits to all the rows over the grid, at the chosen l1 ratio.
    cv_curve_ : Curve
        The mean scores, their standard errors, and both rules' choices.
    coef_, intercept_, n_iter_, objective_, gap_, dual_gap_, converged_, history_, \
standard_errors_, needs_offset_, n_features_in_, feature_names_in_, categories_, coef_names_
        As in `ElasticNet`.
    """

    __module__ = "ogive"
    _default_scoring = "neg_mean_squared_error"

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = _GRID_SIZE,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "best",
        fit_intercept: bool = True,
        positive: bool = False,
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
        keep_path: bool = False,
        n_alphas: int | None = None,
        precompute: Any = "auto",
        copy_X: bool = True,
        selection: str = "cyclic",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.positive = positive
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
        self.keep_path = keep_path
        self.n_alphas = n_alphas
        self.precompute = precompute
        self.copy_X = copy_X
        self.selection = selection

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        groups: Any = None,
        **params: Any,
    ) -> Self:
        """Choose the penalty, then fit with it.

        The arguments are those of `LogisticRegressionCV.fit`, with one number for each row in y.
        """
        refuse_dask(type(self).__name__, X=X, y=y, sample_weight=sample_weight, offset=offset)
        check_rows(X, y)
        data = self._dataset(X, labels.as_vector(as_targets(y)), sample_weight, offset)
        l1_ratios = parameters.listed(self.l1_ratio, "l1_ratio", parameters.share)
        alphas = self._grid(data.problem, l1_ratios)
        search = self._plan(alphas, l1_ratios, summed=False, keep_models=False)
        results = self._search(data, data.y, search, groups, params)
        curve = self._curve(search.strengths, l1_ratios, results.scores)
        has_eps = isinstance(self.alphas, Integral) and l1_ratios[curve.best[0]] > 0
        index = self._choose(curve, Grid("alpha", curve.alphas, has_eps), data, search)
        alpha, l1_ratio = float(curve.alphas[index]), float(l1_ratios[index[0]])
        fitted = self._fit_net(data, alpha, l1_ratio, self._start_from(results, index))
        fitted |= {
            "l1_ratio_": l1_ratio,
            "alphas_": alphas[0] if len(alphas) == 1 else alphas,
            "mse_path_": np.squeeze(-np.moveaxis(results.scores, 0, 2)),
            "cv_curve_": curve,
        }
        return self._keep(data, fitted | self._path(data, search, index[0]))

    def _grid(self, problem: Problem, l1_ratios: np.ndarray) -> np.ndarray:
        """One row of strengths for all the l1 ratios, or one for each."""
        count = parameters.grid_size(_GRID_SIZE if self.alphas is None else self.alphas, "alphas")
        if count is not None and self.n_alphas is not None:
            count = as_count(self.n_alphas, "n_alphas", 1)
        if count is None:
            return -np.sort(-parameters.listed(self.alphas, "alphas"))[None]
        return np.array(
            [alpha_grid(problem, count, ratio, self.eps if ratio else None) for ratio in l1_ratios]
        )

    def _sklearn_twin(self) -> BaseEstimator:
        return self._twin_with(linear_model.ElasticNet, l1_ratio=self.l1_ratio_)


class LassoCV(ElasticNetCV):
    """`Lasso` with the penalty that scores best on held-out rows.

    It is `ElasticNetCV` with ``l1_ratio=1``, and has its other parameters and its attributes.
    """

    __module__ = "ogive"
    l1_ratio = 1.0

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = _GRID_SIZE,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "best",
        fit_intercept: bool = True,
        positive: bool = False,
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
        keep_path: bool = False,
        n_alphas: int | None = None,
        precompute: Any = "auto",
        copy_X: bool = True,
        selection: str = "cyclic",
    ) -> None:
        self.eps = eps
        self.alphas = alphas
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.positive = positive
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
        self.keep_path = keep_path
        self.n_alphas = n_alphas
        self.precompute = precompute
        self.copy_X = copy_X
        self.selection = selection

    def _sklearn_twin(self) -> BaseEstimator:
        return self._twin_with(linear_model.Lasso)
