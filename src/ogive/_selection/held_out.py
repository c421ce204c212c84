"""Scores a whole path on held-out rows with one matrix product for each block of rows."""

from collections.abc import Callable

import numpy as np

from ogive._fitting.compact import Compact
from ogive._functions import log_sigmoid, softmax
from ogive._selection.dataset import Dataset

# Takes linear scores (rows, n_alphas, n_scores), which it may overwrite, and those rows' y.
# Returns each row's merit, greater being better: (rows, n_alphas, n_targets).
type RowMerit = Callable[[np.ndarray, np.ndarray], np.ndarray]

SQUARED_SCORES = ("neg_mean_squared_error", "r2")
_BLOCK_ENTRIES = 2**17  # larger blocks spend less time in Python, and fall out of the cache
_FEWEST_BLOCK_ROWS = 16  # each block reads all the coefficients again
_SMALLEST_PROBABILITY = np.finfo(np.float64).eps  # where scikit-learn's log_loss clips


def path_scorer(
    data: Dataset, scoring: object, threshold: float
) -> Callable[[Compact, np.ndarray], np.ndarray] | None:
    """A function from (models, rows) to each model's score, or None if `scoring` has no such form.

    `models` is (n_alphas, n_scores, n_features + 1), with the intercepts last.
    """
    merit = _row_merit(data, scoring, threshold)
    if merit is None:
        return None
    weights, offsets = data.weights(), data.offsets()

    def score(models: Compact, rows: np.ndarray) -> np.ndarray:
        relative = weights[rows] / weights[rows].max()  # equal weights then count rows exactly
        mean = _total_merit(merit, data, offsets, models, rows, relative) / relative.sum()
        if scoring == "r2":
            shares = relative / relative.sum()
            mean = _explained_share(-mean, data.y[rows].reshape(len(rows), -1), shares)
        return mean.mean(axis=1)

    return score


def _row_merit(data: Dataset, scoring: object, threshold: float) -> RowMerit | None:
    if data.classes is None:
        return _negative_squared_error if scoring in SQUARED_SCORES else None
    binary = len(data.classes) == 2
    if scoring == "neg_log_loss":
        return _binary_log_likelihood if binary else _multinomial_log_likelihood
    if scoring == "accuracy" and not binary:
        return lambda scores, y: scores.argmax(axis=2, keepdims=True) == y[:, None, None]
    if scoring == "accuracy" and threshold == 0.5:
        return lambda scores, y: (scores > 0) == y[:, None, None]
    return None


def _total_merit(
    merit: RowMerit,
    data: Dataset,
    offsets: np.ndarray | None,
    models: Compact,
    rows: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    X, n_models = data.problem.X, models.shape[0]
    stacked = np.ascontiguousarray(models.values.reshape(-1, models.values.shape[2]).T)
    coefs, intercepts, columns = stacked[:-1], stacked[-1], models.without_last_column().columns
    row_entries = X.size // X.shape[0] + len(intercepts)  # a sparse size counts stored entries
    # Taking columns from a sparse block costs its whole width.
    step = max(max(_BLOCK_ENTRIES, X.shape[1]) // row_entries, _FEWEST_BLOCK_ROWS)
    total = np.zeros(n_models * data.n_targets)
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        scores = (X[block] if columns is None else X[block][:, columns]) @ coefs
        scores += intercepts
        scores = scores.reshape(len(block), *models.shape[:2])
        if offsets is not None:
            scores += offsets[block, None, :]
        merits = merit(scores, data.y[block]).reshape(len(block), -1)
        total += weights[start : start + step] @ merits
    return total.reshape(n_models, -1)


def _negative_squared_error(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    scores -= y.reshape(len(y), 1, -1)
    scores *= scores
    return np.negative(scores, out=scores)


def _binary_log_likelihood(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    scores *= (2.0 * y - 1.0)[:, None, None]
    log_sigmoid(scores, out=scores, n_jobs=1)
    return np.maximum(scores, np.log(_SMALLEST_PROBABILITY), out=scores)


def _multinomial_log_likelihood(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    of_true_class = softmax(scores, out=scores, n_jobs=1)[np.arange(len(y)), :, y]
    return np.log(np.maximum(of_true_class, _SMALLEST_PROBABILITY))


def _explained_share(errors: np.ndarray, y: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """R², with scikit-learn's conventions for one row and for a constant target."""
    if len(y) < 2:
        return np.full_like(errors, np.nan)
    centred = y - y[0]  # exactly zero for a constant target, which subtracting a mean is not
    variance = shares @ (centred - shares @ centred) ** 2
    return 1.0 - np.divide(errors, variance, out=(errors > 0) * 1.0, where=variance > 0)
