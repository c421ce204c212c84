"""The bootstrap: an estimator fitted again on rows drawn with replacement."""

from collections import Counter
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone

from ogive._estimators import parameters
from ogive._estimators.base import ConvergenceWarning, LinearModel
from ogive._estimators.refits import Refitter
from ogive._inputs.groups import as_groups
from ogive._inputs.matrices import refuse_dask
from ogive._inputs.validation import Floats, as_count
from ogive._model.naming import feature_labels
from ogive._runtime.alerts import warn
from ogive._runtime.progress import progress
from ogive._runtime.threads import run_side_by_side, single_threaded_blas, thread_count
from ogive._selection.resamples import Resampler, score_models, score_names


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """What `bootstrap` found. Resamples that failed are in no interval, frequency or score.

    Attributes
    ----------
    coef : ndarray of shape (n_resamples, *model.coef_.shape)
        NaN for a resample that failed.
    intercept : ndarray of shape (n_resamples, *model.intercept_.shape)
    selected : ndarray shaped like ``model.coef_``
        The share of the resamples in which each coefficient is not zero.
    scores : dict
        For "log_loss", "auc" and "brier", or for "r2" and "mse": the apparent score on the
        training rows, and that score corrected for optimism.
    failed : ndarray of bool, of shape (n_resamples,)
    failures : dict
        How many resamples failed, by cause.
    """

    __module__ = "ogive"

    coef: Floats = field(repr=False)
    intercept: Floats = field(repr=False)
    selected: Floats = field(repr=False)
    scores: dict[str, tuple[float, float]]
    failed: Any = field(repr=False)
    failures: dict[str, int]

    @property
    def n_failed(self) -> int:
        return int(self.failed.sum())

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the percentile interval (lower, upper), each shaped like ``model.coef_``."""
        if not (isinstance(level, Real) and 0 < level < 1):
            raise ValueError(f"level must be above 0 and below 1, such as 0.95, not {level!r}.")
        tail = (1.0 - level) / 2
        # This rule leaves the right share outside on average, even with few resamples.
        lower, upper = np.quantile(self.coef[~self.failed], [tail, 1 - tail], 0, method="weibull")
        return lower, upper


def bootstrap(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_resamples: int = 200,
    sample_weight: Any = None,
    offset: Any = None,
    groups: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Bootstrap:
    """Refit a model on resamples of its training rows, for intervals and honest scores.

    A resample is a set of weights, so X is never copied for one. The optimism of a score is how
    much better, on average, a resample's model does on that resample than on all the rows.

    Parameters
    ----------
    model : an ogive estimator, fitted or not
        It is not changed. A CV estimator chooses its penalty again on each resample.
    X, y, sample_weight, offset
        The training data, as for `fit`. Rows are drawn alike and keep their weights. Only under
        ``covariance="classical"`` does a row of weight k stand for k rows to draw from.
    n_resamples : int, default=200
    groups : array of shape (n_samples,), optional
        Draw whole groups instead of rows. A CV estimator's group splitter gets them too.
    random_state : int or RandomState, optional
        None is a fixed seed.
    n_jobs : int, optional
        Threads; None is all that the process may use. The result does not depend on it.
    verbose : int, default=0
        Above 0, show a progress bar.

    Returns
    -------
    Bootstrap
    """
    if not isinstance(model, LinearModel):
        raise TypeError(
            f"bootstrap takes one of ogive's estimators, but got a {type(model).__name__}. For a "
            "Pipeline, pass its last step and the transformed X."
        )
    refuse_dask("bootstrap", X=X, y=y, sample_weight=sample_weight, offset=offset)
    n_resamples, n_threads = as_count(n_resamples, "n_resamples", 2), thread_count(n_jobs)
    seed = 0 if random_state is None else parameters.seed(random_state)
    seed, verbose = as_count(seed, "random_state", 0), as_count(verbose, "verbose", 0)
    _check_same_rows(model, sample_weight, offset, groups)
    refitter = Refitter(clone(model), X, y, sample_weight, offset, groups, n_threads)
    data, whole = refitter.data, refitter.whole
    if hasattr(model, "coef_") and feature_labels(model) != feature_labels(whole):
        raise ValueError("X does not have the columns that the model was fitted on, in order.")
    n_rows = len(data.y)
    resampler = Resampler(
        n_rows,
        data.sample_weight,
        None if groups is None else as_groups(groups, "groups", n_rows),
        weights_are_counts=getattr(model, "covariance", None) == "classical",
    )

    coefs = np.empty((n_resamples, *refitter.coef.shape))
    intercepts, causes = np.empty(coefs.shape[:2]), np.empty(n_resamples, object)
    optimism = np.zeros((n_resamples, len(score_names(data))))
    starts = range(0, n_resamples, refitter.block_size)
    n_workers = min(n_threads, len(starts)) if refitter.is_thread_safe else 1

    def run(number: int, _: int) -> None:
        own = np.arange(n_resamples)[starts[number] :][: refitter.block_size]
        weights = np.empty((len(own), n_rows))
        resampler.draw(np.random.default_rng([seed, number]), weights)
        coefs[own], intercepts[own], causes[own] = refitter.fit(weights, n_threads // n_workers)
        fitted = ~causes[own].astype(bool)
        if fitted.any():
            good, weights = own[fitted], weights if fitted.all() else weights[fitted]
            scores = score_models(data, coefs[good], intercepts[good], weights)
            optimism[good] = scores[:, 1] - scores[:, 0]
        advance(len(own))

    with progress(n_resamples, verbose, "Bootstrapping") as advance, single_threaded_blas():
        run_side_by_side(run, len(starts), n_workers)
        apparent = score_models(data, refitter.coef[None], refitter.intercept[None], None)[0, 0]
    failed, failures = causes.astype(bool), dict(Counter(filter(None, causes)).most_common())
    _report(failures, n_resamples)
    coefs[failed], intercepts[failed] = np.nan, np.nan
    corrected = apparent - optimism[~failed].mean(axis=0)
    pairs = zip(apparent.tolist(), corrected.tolist(), strict=True)
    coefs = coefs.reshape(n_resamples, *whole.coef_.shape)
    return Bootstrap(
        coef=coefs,
        intercept=intercepts[:, 0] if np.ndim(whole.intercept_) == 0 else intercepts,
        selected=(coefs != 0)[~failed].mean(axis=0),
        scores=dict(zip(score_names(data), pairs, strict=True)),
        failed=failed,
        failures=failures,
    )


def _check_same_rows(model: Any, sample_weight: Any, offset: Any, groups: Any) -> None:
    """Without what its fit was given, the resamples would describe another model."""
    training = getattr(model, "training_", None)
    for name, was_given, value in [
        ("offset", getattr(model, "needs_offset_", False), offset),
        ("sample_weight", training and training.sample_weighted, sample_weight),
    ]:
        if was_given and value is None:
            raise ValueError(f"The model was fitted with {name}, so pass {name} to bootstrap too.")
    if training and training.n_clusters and groups is None:
        raise ValueError("The model was fitted with clusters, so pass them to bootstrap as groups.")


def _report(failures: dict[str, int], n_resamples: int) -> None:
    causes = "; ".join(f"in {count}, {cause}" for cause, count in failures.items())
    n_failed = sum(failures.values())
    if n_failed == n_resamples:
        raise ValueError(f"All {n_resamples} resamples failed: {causes}.")
    if n_failed:
        warn(
            f"{n_failed} of {n_resamples} resamples failed: {causes}. Their coefficients are NaN. "
            "The intervals, frequencies and scores rest on the others, so they may understate "
            "the uncertainty.",
            ConvergenceWarning,
        )
