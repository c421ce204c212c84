"""A logistic penalty's strength, which users give in any of three forms."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ogive._inputs.validation import as_real


class Strength(NamedTuple):
    """The form that the user gave is exact, and the other two follow from it."""

    C: float
    alpha: float  # 1 / C, against the summed loss
    mean_alpha: float  # against the mean loss, as the solvers take it


NO_PENALTY = Strength(np.inf, 0.0, 0.0)


def read_strength(form: str, value: Any, total_weight: float, name: str) -> Strength:
    """`form` is a field of `Strength`, and `name` is what errors call the value."""
    if form == "C":
        if not (isinstance(value, (float, Real)) and float(value) > 0):
            raise ValueError(
                f"{name} must be a number above 0, or inf for no penalty, not {value!r}."
            )
        C = float(value)
        strength = Strength(C, 1.0 / C, _inverse(C * total_weight))
    elif form == "alpha":
        alpha = as_real(value, name)
        strength = Strength(_inverse(alpha), alpha, alpha / total_weight)
    else:
        mean_alpha = as_real(value, name)
        alpha = mean_alpha * total_weight
        return Strength(_inverse(alpha), alpha, mean_alpha)
    if strength.mean_alpha == np.inf or strength.alpha == np.inf:
        extreme = "small" if form == "C" else "large"
        raise ValueError(f"{name}={value!r} is too {extreme}: the penalty's strength overflows.")
    return strength


def given_form(C: Any, alpha: Any, mean_alpha: Any, suffix: str = "") -> tuple[str, Any]:
    """The one form that is not None, and its value. With none, that is ("C", None)."""
    if (C is None) + (alpha is None) + (mean_alpha is None) < 2:
        raise ValueError(
            f"Give at most one of C{suffix}, alpha{suffix} and mean_alpha{suffix}: "
            "alpha = 1 / C, and mean_alpha = alpha / total weight."
        )
    if alpha is not None:
        return "alpha", alpha
    return ("C", C) if mean_alpha is None else ("mean_alpha", mean_alpha)


def _inverse(value: float) -> float:
    return 1.0 / value if value else np.inf
