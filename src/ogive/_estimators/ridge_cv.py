"""Ridge regression that chooses its penalty, by leave-one-out or by folds."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import get_scorer

from ogive._estimators import parameters
from ogive._estimators.base import Attributes
from ogive._estimators.regressor import RidgeRegressor
from ogive._estimators.search import CrossValidated, Params, rows_of
from ogive._inputs.matrices import refuse_dask
from ogive._inputs.validation import as_flag
from ogive._selection.curve import Curve, first_best, make_curve, strongest_near_best
from ogive._selection.dataset import Dataset
from ogive._selection.edge import Grid, warn_at_edge
from ogive._selection.folds import Search
from ogive._selection.leave_one_out import leave_one_out
from ogive._selection.left_out import LeftOut


class RidgeCV(MultiOutputMixin, CrossValidated, RidgeRegressor):
    """`Ridge` with the penalty that scores best on held-out rows.

    By default each row is left out in turn, with all of its weight. That has a closed form, so
    many strengths cost little more than one. It standardises by the deviations of all the rows.
    With `bounds` there is none, and the model is fitted once for each row.

    Parameters
    ----------
    alphas : float or array, default=(0.1, 1.0, 10.0)
        The values of `Ridge`'s alpha to try. Leave-one-out needs them above 0.
    cv : int, splitter or iterable of (train, test), optional
        None is leave-one-out.
    scoring : str or callable, optional
        Any scikit-learn scorer. None is the mean squared error for leave-one-out, and R² for
        folds. Leave-one-out scores all the rows' predictions together.
    store_cv_results : bool, default=False
        Keep `cv_results_`. Leave-one-out only.
    alpha_per_target : bool, default=False
        Choose for each column of y separately. Leave-one-out only.
    rule, keep_path, n_jobs, verbose
        As in `LogisticRegressionCV`.
    fit_intercept, standardize, penalty_factor, bounds, categorical_features, missing, \
handle_unknown, solver, tol, max_iter, random_state, keep_history
        As in `Ridge`.
    gcv_mode
        scikit-learn's, with no effect: the method follows from the shape of X.

    Attributes
    ----------
    alpha_, best_score_ : float or ndarray of shape (n_targets,)
        The choice, and its score.
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        Each row's weighted squared error; with a `scoring`, its held-out prediction.
    path_ : Path
        With `keep_path`: the fits to all the rows over the grid, at the chosen l1 ratio.
    cv_curve_ : Curve
        The mean scores over all targets, their standard errors, and both rules' choices.
    coef_, intercept_, n_iter_, objective_, gap_, converged_, history_, standard_errors_, \
