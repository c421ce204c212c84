"""The arguments with which programs written for scikit-learn choose a logistic model."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import linear_model

from ogive._fitting.warnings import warn

_RATIO_OF_PENALTY = {"l2": 0.0, "l1": 1.0, "none": 0.0}
_SKLEARN_DEFAULTS = linear_model.LogisticRegression().get_params()
# Before 1.8, scikit-learn ignores l1_ratio unless `penalty` says to read it.
_SKLEARN_NEEDS_PENALTY = _SKLEARN_DEFAULTS.get("penalty") == "l2"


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
    if _SKLEARN_NEEDS_PENALTY and not alpha:
        return {"penalty": None}
    arguments: dict[str, Any] = {"alpha": alpha} if "alpha" in _SKLEARN_DEFAULTS else {"C": C}
    if not (alpha and l1_ratio):
        return arguments
    arguments["solver"] = "saga"
    if not _SKLEARN_NEEDS_PENALTY:
        return arguments | {"l1_ratio": l1_ratio}
    mixed = {"penalty": "elasticnet", "l1_ratio": l1_ratio}
    return arguments | ({"penalty": "l1"} if l1_ratio == 1 else mixed)


class NamesItsPenalty:
    """Before scikit-learn 1.8, `SelectFromModel` knows an L1 model only by ``penalty == "l1"``.

    There, a model fitted with pure L1 reads so, while `get_params` keeps what the user gave.
    """

    if _SKLEARN_NEEDS_PENALTY:

        @property
        def penalty(self) -> Any:
            state = self.__dict__
            return "l1" if state.get("l1_ratio_") == 1 else state["penalty"]

        @penalty.setter
        def penalty(self, value: Any) -> None:
            self.__dict__["penalty"] = value

        def get_params(self, deep: bool = True) -> dict[str, Any]:
            given = super().get_params(deep)  # type: ignore[misc]
            return given | {"penalty": self.__dict__["penalty"]} if "penalty" in given else given
