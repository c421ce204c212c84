"""Connects the CV estimators to scikit-learn's splitters, scorers and metadata routing."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import sklearn
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from sklearn.utils import metadata_routing

from ogive._estimators import parameters
from ogive._estimators.base import Attributes, LinearModel
from ogive._estimators.scorers import scorer_knowing, takes_weights
from ogive._fitting.compact import Compact
from ogive._fitting.compiled import Start
from ogive._fitting.deviations import with_deviations
from ogive._fitting.path import fit_path
from ogive._fitting.solve import finish_table_path
from ogive._fitting.warnings import warn
from ogive._inputs.matrices import refuse_dask
from ogive._inputs.validation import as_count, as_flag
from ogive._selection.condensed import condensed
from ogive._selection.curve import Curve, average_folds, make_curve
from ogive._selection.dataset import Dataset
from ogive._selection.edge import Grid, warn_at_edge
from ogive._selection.folds import FoldResults, PathScorer, Search, checked_splits, cross_validate
from ogive._selection.held_out import SQUARED_SCORES, path_scorer

type Params = dict[str, Any]

_DEFAULT_FOLDS = 5


class CrossValidated(LinearModel):
    """An estimator that chooses its own penalty."""

    # Groups are the splitter's to ask for.
    __metadata_request__fit: ClassVar = {"groups": metadata_routing.UNUSED}

    _default_scoring: ClassVar[str]  # what scoring=None means

    def get_metadata_routing(self) -> metadata_routing.MetadataRouter:
        """Return where `fit` sends metadata: to the splitter, and to a scorer that is an object."""
        router = metadata_routing.MetadataRouter(owner=self).add_self_request(self)
        mapping = metadata_routing.MethodMapping
        router.add(splitter=self.cv, method_mapping=mapping().add(caller="fit", callee="split"))
        if callable(self.scoring):
            scoring = mapping().add(caller="fit", callee="score")
            router.add(scorer=self.scoring, method_mapping=scoring)
        return router

    def _solver_verbosity(self) -> int:
        return max(super()._solver_verbosity() - 1, 0)  # the first level is the progress bar

    def _scoring(self) -> Any:
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(f"scoring must be a name, a scorer or None, got {self.scoring!r}.")
        return self._default_scoring if self.scoring is None else self.scoring

    def _route(self, data: Dataset, groups: Any, params: Params) -> tuple[Params, Params]:
        """The keywords for the splitter, and for the scorer."""
        refuse_dask(type(self).__name__, groups=groups)
        grouped = {} if groups is None else {"groups": groups}
        weighted = {} if data.sample_weight is None else {"sample_weight": data.sample_weight}
        if not sklearn.get_config()["enable_metadata_routing"]:
            if params:
                raise ValueError(
                    f"fit got {sorted(params)}, which it can pass on to a splitter or scorer only "
                    "under sklearn.set_config(enable_metadata_routing=True)."
                )
            return grouped, self._with_class_weights(data, weighted)
        routed = metadata_routing.process_routing(self, "fit", **grouped, **weighted, **params)
        scored = routed["scorer"]["score"] if callable(self.scoring) else weighted
        router = metadata_routing.get_routing_for_object(self.scoring)
        if not callable(self.scoring) or router.consumes("score", ["sample_weight"]):
            scored = self._with_class_weights(data, scored)
        return routed["splitter"]["split"], scored

    def _with_class_weights(self, data: Dataset, scored: Params) -> Params:
        """Held-out rows count as they would in a fit, or the choice is for another objective."""
        if data.class_weight is None:
            return scored
        if takes_weights(self._scoring()):
            return {**scored, "sample_weight": data.weights()}
        warn(
            "scoring takes no sample_weight, so the held-out scores ignore class_weight. The "
            "choice may then suit the unweighted classes instead.",
            UserWarning,
        )
        return scored

    def _search(
        self,
        data: Dataset,
        y: np.ndarray,
        search: Search,
        groups: Any,
        params: Params,
    ) -> FoldResults:
        """Run the folds. `y` is as the user gave it, for a splitter or scorer of their own."""
        for_splitter, for_scorer = self._route(data, groups, params)
        by_count = _is_count(self.cv)
        cv = _feasible_count(self.cv, data) if by_count else self.cv
        splitter = check_cv(cv, data.y, classifier=data.classes is not None)
        splits = splitter.split(data.problem.X, data.y if by_count else y, **for_splitter)
        splits, scoring = checked_splits(splits, data), self._scoring()
        if scoring in SQUARED_SCORES:
            data, splits = condensed(data, splits)
        quick = path_scorer(data, scoring, getattr(self, "threshold", 0.5))
        score = quick or self._scorer_of_models(data, y, for_scorer)
        results = cross_validate(
            data, splits, search, score, score_is_thread_safe=quick is not None
        )
        self._warn_about_folds(data, results)
        return results

    def _plan(
        self, strengths: np.ndarray, l1_ratios: np.ndarray, *, summed: bool, keep_models: bool
    ) -> Search:
        parameters.rule(self.rule)
        as_flag(self.keep_path, "keep_path")
        return Search(
            strengths=np.array(np.broadcast_to(strengths, (len(l1_ratios), strengths.shape[-1]))),
            l1_ratios=l1_ratios,
            summed=summed,
            solver=parameters.solver(self.solver),
            n_jobs=self.n_jobs,
            verbose=as_count(self.verbose, "verbose", 0),
            keep_models=keep_models,
        )

    def _scorer_of_models(self, data: Dataset, y: np.ndarray, params: Params) -> PathScorer:
        """Hands a scikit-learn scorer one fitted estimator for each strength."""
        scoring, classes, offsets = self._scoring(), data.classes, data.offsets()
        if isinstance(scoring, str) and classes is not None:
            # Codes suit every metric, which not all the labels that fit takes do.
            y, classes = data.y.astype(np.intp), np.arange(len(classes))
        scorer, X = scorer_knowing(scoring, classes), data.problem.X
        blank = type(self)(**self.get_params(deep=False))
        shared: Params = {"n_features_in_": X.shape[1]}
        shared |= {} if classes is None else {"classes_": classes}

        def score(models: Compact, rows: np.ndarray) -> np.ndarray:
            held_out, labels, keywords = X[rows], y[rows], rows_of(params, rows, len(y))
            offset = None if offsets is None else offsets[rows]
            if data.n_scores == 1:
                offset = None if offset is None else offset[:, 0]
                models = models[:, 0] if classes is None else models
            copies = (
                blank._copy_with(
                    coef_=model[..., :-1].copy(),
                    intercept_=model.T[-1].copy(),
                    _scoring_offset=offset,
                    **shared,
                )
                for model in (models[place].toarray() for place in range(models.shape[0]))
            )
            return np.array([float(scorer(copy, held_out, labels, **keywords)) for copy in copies])

        return score

    def _warn_about_folds(self, data: Dataset, results: FoldResults) -> None:
        if results.unconverged is not None:
            self._warn_unconverged(results.unconverged, data.problem, results.where_unconverged())
        if results.unseen and data.classes is not None:
            unseen = data.classes[np.unique(np.concatenate(list(results.unseen.values())))]
            warn(
                f"The training rows of fold(s) {sorted(results.unseen)} lack a class: "
                f"{unseen.tolist()}. Those folds give it no probability, so their scores are poor "
                "at every penalty. Use stratified or fewer folds, or merge the rare class.",
                UserWarning,
            )

    def _curve(self, alphas: np.ndarray, l1_ratios: np.ndarray, scores: np.ndarray) -> Curve:
        name = self._scoring_name()
        return make_curve(alphas, l1_ratios, *average_folds(scores), name, len(scores))

    def _scoring_name(self) -> str:
        scoring = self._scoring()
        return scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")

    def _choose(self, curve: Curve, grid: Grid, data: Dataset, search: Search) -> tuple[int, int]:
        cv = self.cv
        in_order = not cv.shuffle if type(cv) in (KFold, StratifiedKFold) else _is_count(cv)
        warn_at_edge(curve, grid, data, search, in_order)
        return curve.best if parameters.rule(self.rule) == "best" else curve.one_se

    def _path(self, data: Dataset, search: Search, row: int) -> Attributes:
        """`path_`, if it is wanted, at the l1 ratio of this row of the grid."""
        if not self.keep_path or data.has_one_class:
            return {}
        problem = data.problem
        path = fit_path(problem, search.alphas(problem)[row], float(search.l1_ratios[row]))
        finish_table_path(path, problem)
        if not path.converged.all():
            self._warn_unconverged(path, problem, "On the path that keep_path keeps")
        return {"path_": with_deviations(path, problem)}

    def _start_from(self, results: FoldResults, index: tuple[int, int]) -> Start | None:
        model = results.mean_model(index) if parameters.solver(self.solver) == "auto" else None
        return None if model is None else (model[:, :-1], model[:, -1])


def _is_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def _feasible_count(cv: Any, data: Dataset) -> int:
    """Stratifying fails outright when no class has a row for every fold, so use fewer folds."""
    count = _DEFAULT_FOLDS if cv is None else int(cv)
    if data.classes is None or not count <= len(data.y) <= count * len(data.classes):
        return count
    largest = int(np.bincount(data.y.astype(np.intp)).max())
    if not 2 <= largest < count:
        return count
    warn(f"No class has {count} rows, so cv uses {largest} folds instead.", UserWarning)
    return largest


def rows_of(params: Params, rows: np.ndarray, n_rows: int) -> Params:
    """Cut every value that has an entry for each row down to `rows`."""

    def cut(value: Any) -> Any:
        value = np.asarray(value) if isinstance(value, list) and len(value) == n_rows else value
        if getattr(value, "shape", ())[:1] != (n_rows,):
            return value
        return getattr(value, "iloc", value)[rows]

    return {name: cut(value) for name, value in params.items()}
