"""Why the best penalty lies at the edge of its grid, and what could help."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive._fitting.advice import has_unequal_units
from ogive._fitting.grid import alpha_grid
from ogive._runtime.alerts import warn
from ogive._selection.curve import Curve
from ogive._selection.dataset import Dataset
from ogive._selection.folds import Search, checked_splits, cross_validate
from ogive._selection.held_out import path_scorer

_PROBED_STRENGTHS = 8  # of the grid, in the look at shuffled folds
_CLEAR_GAIN = 4.0  # standard errors; noise gains so much only once in hundreds of fits
_LEVEL = 0.05  # of a standard error: halving the strength gains less on a level curve
_ROUNDING = 1e-6  # a grid from the data starts this close to the strength that zeroes everything


class GridEdgeWarning(UserWarning):
    """The best penalty is the weakest or strongest one tried, so a better one may lie beyond."""

    __module__ = "ogive"


@dataclass(frozen=True)
class Grid:
    """A curve's strengths as the user names them."""

    name: str  # of one strength; the parameter that lists them adds an s
    values: np.ndarray  # shaped like the curve's
    has_eps: bool = False  # whether `eps` set its weak end


def warn_at_edge(
    curve: Curve, grid: Grid, data: Dataset, search: Search, folds_in_order: bool
) -> None:
    """Warn if the grid has an inside, and the best strength is not there.

    `folds_in_order` says that each fold is a run of neighbouring rows.
    """
    tried, best = np.unique(curve.alphas[curve.best[0]]), curve.alphas[curve.best]
    if len(tried) < 3 or best == 0 or tried[0] < best < tried[-1]:
        return
    side, value, shown = "weakest", grid.values[curve.best], grid.values[curve.best[0]]
    extend = f"{grid.name}s that go {'below' if value == shown.min() else 'above'} {value:.3g}"
    if best == tried[0]:
        advice = _weak_edge(curve, data, "lower eps" if grid.has_eps else f"pass {extend}")
    else:
        side, advice = "strongest", _strong_edge(curve, data, search, folds_in_order, extend)
    warn(
        f"The best penalty, {grid.name}={value:.3g}, is the {side} of the {len(tried)} tried "
        f"({shown.min():.3g} to {shown.max():.3g}). {advice}",
        GridEdgeWarning,
    )


def _weak_edge(curve: Curve, data: Dataset, remedy: str) -> str:
    alphas, means = curve.alphas[curve.best[0]], curve.mean[curve.best[0]]
    doubled = np.where(alphas >= min(2 * alphas.min(), alphas.max()), alphas, np.inf).argmin()
    advice = f"A better one may lie beyond the edge of the grid: {remedy}."
    if curve.mean[curve.best] - means[doubled] < _LEVEL * curve.standard_error[curve.best]:
        advice = "The score has levelled off there, so these rows need little or no penalty."
    if has_unequal_units(data.problem):
        advice += " The columns' units differ widely, so try standardize=True."
    return advice


def _strong_edge(curve: Curve, data: Dataset, search: Search, in_order: bool, extend: str) -> str:
    row, problem, n_folds = curve.best[0], data.problem, curve.n_folds or 0
    if in_order and _shuffling_helps(data, search, row, n_folds):
        splitter = "KFold" if data.classes is None else "StratifiedKFold"
        return (
            "The cause is the order of the rows: the folds are not shuffled, and on shuffled ones "
            f"a weaker penalty does clearly better. If the order means nothing, pass cv={splitter}"
            f"({n_folds}, shuffle=True). If it is time or groups, pass a splitter for those."
        )
    l1_ratio = float(curve.l1_ratios[row])
    emptying = alpha_grid(problem.target(0) if problem.n_targets else problem, 1, l1_ratio)[0]
    if search.alphas(problem)[curve.best] < emptying * (1 - _ROUNDING):
        return f"A better one may lie beyond the edge of the grid: pass {extend}."
    left = "sets every penalised coefficient to zero" if l1_ratio else "leaves almost nothing"
    return f"It already {left}, so the folds found no sign that the penalised columns predict y."


def _shuffling_helps(data: Dataset, search: Search, row: int, n_folds: int) -> bool:
    """Cross-validate a few of the strengths again, on folds that ignore the order of the rows."""
    strengths = np.unique(search.strengths[row])
    probed = np.unique(np.linspace(0, len(strengths) - 1, _PROBED_STRENGTHS).round().astype(int))
    grid: Any = {"strengths": strengths[None, probed], "l1_ratios": search.l1_ratios[[row]]}
    probe = replace(search, **grid, solver="auto", verbose=0, keep_models=False)
    order = np.random.default_rng(0).permutation(np.flatnonzero(data.weights()))
    if len(order) < 2 * n_folds:
        return False
    if data.classes is not None:  # dealing the rows out class by class stratifies the folds
        order = order[np.argsort(data.y[order], kind="stable")]
    held = np.arange(len(order)) % n_folds
    splits = [(order[held != fold], order[held == fold]) for fold in range(n_folds)]
    scoring = "neg_mean_squared_error" if data.classes is None else "neg_log_loss"
    score: Any = path_scorer(data, scoring, 0.5)
    results = cross_validate(
        data, checked_splits(splits, data), probe, score, score_is_thread_safe=True
    )
    scores = results.scores[:, 0]
    gains = scores[:, :-1] - scores[:, -1:]
    doubt = np.maximum(_CLEAR_GAIN * gains.std(axis=0, ddof=1), scores[:, -1].std(ddof=1))
    return bool((gains.mean(axis=0) > doubt / np.sqrt(n_folds)).any())
