"""Bootstrap resamples as weights on the rows, and the scores of many models on those rows."""

from typing import Any

import numpy as np

from ogive._functions import log_sigmoid, sigmoid, softmax
from ogive._inputs.validation import Floats
from ogive._kernels.ranking import areas_under_roc
from ogive._scoring import Scorer
from ogive._selection.dataset import Dataset

_SCORED_ENTRIES = 2**20  # models are scored together, by one pass over X, up to so many scores
_SMALLEST_PROBABILITY = np.finfo(np.float64).eps  # where scikit-learn's log_loss clips


class Resampler:
    """Draws rows, or whole groups, with replacement. What has no weight is never drawn.

    If `weights` are counts, a row stands for so many cases, and it is the cases that are drawn.
    """

    def __init__(self, n_rows: int, weights: Any, groups: Any, weights_are_counts: bool) -> None:
        self.weights, self.groups = weights, groups
        self.draws_cases = weights_are_counts and weights is not None and groups is None
        units = np.arange(n_rows) if groups is None else groups
        totals = np.bincount(units, weights)
        self.n_units, self.units = len(totals), np.flatnonzero(totals)
        if len(self.units) < 2:
            raise ValueError("A bootstrap needs at least two rows, or groups, with weight.")

    def draw(self, rng: np.random.Generator, out: Floats) -> None:
        """Fill each row of `out` with one resample's weights."""
        for weights in out:
            if self.draws_cases:
                total = self.weights.sum()
                weights[:] = rng.multinomial(max(round(total), 1), self.weights / total)
                continue
            drawn = rng.integers(len(self.units), size=len(self.units))
            drawn = drawn if len(self.units) == self.n_units else self.units[drawn]
            counts = np.bincount(drawn, minlength=self.n_units)
            weights[:] = counts if self.groups is None else counts[self.groups]
        if self.weights is not None and not self.draws_cases:
            out *= self.weights


def score_names(data: Dataset) -> tuple[str, ...]:
    return ("r2", "mse") if data.classes is None else ("log_loss", "auc", "brier")


def score_models(data: Dataset, coefs: Floats, intercepts: Floats, resamples: Any) -> Floats:
    """Each model's scores on the data and on its own resample: (n_models, 2, n_score_names).

    `coefs` is (n_models, n_scores, n_features). If `resamples` is None, only the data is scored.
    These are scikit-learn's scores, but its functions would take longer than the fits, since they
    check and sort the rows again for every call.
    """
    n_rows, offsets = len(data.y), data.offsets()
    original = np.ones(n_rows) if data.sample_weight is None else data.sample_weight
    step = max(_SCORED_ENTRIES // (n_rows * data.n_scores), 1)
    judge = _judge_values if data.classes is None else _judge_probabilities
    parts = []
    for start in range(0, len(coefs), step):
        own = slice(start, start + step)
        scorer = Scorer(coefs[own].reshape(-1, coefs.shape[-1]), intercepts[own].ravel())
        scores = scorer.scores(data.problem.X, None, 1).reshape(n_rows, -1, data.n_scores)
        scores = np.ascontiguousarray(scores.swapaxes(0, 1))
        if offsets is not None:
            scores += offsets
        weightings = [original[None]] + ([] if resamples is None else [resamples[own]])
        parts.append(judge(scores, data.y, weightings))
    return np.concatenate(parts)


def _means(values: Floats, weights: Floats) -> Floats:
    """Over the rows, which are the second axis of both."""
    sums = (weights[:, None] @ values.reshape(*values.shape[:2], -1))[:, 0]
    return sums / weights.sum(axis=1, keepdims=True)


def _judge_values(scores: Floats, y: Floats, weightings: list[Floats]) -> Floats:
    y = y.reshape(1, len(y), -1)
    scores -= y
    squares, results = np.square(scores, out=scores), []
    for weights in weightings:
        errors = _means(squares, weights)
        centred = y - y[0, weights.argmax(axis=1), None]  # exactly zero for a constant target
        variances = _means(np.square(centred - _means(centred, weights)[:, None]), weights)
        unexplained = np.divide(errors, variances, out=(errors > 0) * 1.0, where=variances > 0)
        results.append([1.0 - unexplained.mean(axis=1), errors.mean(axis=1)])
    return np.moveaxis(np.array(results), 2, 0)


def _judge_probabilities(scores: Floats, y: Any, weightings: list[Floats]) -> Floats:
    if scores.shape[2] == 1:
        areas = _areas(scores[:, :, 0], y > 0, weightings)
        scores *= (1.0 - 2.0 * y)[:, None]  # now the log-odds of the wrong class
        squares = np.square(sigmoid(scores, n_jobs=1))
        logs = log_sigmoid(np.negative(scores, out=scores), out=scores, n_jobs=1)
    else:
        chances, rows = softmax(scores, out=scores, n_jobs=1), np.arange(len(y))
        present = np.flatnonzero(np.bincount(y, weightings[0][0]))
        by_class = [_areas(chances[:, :, code], y == code, weightings) for code in present]
        areas = np.mean(by_class, axis=0)
        logs = np.log(np.maximum(chances[:, rows, y], _SMALLEST_PROBABILITY))
        chances[:, rows, y] -= 1.0
        squares = np.einsum("mik,mik->mi", chances, chances)
    np.maximum(logs, np.log(_SMALLEST_PROBABILITY), out=logs)
    results = [
        [-_means(logs, weights)[:, 0], area, _means(squares, weights)[:, 0]]
        for weights, area in zip(weightings, areas, strict=True)
    ]
    return np.moveaxis(np.array(results), 2, 0)


def _areas(scores: Floats, is_event: Any, weightings: list[Floats]) -> Floats:
    scores = np.ascontiguousarray(scores)
    order, flags = np.argsort(scores, axis=1), is_event.view(np.uint8)
    return np.array([areas_under_roc(scores, order, flags, weights) for weights in weightings])
