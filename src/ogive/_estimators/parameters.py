"""Checks of the parameters that only estimators have. `Problem` checks the rest."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from ogive._fitting.descent import GradientDescent
from ogive._inputs.validation import as_count, as_real

MAX_ITER = 1000


def inverse_strength(value: Any, name: str) -> float:
    """A value of C."""
    if not (isinstance(value, (float, Real)) and float(value) > 0):
        raise ValueError(f"{name} must be a number above 0, or inf for no penalty, not {value!r}.")
    return float(value)


def other_form(value: float, total_weight: float) -> float:
    """alpha from C, or C from alpha."""
    product = value * total_weight
    return 1.0 / product if product else np.inf


def alpha_from(C: float, total_weight: float, name: str) -> float:
    """The strength that a checked C stands for, which must be finite."""
    alpha = other_form(C, total_weight)
    if alpha == np.inf:
        raise ValueError(f"{name}={C!r} is too small: 1 / (C · total weight) overflows. Raise it.")
    return alpha


def share(value: Any, name: str) -> float:
    """A number from 0 to 1."""
    return as_real(value, name, 1.0)


def listed(values: Any, name: str, check: Callable[[Any, str], float] = as_real) -> np.ndarray:
    """One or more numbers, each of which passes `check`, as a new 1-D array."""
    items = np.array(values, dtype=object, ndmin=1)
    if items.ndim != 1 or not items.size:
        raise ValueError(f"{name} must be a list of one or more numbers, not {values!r}.")
    return np.array([check(item, f"{name}[{place}]") for place, item in enumerate(items)])


def grid_size(value: Any, name: str) -> int | None:
    """The count, if `value` asks for so many strengths instead of listing them."""
    return as_count(value, name, 1) if isinstance(value, Integral) else None


def solver(value: Any) -> Any:
    """The default, or a GradientDescent."""
    if isinstance(value, GradientDescent) or (isinstance(value, str) and value == "auto"):
        return value
    raise ValueError(
        f"solver={value!r} is not taken: drop it, as ogive picks the method that suits the problem "
        "and reaches the same optimum. For textbook descent, pass solver=ogive.GradientDescent()."
    )


def rule(value: Any) -> str:
    """How to choose a point on the validation curve."""
    if not isinstance(value, str) or value not in ("best", "1se"):
        raise ValueError(f"rule must be 'best' or '1se', not {value!r}.")
    return value


def seed(random_state: Any) -> Any:
    """scikit-learn also takes a generator of random numbers as `random_state`."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return random_state
