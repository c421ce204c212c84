"""Estimators to and from model files."""

import os
import re
from typing import Any

from sklearn import model_selection

from ogive._estimators.linear import ElasticNet, Lasso, Ridge
from ogive._estimators.linear_cv import ElasticNetCV, LassoCV
from ogive._estimators.logistic import LogisticRegression
from ogive._estimators.logistic_cv import LogisticRegressionCV
from ogive._estimators.ordinary import LinearRegression
from ogive._estimators.ridge_cv import RidgeCV
from ogive._fitting.compact import Compact
from ogive._fitting.descent import GradientDescent
from ogive._fitting.results import History, Path
from ogive._fitting.warnings import warn
from ogive._inputs.encoding import Encoding
from ogive._model import model_file
from ogive._model.json_values import decode, encode
from ogive._model.training import Training
from ogive._selection.curve import Curve

_ESTIMATORS = {
    kind.__name__: kind
    for kind in (
        *(LogisticRegression, LogisticRegressionCV, LinearRegression, Ridge, RidgeCV),
        *(Lasso, LassoCV, ElasticNet, ElasticNetCV),
    )
}
_SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit", "PredefinedSplit"),
    *("LeaveOneOut", "LeaveOneGroupOut", "LeavePOut", "LeavePGroupsOut"),
)
# The classes that a file may hold. Each is rebuilt by passing its fields to its constructor.
_RECORDS: dict[str, type] = {
    **{kind.__name__: kind for kind in (History, GradientDescent, Curve, Compact, Encoding)},
    **{kind.__name__: kind for kind in (Training, Path)},
    **{name: getattr(model_selection, name) for name in _SPLITTERS},
}
_FITTED_NAME = re.compile(r"[A-Za-z]\w*_")
_ALWAYS_FITTED = ("alpha_", "objective_", "gap_", "converged_", "history_", "standard_errors_")
# These only steer a fit, and may be arbitrary objects: the model is whole without them.
_DISPENSABLE = ("cv", "scoring", "random_state")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a JSON file, with exact floats.

    Parameters
    ----------
    model : a fitted ogive estimator
        A scoring function or a splitter of your own is code, so it is left out, with a warning.
    path : str or path
        The file is replaced in one step: a reader, or a failed save, never sees half of one.
    """
    name = type(model).__name__
    if type(model) is not _ESTIMATORS.get(name):
        raise TypeError(
            f"ogive.save takes one of ogive's own estimators, then a path, but got a {name}. "
            "Use pickle for a Pipeline or a subclass."
        )
    coef = model.predictor().coef  # refuses an unfitted model, and undoes sparsify()
    fitted = {
        key: value for key, value in model.__getstate__().items() if _FITTED_NAME.fullmatch(key)
    }
    parameters = _encode_all(model.get_params(deep=False))
    model_file.write(path, name, parameters, _encode_all(fitted | {"coef_": coef}))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file written by `save`, in this or any earlier version, and return the estimator.

    Raises
    ------
    ValueError
        If the file is truncated, inconsistent, not a model, or from a newer format version.
    """
    with model_file.opened(path) as document:
        model_file.predictor_in(document)  # checks that the parts fit together
        parameters = {key: decode(data, _RECORDS) for key, data in document["parameters"].items()}
        model = _ESTIMATORS[document["estimator"]](**parameters)
        for key in dict.fromkeys([*_ALWAYS_FITTED, *document["fitted"]]):
            if not _FITTED_NAME.fullmatch(key):
                raise ValueError(f"{key!r} is not the name of a fitted attribute")
            setattr(model, key, decode(document["fitted"][key], _RECORDS))
    for name in document.get("lost", ()):
        _warn_left_out(name, "the file does not say which column each value is for")
    return model


def _encode_all(values: dict[str, Any]) -> dict[str, Any]:
    encoded = {}
    for name, value in values.items():
        try:
            encoded[name] = encode(value, _RECORDS)
        except TypeError as error:
            if name not in _DISPENSABLE:
                raise TypeError(f"Cannot save {name}: {error}.") from None
            _warn_left_out(name, error)
    return encoded


def _warn_left_out(name: str, reason: object) -> None:
    warn(
        f"The parameter {name} is not saved: {reason}. The loaded model predicts the same, but "
        f"set {name} again before you refit it.",
        UserWarning,
    )
