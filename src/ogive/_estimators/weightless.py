"""Classes that are in y but have no weight. They stay in `classes_`, and are never predicted."""

from __future__ import annotations

import numpy as np

from ogive._fitting.compiled import with_absent_classes
from ogive._fitting.fit import fit
from ogive._fitting.problem import Problem
from ogive._fitting.results import History, Solution, Status
from ogive._fitting.warnings import warn
from ogive._inputs.matrices import is_dask
from ogive._model.predictor import Predictor
from ogive._selection.dataset import Dataset


def weighted_classes(classes: np.ndarray, totals: np.ndarray) -> np.ndarray | None:
    """Which classes have weight, from each one's total. None if all do."""
    weighted = totals > 0
    if weighted.all():
        return None
    if not weighted.any():
        raise ValueError("The weights leave no class above zero weight.")
    if np.count_nonzero(weighted) == 1:
        warn(
            f"The weights leave only one class, {classes[weighted].tolist()[0]!r}, above zero "
            "weight, so the model always predicts it.",
            UserWarning,
        )
    return weighted


def constant_model(data: Dataset) -> Solution:
    """The fit when one class has all the weight."""
    problem, weighted = data.problem, np.asarray(data.weighted)
    fit(problem._replace(max_iter=1), 1.0, 0.0)  # only a pass over X checks its values
    coef, intercept = with_absent_classes(weighted, np.zeros((1, problem.n_features)), np.zeros(1))
    if len(weighted) == 2:
        coef, intercept = coef[0], intercept[1] - intercept[0]
    return Solution(coef, intercept, 0.0, 0.0, 0, True, Status.CONVERGED, History(np.zeros(1)))


def rank_last(
    problem: Problem, coef: np.ndarray, intercept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The model, with the weightless classes far below the winner on every training row.

    A fixed low score would not do: under L1 or bounds all the fitted classes can score low at once.
    """
    present = problem.present
    coef, intercept = with_absent_classes(present, coef[present], intercept[present])
    fitted = Predictor(coef=coef[present], intercept=intercept[present], n_jobs=problem.n_jobs)
    scores = fitted.decision_function(problem.X)
    if is_dask(scores):
        from ogive._data.chunks.dask_rows import DaskRows

        intercept[~present] += DaskRows(X=scores).reduce(_lowest_winner, min)
    else:
        intercept[~present] += _lowest_winner(scores)
    return coef, intercept


def _lowest_winner(X: np.ndarray) -> float:
    return float(X.max(axis=1).min(initial=0.0))
