"""The fitted attributes by which a model is read: `training_` and the standard errors."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np

from ogive._fitting.deviations import Moments
from ogive._model.inference import Errors, standard_errors
from ogive._model.training import Training, measure
from ogive._selection.dataset import Dataset

PENDING = "_pending_record"  # the attribute of a model whose `training_` is not worked out yet

_DEFERRED_ENTRIES = 4096  # of X: a copy of so few costs far less time than measuring them


def is_small(X: Any) -> bool:
    return type(X) is np.ndarray and X.size <= _DEFERRED_ENTRIES


def record(
    data: Dataset,
    fitted: dict[str, Any],
    mean_alpha: Any,
    l1_ratio: float,
    fault: str | None = None,
) -> dict[str, Any]:
    """For the model in `fitted`, and its penalty. `fault` names an obstacle that the caller saw."""
    if data.has_one_class:  # its problem was posed without the weights, and was never fitted
        return {"standard_errors_": None, "training_": None}
    problem = data.problem
    has_penalty = type(mean_alpha) is float and mean_alpha > 0 and problem.factors is None
    if not (
        is_small(problem.X) and has_penalty and problem.lower is None and problem.chunks is None
    ):
        return _measured(data, fitted, mean_alpha, l1_ratio, fault)
    # Measuring would take longer than this fit did, so it waits until someone reads the model.
    # It keeps copies, as the user may change the arrays, or may have cut them from huge ones.
    X, y, weights, offset = problem.X.copy("K"), problem.y.copy(), problem.weights, problem.offset
    problem = problem._replace(X=X, y=y)
    if weights is not None or offset is not None:
        problem = problem._replace(weights=copy(weights), offset=copy(offset))
    sample_weight = None if data.sample_weight is None else data.sample_weight.copy()
    data = Dataset(problem, y, sample_weight, None, data.class_weight, None, data.request)
    fitted = fitted | {"coef_": fitted["coef_"].copy()}
    pending = partial(_measured, data, fitted, mean_alpha, l1_ratio, fault)
    return {"standard_errors_": None, PENDING: pending}


def _measured(
    data: Dataset, fitted: dict[str, Any], mean_alpha: Any, l1_ratio: float, fault: str | None
) -> dict[str, Any]:
    problem, coef = data.problem, np.atleast_2d(fitted["coef_"])
    moments, course = (
        data.moments or Moments.of(problem),
        (fitted["history_"], fitted["objective_"]),
    )
    facts = measure(problem, moments, coef, *course, mean_alpha, l1_ratio)
    class_weighted = data.class_weight is not None
    if facts["penalised"]:
        errors = Errors(obstacle="penalty")
    elif fault or not fitted["converged_"]:
        errors = Errors(obstacle=fault or "unconverged")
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
