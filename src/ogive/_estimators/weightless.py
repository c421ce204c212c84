"""Classes that are in y but have no weight. They stay in `classes_`, and are never predicted."""

import numpy as np

from ogive._fitting.compiled import with_absent_classes
from ogive._fitting.fit import fit
from ogive._fitting.results import History, Solution, Status
from ogive._fitting.warnings import warn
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