needs_offset_, n_features_in_, feature_names_in_, categories_, coef_names_
        As in `Ridge`.
    """

    __module__ = "ogive"
    _default_scoring = "r2"

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "best",
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        fit_intercept: bool = True,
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
        gcv_mode: str | None = None,
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target
        self.fit_intercept = fit_intercept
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
        self.gcv_mode = gcv_mode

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

        X, y, `sample_weight` and `offset` are as in `Ridge.fit`, and the rest as in
        `LogisticRegressionCV.fit`.
        """
        for name in ("store_cv_results", "alpha_per_target"):
            if as_flag(getattr(self, name), name) and self.cv is not None:
                raise ValueError(f"{name}=True needs leave-one-out: leave cv=None.")
        alphas = parameters.listed(self.alphas, "alphas")
        refuse_dask(type(self).__name__, X=X, y=y, sample_weight=sample_weight, offset=offset)
        data = self._dataset(X, y, sample_weight, offset)
        search = self._plan(alphas, np.zeros(1), summed=True, keep_models=False)
        if self.cv is None:
            fitted = self._fit_by_leaving_out(data, search, groups, params)
            return self._keep(data, fitted | self._path(data, search, 0))
        results = self._search(data, data.y, search, groups, params)
        curve = self._curve(search.strengths, search.l1_ratios, results.scores)
        index = self._choose(curve, Grid("alpha", curve.alphas), data, search)
        fitted = self._fit_ridge(data, float(curve.alphas[index]), self._start_from(results, index))
        fitted |= {"best_score_": float(curve.mean[index]), "cv_curve_": curve}
        return self._keep(data, fitted | self._path(data, search, 0))

    def _fit_by_leaving_out(
        self, data: Dataset, search: Search, groups: Any, params: Params
    ) -> Attributes:
        alphas = search.strengths[0]
        self._check_leaving_out(alphas, groups)
        _, for_scorer = self._route(data, None, params)
        keep = self.store_cv_results or self.scoring is not None
        left_out = leave_one_out(data, alphas, keep_residuals=keep, verbose=self.verbose)
        if left_out.unconverged is not None:
            self._warn_unconverged(left_out.unconverged, data.problem, "With a row left out")
        means, errors, per_row = self._left_out_scores(data, alphas, left_out, for_scorer)
        name = "neg_mean_squared_error" if self.scoring is None else self._scoring_name()

        def curve(row: int) -> Curve:
            return make_curve(
                alphas[None], np.zeros(1), means[[row]], errors[[row]], name, len(data.y)
            )

        rows = np.arange(len(means) > 1, len(means))  # those that decide
        places = first_best(means[rows])
        for row in rows[np.unique(places, return_index=True)[1]].tolist():
            warn_at_edge(curve(row), Grid("alpha", alphas[None]), data, search, False)
        if parameters.rule(self.rule) == "1se":
            places = strongest_near_best(alphas, means[rows], errors[rows], places)
        chosen, scores, shared = alphas[places], means[rows, places], len(rows) == 1
        can_start = left_out.model_at and parameters.solver(self.solver) == "auto"
        start = left_out.model_at(places) if can_start else None
        fitted = self._fit_ridge(data, float(chosen[0]) if shared else chosen, start)
        fitted |= {"best_score_": float(scores[0]) if shared else scores, "cv_curve_": curve(0)}
        if self.store_cv_results:
            fitted["cv_results_"] = per_row.swapaxes(1, 2).reshape(*data.y.shape, len(alphas))
        return fitted

    def _check_leaving_out(self, alphas: np.ndarray, groups: Any) -> None:
        if not alphas.all():
            raise ValueError("Leave-one-out needs alphas above 0. To try 0 as well, pass cv=5.")
        if groups is not None:
            raise ValueError("Leave-one-out would ignore groups: pass cv=GroupKFold() or the like.")
        if parameters.rule(self.rule) == "1se" and self.scoring is not None:
            raise ValueError(
                "With a scoring, leave-one-out gives one score and no standard error. For "
                "rule='1se', leave scoring=None or pass cv=5."
            )

    def _left_out_scores(
        self, data: Dataset, alphas: np.ndarray, left_out: LeftOut, params: Params
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        """Mean scores, their standard errors, and `cv_results_`. The first two have a row for all
        the targets, then one for each if they choose apart."""
        apart = data.n_targets if self.alpha_per_target and data.n_targets > 1 else 0
        residuals: Any = left_out.residuals
        if self.scoring is None:
            per_row = None if residuals is None else np.square(residuals, out=residuals)
            means, errors = (
                -left_out.mean().T[: 1 + apart],
                left_out.standard_error().T[: 1 + apart],
            )
        else:
            y = data.y.reshape(len(data.y), 1, -1)
            with np.errstate(invalid="ignore"):  # a row with no weight has no prediction
                per_row = y - residuals / np.sqrt(data.weights())[:, None, None]
            every = slice(None) if data.n_targets > 1 else 0
            scored = [self._score_rows(data, per_row, at, params) for at in range(apart) or [every]]
            means = np.array([np.mean(scored, axis=0), *scored[:apart]])
            errors = np.zeros_like(means)
        return means, errors, per_row

    def _score_rows(
        self, data: Dataset, predictions: np.ndarray, targets: Any, params: Params
    ) -> np.ndarray:
        scorer, rows = get_scorer(self._scoring()), np.flatnonzero(data.weights())
        y = data.y.reshape(len(data.y), -1)[rows, targets]
        keywords = rows_of(params, rows, len(data.y))
        per_alpha = predictions.swapaxes(0, 1)
        return np.array([scorer(_Echo(), each[rows, targets], y, **keywords) for each in per_alpha])


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made, by handing them over as X."""

    def predict(self, predictions: np.ndarray) -> np.ndarray:
        return predictions
