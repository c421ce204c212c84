"""The fitted attributes by which a model is read: `training_` and the standard errors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ogive._model.inference import Errors, standard_errors
from ogive._model.training import Training, measure
from ogive._selection.dataset import Dataset


def record(
    data: Dataset, fitted: dict[str, Any], mean_alpha: Any, l1_ratio: float, *, optimal: bool = True
) -> dict[str, Any]:
    """For the model in `fitted`, which is the optimum at this penalty unless it is an average."""
    if data.has_one_class:  # its problem was posed without the weights, and was never fitted
        return {"standard_errors_": None, "training_": None}
    problem, coef = data.problem, np.atleast_2d(fitted["coef_"])
    facts = measure(problem, coef, fitted["history_"], fitted["objective_"], mean_alpha, l1_ratio)
    class_weighted = data.class_weight is not None
    if facts["penalised"]:
        errors = Errors(obstacle="penalty")
    elif not (optimal and fitted["converged_"]):
        errors = Errors(obstacle="unconverged" if optimal else "averaged")
    else:
        intercept = np.full(len(coef), fitted["intercept_"])
        errors = standard_errors(problem, coef, intercept, data.request, class_weighted)
    training = Training(
        **facts,
        sample_weighted=data.sample_weight is not None,
        class_weighted=class_weighted,
        covariance=errors.kind,
        n_clusters=data.request.n_clusters,
        obstacle=errors.obstacle,
        dependent=errors.dependent,
    )
    values = errors.values
    if values is not None and (problem.loss.name == "logistic" or fitted["coef_"].ndim == 1):
        values = values[0]
    dof = {} if errors.residual_dof is None else {"residual_dof_": errors.residual_dof}
    return {"standard_errors_": values, "training_": training, **dof}
