"""The validation curve, and the choice of a point on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_TIE = 1e-13  # scores that differ by a smaller share do so only by the rounding of their sums


@dataclass(frozen=True, eq=False)
class Curve:
    """The held-out score of every penalty that was tried.

    Attributes
    ----------
    alphas : ndarray of shape (n_l1_ratios, n_alphas)
        The strengths, in the units of a classifier's ``mean_alpha_`` or a regressor's ``alpha_``.
    l1_ratios : ndarray of shape (n_l1_ratios,)
    mean, standard_error : ndarray of shape (n_l1_ratios, n_alphas)
        The mean score over the folds (greater is better), and its standard error.
    scoring : str
        The name of the score.
    best : (int, int)
        The index of the greatest mean.
    one_se : (int, int)
        The index of the strongest penalty, at the best l1 ratio, whose mean is within one standard
        error of the greatest.
    n_folds : int or None
        None in a model from a file of format 1.
    """

    __module__ = "ogive"

    alphas: np.ndarray
    l1_ratios: np.ndarray
    mean: np.ndarray
    standard_error: np.ndarray
    scoring: str
    best: tuple[int, int]
    one_se: tuple[int, int]
    n_folds: int | None = None


def make_curve(
    alphas: np.ndarray,
    l1_ratios: np.ndarray,
    mean: np.ndarray,
    error: np.ndarray,
    scoring: str,
    n_folds: int,
) -> Curve:
    """Mark both choices on a grid of mean scores."""
    row, column = best_index(mean)
    strongest = int(strongest_near_best(alphas[row], mean[row], error[row], column))
    return Curve(alphas, l1_ratios, mean, error, scoring, (row, column), (row, strongest), n_folds)


def strongest_near_best(alphas: np.ndarray, mean: np.ndarray, error: np.ndarray, best: Any) -> Any:
    """Along the last axis, the strongest penalty within one standard error of that at `best`."""
    top, spread = (np.take_along_axis(each, np.expand_dims(best, -1), -1) for each in (mean, error))
    return np.where(mean >= top - spread - _TIE * abs(top), alphas, -1.0).argmax(axis=-1)


def best_index(scores: np.ndarray) -> tuple[int, int]:
    """Where the greatest score is. As in scikit-learn, a tie goes to the first strength."""
    column, row = divmod(int(first_best(scores.T.ravel())), len(scores))
    return row, column


def first_best(scores: np.ndarray) -> Any:
    """Along the last axis, the first place whose score is the greatest, up to rounding."""
    if not np.isfinite(scores).any(axis=-1).all():
        raise ValueError(
            "No penalty has a finite score: the scoring is undefined on every held-out fold. "
            "Use larger or stratified folds, or another scoring."
        )
    top = np.nanmax(scores, axis=-1, keepdims=True)
    return np.isclose(scores, top, rtol=_TIE, atol=0.0).argmax(axis=-1)


def average_folds(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard error along the first axis, over the folds that could be scored at all."""
    scored = scores[~np.isnan(scores).all(axis=(1, 2))]
    if len(scored) < 2:
        return (scored if len(scored) else scores)[0], np.zeros(scores.shape[1:])
    with np.errstate(invalid="ignore"):  # a scorer may return -inf
        return scored.mean(axis=0), scored.std(axis=0, ddof=1) / np.sqrt(len(scored))
