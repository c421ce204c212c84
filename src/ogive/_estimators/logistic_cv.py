"""Logistic regression that chooses its penalty by cross-validation."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer

from ogive._estimators import labels, parameters
from ogive._estimators.base import Attributes
from ogive._estimators.classifier import Classifier
from ogive._estimators.search import CrossValidated
from ogive._fitting.grid import alpha_grid
from ogive._fitting.problem import Problem
from ogive._fitting.results import History
from ogive._inputs.matrices import refuse_dask
from ogive._inputs.validation import as_flag
from ogive._selection.curve import best_index
from ogive._selection.dataset import Dataset
from ogive._selection.folds import FoldResults, Search

_DEFAULT_GRID_SIZE = 30  # more points sharpen the choice, and each is kept for every fold
_C_EXPONENTS = (-4, 4)  # scikit-learn's range for a count of Cs


class LogisticRegressionCV(CrossValidated, Classifier):
    """Logistic regression with the penalty that scores best on held-out rows.

    Parameters
    ----------
    alphas : int or array, optional
        The strengths to try, or how many to take from the data. With neither `alphas` nor `Cs`,
        30 are taken from the data for each l1 ratio.
    Cs : int or array, optional
        The values of C to try instead, or how many to spread from 1e-4 to 1e4. C is then held
        fixed across the folds, as in scikit-learn.
    l1_ratios : array, default=(0.0,)
    cv : int, splitter or iterable of (train, test), default=5
        A number means that many stratified folds.
    scoring : str or callable, default="neg_log_loss"
        Any scikit-learn scorer; None is accuracy. It gets the sample weights but not the class
        weights. `score` uses it too.
    rule : {"best", "1se"}, default="best"
        "1se" takes the strongest penalty within one standard error of the best score.
    refit : bool, default=True
        False averages the folds' own best models instead of fitting to all rows.
    n_jobs : int, optional
        Threads, which work on separate folds. The result does not depend on it.
    verbose : int, default=0
        1 shows a progress bar, and 2 the final fit's iterations as well.
    fit_intercept, class_weight, threshold, standardize, penalty_factor, bounds, solver, tol, \
max_iter, random_state, keep_history
        As in `LogisticRegression`. Each fold finds its own class weights and deviations.

    Attributes
    ----------
    alpha_, C_, l1_ratio_ : float
        The choice.
    alphas_, Cs_ : ndarray of shape (n_alphas,)
        The grid. Grids from the data for several l1 ratios are (n_l1_ratios, n_alphas).
    l1_ratios_ : ndarray of shape (n_l1_ratios,)
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas)
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas, n_scores, n_dof)
        Each fold's coefficients, followed by the intercept if there is one.
    cv_curve_ : Curve
        The mean scores, their standard errors, and both rules' choices.
    classes_, coef_, intercept_, objective_, gap_, converged_, history_, standard_errors_, \
