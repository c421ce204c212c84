"""Logistic regression that chooses its penalty by cross-validation."""

from typing import Any, Self

import numpy as np

from ogive._estimators import labels, parameters
from ogive._estimators.base import Attributes
from ogive._estimators.classifier import Classifier
from ogive._estimators.penalty import is_unpenalised, l1_ratio_under
from ogive._estimators.record import record
from ogive._estimators.scorers import scorer_knowing
from ogive._estimators.search import CrossValidated
from ogive._estimators.strength import Strength, given_form, read_strength
from ogive._fitting.absent import rank_last
from ogive._fitting.compact import ReadAsArray
from ogive._fitting.grid import alpha_grid
from ogive._fitting.pairing import check_rows
from ogive._fitting.results import History
from ogive._inputs.matrices import refuse_dask
from ogive._inputs.validation import as_flag
from ogive._selection.curve import best_index
from ogive._selection.dataset import Dataset
from ogive._selection.edge import Grid
from ogive._selection.folds import FoldResults

_DEFAULT_GRID_SIZE = 30  # more points sharpen the choice, and each is kept for every fold
_EXPONENTS = {"C": (-4, 4), "alpha": (4, -4)}  # scikit-learn's fixed grids, strongest first


class LogisticRegressionCV(CrossValidated, Classifier):
    """Logistic regression with the penalty that scores best on held-out rows.

    Parameters
    ----------
    alphas, Cs : int or array, optional
        The values of `LogisticRegression`'s alpha or C to try, held fixed across the folds. A count
        spreads so many from 1e-4 to 1e4, strongest first, as in scikit-learn.
    mean_alphas : int or array, optional
        The values of mean_alpha to try instead, or how many to take from the data for each l1
        ratio. With none of the three grids, it is 30.
    l1_ratios : array, default=(0.0,)
    cv : int, splitter or iterable of (train, test), default=5
        A number means that many stratified folds.
    scoring : str or callable, default="auto"
        "auto" chooses by log loss, and `score` returns accuracy. Any scikit-learn scorer does
        both; None is accuracy. Held-out rows count with their sample and class weights.
    rule : {"best", "1se"}, default="best"
        "1se" takes the strongest penalty within one standard error of the best score.
    refit : bool, default=True
        False averages the folds' own best models instead of fitting to all rows.
    keep_path : bool, default=False
        Also fit the whole grid to all the rows, for `path_` and `plot.path`.
    n_jobs : int, optional
        Threads, which work on separate folds. The result does not depend on it.
    verbose : int, default=0
        1 shows a progress bar, and 2 the final fit's iterations as well.
    penalty, fit_intercept, class_weight, threshold, standardize, penalty_factor, bounds, \
categorical_features, missing, handle_unknown, solver, tol, max_iter, random_state, keep_history, \
multi_class, dual, intercept_scaling
        As in `LogisticRegression`. Each fold finds its own deviations.
    use_legacy_attributes : False
        scikit-learn's. The attributes are always laid out as below.

    Attributes
    ----------
    alpha_, C_, mean_alpha_, l1_ratio_ : float
        The choice.
    alphas_, Cs_, mean_alphas_ : ndarray of shape (n_alphas,)
        The grid. Grids from the data for several l1 ratios are (n_l1_ratios, n_alphas).
    l1_ratios_ : ndarray of shape (n_l1_ratios,)
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas)
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas, n_scores, n_dof)
        Each fold's coefficients, followed by the intercept if there is one. Until it is first read,
        and in pickles and model files, it is held without its all-zero columns.
    path_ : Path
        With `keep_path`: the fits to all the rows over the grid, at the chosen l1 ratio.
    cv_curve_ : Curve
        The mean scores, their standard errors, and both rules' choices, by mean_alpha.
    classes_, coef_, intercept_, objective_, gap_, converged_, history_, standard_errors_, \
needs_offset_, n_features_in_, feature_names_in_, categories_, coef_names_
        As in `LogisticRegression`.
    """

    __module__ = "ogive"
    _default_scoring = "accuracy"
    coefs_paths_ = ReadAsArray("coefs_paths_")

    def __init__(
        self,
        *,
        alphas: Any = None,
        Cs: Any = None,
        mean_alphas: Any = None,
        l1_ratios: Any = (0.0,),
        penalty: str | None = "auto",
        cv: Any = 5,
        scoring: Any = "auto",
        rule: str = "best",
        refit: bool = True,
        fit_intercept: bool = True,
        class_weight: Any = None,
        threshold: float = 0.5,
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
        multi_class: str = "auto",
        dual: bool = False,
        intercept_scaling: float = 1.0,
        use_legacy_attributes: bool = False,
    ) -> None:
        self.alphas = alphas
        self.Cs = Cs
        self.mean_alphas = mean_alphas
        self.l1_ratios = l1_ratios
        self.penalty = penalty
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
        self.multi_class = multi_class
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.use_legacy_attributes = use_legacy_attributes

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
        self._check_options()
        refuse_dask(type(self).__name__, X=X, y=y, sample_weight=sample_weight, offset=offset)
        check_rows(X, y)
        y = labels.as_labels(y)
        data = self._dataset(X, y, sample_weight, offset)
        l1_ratios = l1_ratio_under(self.penalty, self.l1_ratios, "l1_ratios")
        l1_ratios = parameters.listed(l1_ratios, "l1_ratios", parameters.share)
        form, grid = self._grid(data, l1_ratios)
        Cs, alphas, mean_alphas = np.moveaxis(grid, 2, 0)
        summed = form != "mean_alpha"
        tried = alphas if summed else mean_alphas
        search = self._plan(tried, l1_ratios, summed=summed, keep_models=True)
        results = self._search(data, y, search, groups, params)
        curve = self._curve(mean_alphas.copy(), l1_ratios, results.scores)
        named = Grid(form, {"C": Cs, "alpha": alphas, "mean_alpha": mean_alphas}[form])
        index = curve.best if data.has_one_class else self._choose(curve, named, data, search)
        if self.refit or data.has_one_class:
            strength, l1_ratio = Strength(*grid[index].tolist()), float(l1_ratios[index[0]])
            fitted = self._fit_at(data, strength, l1_ratio, self._start_from(results, index))
        else:
            averaged = ("alpha", alphas) if form == "alpha" else ("C", Cs)
            fitted = self._average_of_folds(data, results, *averaged, l1_ratios)
        shown = 0 if (grid == grid[0]).all() else slice(None)
        models = results.models if self.fit_intercept else results.models.without_last_column()
        fitted |= {
            "Cs_": Cs[shown].copy(),
            "alphas_": alphas[shown].copy(),
            "mean_alphas_": mean_alphas[shown].copy(),
            "l1_ratios_": l1_ratios,
            "scores_": results.scores,
            "n_iter_": results.n_iter,
            "coefs_paths_": models.for_storage(),
            "cv_curve_": curve,
        }
        return self._keep(data, fitted | self._path(data, search, index[0]))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return the accuracy, or the score that `scoring` names if one was given."""
        if self.scoring in (None, "auto", "accuracy"):
            return super().score(X, y, sample_weight, offset)
        self._check_fitted()
        what = f"{type(self).__name__}.score"
        refuse_dask(what, X=X, y=y, sample_weight=sample_weight, offset=offset)
        check_rows(X, y, sample_weight, offset)
        classes = np.asarray(self.classes_)
        if isinstance(self.scoring, str):  # as in the folds, a named scorer sees class codes
            codes = labels.codes_among(classes, y)
            if codes.min() < 0:
                label = labels.as_labels(y)[codes < 0].tolist()[0]
                raise ValueError(f"y has the label {label!r}, which is not among classes_.")
            y, classes = codes, np.arange(len(classes))
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        # A scorer of the user's may itself call score, which must not call it back.
        model = self._copy_with(
            _scoring_offset=self._offset(offset), scoring=None, classes_=classes
        )
        return scorer_knowing(self._scoring(), classes)(model, X, y, **weighted)

    def _scoring(self) -> Any:
        return "neg_log_loss" if self.scoring == "auto" else super()._scoring()

    def _check_options(self) -> None:
        if not as_flag(self.refit, "refit") and self.rule == "1se":
            raise ValueError("rule='1se' needs refit=True: without it each fold takes its best.")
        if as_flag(self.use_legacy_attributes, "use_legacy_attributes"):
            raise ValueError(
                "use_legacy_attributes=True is not supported: drop it. C_ and l1_ratio_ are "
                "numbers, and the dicts by class are arrays: index scores_[fold, l1_ratio, C] and "
                "coefs_paths_[fold, l1_ratio, C, class]."
            )

    def _grid(self, data: Dataset, l1_ratios: np.ndarray) -> tuple[str, np.ndarray]:
        """The form that was given, and a `Strength` on all the rows for each ratio and point."""
        form, wanted = given_form(self.Cs, self.alphas, self.mean_alphas, suffix="s")
        if is_unpenalised(self.penalty):
            form, wanted = "alpha", [0.0]
        elif wanted is None:
            form, wanted = "mean_alpha", _DEFAULT_GRID_SIZE
        problem, name = data.problem, f"{form}s"
        count = parameters.grid_size(wanted, name)
        if count and form == "mean_alpha":
            rows = [alpha_grid(problem, count, ratio) for ratio in l1_ratios.tolist()]
        else:
            rows = [np.logspace(*_EXPONENTS[form], count) if count else wanted] * len(l1_ratios)

        def read(value: Any, name: str) -> Strength:
            return read_strength(form, value, problem.total_weight, name)

        return form, np.array([parameters.listed(row, name, read) for row in rows])

    def _average_of_folds(
        self,
        data: Dataset,
        results: FoldResults,
        form: str,
        strengths: np.ndarray,
        l1_ratios: np.ndarray,
    ) -> Attributes:
        scored = np.flatnonzero(np.isfinite(results.scores).any(axis=(1, 2)))
        folds = [fold for fold in scored.tolist() if fold not in results.unseen]
        if not folds:
            raise ValueError("refit=False needs a fold that has every class and a score.")
        rows, columns = np.transpose([best_index(results.scores[fold]) for fold in folds])
        model, problem = results.models[folds, rows, columns].mean(), data.problem
        coef, intercept = rank_last(problem, model[:, :-1].copy(), model[:, -1].copy())
        strength = read_strength(form, strengths[rows, columns].mean(), problem.total_weight, form)
        # The average is no optimum. Solving from it measures its objective, and how far off it is.
        l1_ratio = float(l1_ratios[rows].mean())
        optimum = self._fit_at(data, strength, l1_ratio, (coef, intercept))
        objective = optimum["history_"].objective[:1]
        average = optimum | {
            "coef_": coef,
            "intercept_": intercept,
            "objective_": float(objective[0]),
            "gap_": max(float(objective[0]) - optimum["objective_"], 0.0) + optimum["gap_"],
            "history_": History(objective=objective, coef=None),
        }
        return average | record(data, average, strength.mean_alpha, l1_ratio, "averaged")
