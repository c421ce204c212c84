"""From ogive's estimators to scikit-learn's own, wherever they sit in a Pipeline."""

import copy
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from ogive._estimators.base import LinearModel


def to_sklearn(model: Any) -> Any:
    """Return a copy of a fitted model that holds only scikit-learn's classes, as skl2onnx needs.

    Parameters
    ----------
    model : an ogive estimator, or a scikit-learn estimator that holds some
        Such as a Pipeline, at any depth: `SelectFromModel`, `OneVsRestClassifier` and a search's
        `best_estimator_` are converted too. An unfitted estimator with no fitted clone beside it,
        such as a search's losing candidate, stays ogive's. `model` is left as it is.

    Raises
    ------
    ValueError
        As the method `to_sklearn` does, if scikit-learn's model would predict something else.
    """
    if isinstance(model, LinearModel):
        return model.to_sklearn()
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"to_sklearn takes an estimator or a Pipeline, not {type(model).__name__}.")
    check_is_fitted(model)
    found: list[LinearModel] = []
    _collect(model, found, set())
    fitted = [each for each in found if hasattr(each, "coef_")]
    twins = {id(each): each.to_sklearn() for each in fitted}
    for template in found:
        if id(template) not in twins and (kin := _fitted_from(template, fitted)):
            twins[id(template)] = clone(twins[id(kin)])
    return copy.deepcopy(model, twins)  # which takes what its memo holds in place of a copy


def _fitted_from(template: LinearModel, fitted: list[LinearModel]) -> LinearModel | None:
    """A meta-estimator keeps the unfitted model that it cloned, beside the fitted clones."""
    kin = [each for each in fitted if type(each) is type(template)]
    spelled = repr(template)
    return next((each for each in kin if repr(each) == spelled), kin[0]) if kin else None


def _collect(value: Any, found: list[LinearModel], visited: set[int]) -> None:
    if id(value) in visited:
        return
    visited.add(id(value))
    if isinstance(value, LinearModel):
        found.append(value)
        return
    if isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, (list, tuple)):
        parts = list(value)
    elif type(value).__module__.startswith("sklearn.") or isinstance(value, BaseEstimator):
        parts = list(getattr(value, "__dict__", {}).values())
    else:
        return
    for part in parts:
        _collect(part, found, visited)
