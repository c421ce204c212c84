"""Fits one estimator to the same rows under many sets of weights."""

from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.utils.metadata_routing import get_routing_for_object

from ogive._estimators import parameters
from ogive._estimators.search import CrossValidated
from ogive._fitting.batch import solve_many
from ogive._fitting.results import Status
from ogive._fitting.warnings import ConvergenceWarning, SeparationWarning
from ogive._inputs.table import Table
from ogive._inputs.table_refits import substitute_references
from ogive._inputs.validation import Floats
from ogive._runtime.alerts import held_back
from ogive._selection.dataset import apply_class_weight

# Larger blocks share more of each pass over X. They also take more memory, and balance worse.
_BLOCK_ENTRIES = 2**20
_BLOCK_SIZES = 4, 25

_SEPARATED = "unpenalised columns separate the classes, which any penalty would cure"
_UNCONVERGED = "the fit did not converge"
_NO_ROWS = "a class has no rows"
_CAUSES = {Status.CONVERGED: "", Status.SEPARATED: _SEPARATED, Status.ONE_CLASS: _NO_ROWS}

type Fits = tuple[Any, Any, Any]  # coefficients, intercepts, and why each failed, or ""


class Refitter:
    """Fits `model`, which it owns, to all the rows, and is then ready for other weights.

    Attributes
    ----------
    whole : estimator
        The fit to all the rows. `coef` and `intercept` are its own, with a row for each score.
    block_size : int
        How many sets of weights to give to `fit` at once.
    """

    def __init__(
        self, model: Any, X: Any, y: Any, weights: Any, offset: Any, groups: Any, n_jobs: int
    ) -> None:
        tunes = isinstance(model, CrossValidated)
        quiet = {"verbose": 0, "keep_history": False} | ({"keep_path": False} if tunes else {})
        self.blank = model.set_params(**quiet)
        self.arguments = {"y": y, "offset": offset}
        if tunes and groups is not None and _takes_groups(model.cv):
            self.arguments["groups"] = groups
        self.whole = clone(model).set_params(n_jobs=n_jobs)
        self.whole.fit(X, sample_weight=weights, **self.arguments)
        if self.whole.training_ is None:
            raise ValueError("The weights leave only one class, so there is nothing to resample.")
        self.coef = np.atleast_2d(self.whole.coef_)
        self.intercept = np.full(len(self.coef), self.whole.intercept_)
        with held_back():  # the fit has said it all
            self.data = self.whole._dataset(X, y, weights, offset)
        problem = self.data.problem
        if not tunes:
            problem = self.data.problem = problem.at_strength(self.whole.training_.mean_alpha)
        fills_gaps = problem.encoding is not None and problem.encoding.gaps  # by weighted means
        self.is_batch = (
            not (tunes or problem.n_targets or problem.chunks or fills_gaps)
            and self.data.weighted is None
            and parameters.solver(getattr(model, "solver", "auto")) == "auto"
        )
        if self.is_batch and type(problem.X) is Table:  # which solve_many does not take
            self.data.problem = problem._replace(X=problem.X.tocsr())
        block_size = np.clip(_BLOCK_ENTRIES // problem.n_samples, *_BLOCK_SIZES)
        self.block_size = int(block_size) if self.is_batch else 1
        self.is_thread_safe = not callable(getattr(model, "scoring", None))
        self._config = sklearn.get_config()  # which is a thread's own

    def fit(self, weights: Floats, n_jobs: int) -> Fits:
        """One fit for each row of sample weights. It never warns."""
        if not self.is_batch:
            coef, intercept, cause = self._fit_clone(weights[0], n_jobs)
            return coef, intercept, [cause]
        coefs, intercepts, causes = self._fit_batch(weights, n_jobs)
        problem = self.data.problem
        for row, own in enumerate(weights if problem.loss.per_class else ()):
            if self._lacks_a_class(own):  # solve_many went on without it
                coefs[row], intercepts[row], causes[row] = np.nan, np.nan, _NO_ROWS
        for row, own in enumerate(weights if problem.references else ()):
            if problem.encoding and substitute_references(problem.X, problem.encoding, own):
                coefs[row], intercepts[row], causes[row] = self._fit_clone(own, n_jobs)
        return coefs, intercepts, causes

    def _lacks_a_class(self, weights: Floats) -> bool:
        data = self.data
        if data.classes is None:
            return False
        codes = data.y.astype(np.intp)
        drawn, there = (np.bincount(codes, each) > 0 for each in (weights, data.sample_weight))
        return bool((drawn != there).any())

    def _fit_batch(self, weights: Floats, n_jobs: int) -> Fits:
        data, problem, training = self.data, self.data.problem, self.whole.training_
        if data.class_weight is not None:
            weights = np.array([apply_class_weight(data.class_weight, data.y, w) for w in weights])
        with held_back():
            fits = solve_many(
                problem.X,
                problem.y,
                loss=problem.loss.name,
                alpha=float(training.mean_alpha),
                l1_ratio=training.l1_ratio,
                sample_weight=weights,
                offset=problem.offset,
                coef_init=self.coef.reshape(problem.coef_shape),
                intercept_init=self.intercept,
                penalty_factor=problem.factors,
                bounds=(problem.lower, problem.upper),
                standardize=problem.standardize,
                fit_intercept=problem.fit_intercept,
                tol=problem.tol,
                max_iter=problem.max_iter,
                random_state=problem.seed,
                n_jobs=n_jobs,
            )
        shape = len(weights), *self.coef.shape
        causes = [_CAUSES.get(status, _UNCONVERGED) for status in fits.status.tolist()]
        return fits.coef.reshape(shape), fits.intercept.reshape(shape[:2]), causes

    def _fit_clone(self, weights: Floats, n_jobs: int) -> Fits:
        data = self.data
        if self._lacks_a_class(weights):
            return np.nan, np.nan, _NO_ROWS
        model = clone(self.blank).set_params(n_jobs=n_jobs)
        try:
            with held_back() as warned, sklearn.config_context(**self._config):
                model.fit(data.problem, sample_weight=weights, **self.arguments)
        except ValueError as error:  # the arguments passed the first fit, so the draw is at fault
            return np.nan, np.nan, str(error).rstrip(".")
        cause = ""
        if not model.converged_ and any(issubclass(kind, ConvergenceWarning) for kind in warned):
            separated = any(issubclass(kind, SeparationWarning) for kind in warned)
            cause = _SEPARATED if separated else _UNCONVERGED
        if data.problem.encoding is not None:  # so that the coefficients suit all the rows' X
            data.problem.encoding.restate(model.coef_, model.encoding_)
        return model.coef_, model.intercept_, cause


def _takes_groups(cv: Any) -> bool:
    """scikit-learn's other splitters warn when they are given groups."""
    if hasattr(cv, "get_metadata_routing"):
        return bool(get_routing_for_object(cv).consumes("split", ["groups"]))
    return hasattr(cv, "split")