needs_offset_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.
    """

    _default_scoring = "accuracy"

    def __init__(
        self,
        *,
        alphas: Any = None,
        Cs: Any = None,
        l1_ratios: Any = (0.0,),
        cv: Any = 5,
        scoring: Any = "neg_log_loss",
        rule: str = "best",
        refit: bool = True,
        fit_intercept: bool = True,
        class_weight: Any = None,
        threshold: float = 0.5,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        solver: Any = "auto",
        tol: float = 1e-7,
        max_iter: int = parameters.MAX_ITER,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        keep_history: bool = False,
    ) -> None:
        self.alphas = alphas
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.refit = refit
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.threshold = threshold
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.keep_history = keep_history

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

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `LogisticRegression.fit`.
        groups : array of shape (n_samples,), optional
            For a splitter such as GroupKFold.
        **params
            Metadata for the splitter or scorer, when scikit-learn's routing is enabled.
        """
        if not as_flag(self.refit, "refit") and self.rule == "1se":
            raise ValueError("rule='1se' needs refit=True: without it each fold takes its best.")
        refuse_dask(type(self).__name__, X=X, y=y, sample_weight=sample_weight, offset=offset)
        y = labels.as_labels(y)
        data = self._dataset(X, y, sample_weight, offset)
        search, Cs = self._grid(data.problem)
        results = self._search(data, y, search, groups, params)
        curve = self._curve(search.alphas(data.problem), search.l1_ratios, results.scores)
        index = self._choose(curve)
        if self.refit:
            alpha, l1_ratio = float(curve.alphas[index]), float(search.l1_ratios[index[0]])
            fitted = self._fit_at(data, alpha, l1_ratio, self._start_from(results, index))
            fitted |= {"C_": float(Cs[index]), "l1_ratio_": l1_ratio}
        else:
            fitted = self._average_of_folds(data, results, Cs, search.l1_ratios)
        grid = 0 if (curve.alphas == curve.alphas[0]).all() else slice(None)
        models: Any = results.models
        fitted |= {
            "alphas_": curve.alphas[grid].copy(),
            "Cs_": Cs[grid],
            "l1_ratios_": search.l1_ratios,
            "scores_": results.scores,
            "n_iter_": results.n_iter,
            "coefs_paths_": models if self.fit_intercept else models[..., :-1],
            "cv_curve_": curve,
        }
        return self._keep(data, fitted)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return the score that `scoring` names, as scikit-learn's class does."""
        self._check_fitted()
        what = f"{type(self).__name__}.score"
        refuse_dask(what, X=X, y=y, sample_weight=sample_weight, offset=offset)
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        # A scorer of the user's may itself call score, which must not call it back.
        model = self._copy_with(_scoring_offset=self._offset(offset), scoring=None)
        return get_scorer(self._scoring())(model, X, y, **weighted)

    def _grid(self, problem: Problem) -> tuple[Search, np.ndarray]:
        """What to try, and the same as values of C on all the rows."""
        if self.alphas is not None and self.Cs is not None:
            raise ValueError("Give Cs or alphas, not both: alpha = 1 / (C · total weight).")
        l1_ratios = parameters.listed(self.l1_ratios, "l1_ratios", parameters.share)
        if self.Cs is not None:
            count = parameters.grid_size(self.Cs, "Cs")
            listed = np.logspace(*_C_EXPONENTS, count) if count else self.Cs
            Cs = parameters.listed(listed, "Cs", parameters.inverse_strength)
            # The search holds 1 / C, so that must be finite too.
            parameters.alpha_from(float(Cs.min()), min(problem.total_weight, 1.0), "min(Cs)")
            search = self._plan(1.0 / Cs, l1_ratios, summed=True, keep_models=True)
            return search, np.tile(Cs, (len(l1_ratios), 1))
        wanted = _DEFAULT_GRID_SIZE if self.alphas is None else self.alphas
        count = parameters.grid_size(wanted, "alphas")
        if count:
            alphas = np.array([alpha_grid(problem, count, ratio) for ratio in l1_ratios.tolist()])
        else:
            alphas = parameters.listed(wanted, "alphas")
        search = self._plan(alphas, l1_ratios, summed=False, keep_models=True)
        with np.errstate(divide="ignore", over="ignore"):
            return search, 1.0 / (search.strengths * problem.total_weight)

    def _average_of_folds(
        self, data: Dataset, results: FoldResults, Cs: np.ndarray, l1_ratios: np.ndarray
    ) -> Attributes:
        scored = np.flatnonzero(np.isfinite(results.scores).any(axis=(1, 2)))
        folds = [fold for fold in scored.tolist() if fold not in results.unseen]
        if not folds or results.models is None:
            raise ValueError("refit=False needs a fold that has every class and a score.")
        rows, columns = np.transpose([best_index(results.scores[fold]) for fold in folds])
        model = results.models[folds, rows, columns].mean(axis=0)
        coef, intercept = model[:, :-1].copy(), model[:, -1].copy()
        C, l1_ratio = float(Cs[rows, columns].mean()), float(l1_ratios[rows].mean())
        # The average is no optimum. Solving from it measures its objective, and how far off it is.
        alpha = parameters.other_form(C, data.problem.total_weight)
        optimum = self._fit_at(data, alpha, l1_ratio, (coef, intercept))
        objective = optimum["history_"].objective[:1]
        return optimum | {
            "coef_": coef,
            "intercept_": intercept,
            "C_": C,
            "l1_ratio_": l1_ratio,
            "objective_": float(objective[0]),
            "gap_": max(float(objective[0]) - optimum["objective_"], 0.0) + optimum["gap_"],
            "history_": History(objective=objective, coef=None),
            "standard_errors_": None,
        }

    def _sklearn_twin(self) -> BaseEstimator:
        return self._twin_with(self.l1_ratio_)
