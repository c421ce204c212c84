"""The arguments with which programs written for scikit-learn choose a logistic model."""

from typing import Any

import numpy as np
from sklearn import linear_model

from ogive._fitting.warnings import warn

_RATIO_OF_PENALTY = {"l2": 0.0, "l1": 1.0, "none": 0.0}
_SKLEARN_DEFAULTS = linear_model.LogisticRegression().get_params()


def is_unpenalised(penalty: Any) -> bool:
    return penalty is None or penalty == "none"


def l1_ratio_under(penalty: Any, ratios: Any, name: str) -> Any:
    """The l1 ratio, or the list of them, that `penalty` leaves in force."""
    ratios = 0.0 if ratios is None else ratios
    if penalty == "auto":
        return ratios
    kind = "none" if penalty is None else penalty
    if not isinstance(kind, str) or kind not in ("elasticnet", *_RATIO_OF_PENALTY):
        raise ValueError(
            f"penalty must be 'auto', 'l2', 'l1', 'elasticnet' or None, not {penalty!r}."
        )
    if kind not in _RATIO_OF_PENALTY:
        return ratios
    ratio = _RATIO_OF_PENALTY[kind]
    if np.ravel(ratios).tolist() not in ([0.0], [ratio]):
        warn(
            f"penalty={penalty!r} overrides {name}={ratios!r}. Drop penalty to use {name}.",
            UserWarning,
        )
    return ratio


def check_same_model(multi_class: Any, solver: Any, fit_intercept: bool) -> None:
    """Refuse or point out what would make scikit-learn minimise another objective."""
    if multi_class not in ("auto", "multinomial"):
        raise ValueError(
            f"multi_class must be 'auto' or 'multinomial', not {multi_class!r}. For one model a "
            "class, write sklearn.multiclass.OneVsRestClassifier(LogisticRegression()). With two "
            "classes, drop multi_class: the model is the same."
        )
    if solver == "liblinear" and fit_intercept:
        warn(
            "solver='liblinear' penalises the intercept, and ogive does not, so the coefficients "
            "differ from liblinear's. They are those of scikit-learn's other solvers. Drop solver "
            "to silence this.",
            UserWarning,
        )


def sklearn_arguments(C: float, alpha: float, l1_ratio: float) -> dict[str, Any]:
    """How the installed scikit-learn spells a penalty, with a solver that can refit it."""
    arguments: dict[str, Any] = {"alpha": alpha} if "alpha" in _SKLEARN_DEFAULTS else {"C": C}
    return arguments | {"solver": "saga", "l1_ratio": l1_ratio} if alpha and l1_ratio else arguments
