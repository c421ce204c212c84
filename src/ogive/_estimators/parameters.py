"""Checks of the parameters that only estimators have. `Problem` checks the rest."""

import copy
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from ogive._fitting.descent import GradientDescent
from ogive._inputs.validation import as_count, as_real

MAX_ITER = 1000

# All but liblinear minimise what ogive does, so the choice among them has no effect.
_SKLEARN_SOLVERS = frozenset(
    {"auto", "lbfgs", "liblinear", "sag", "saga", "svd", "cholesky", "lsqr", "sparse_cg"}
    | {"newton-cg", "newton-cholesky", "newton-cd", "newton-cd-gram"}
)


def share(value: Any, name: str) -> float:
    """A number from 0 to 1."""
    return as_real(value, name, 1.0)


def listed(values: Any, name: str, check: Callable[[Any, str], Any] = as_real) -> np.ndarray:
    """One or more numbers, each as `check` returns it, in a new array."""
    items = np.array(values, dtype=object, ndmin=1)
    if items.ndim != 1 or not items.size:
        raise ValueError(f"{name} must be a list of one or more numbers, not {values!r}.")
    return np.array([check(item, f"{name}[{place}]") for place, item in enumerate(items)])


def grid_size(value: Any, name: str) -> int | None:
    """The count, if `value` asks for so many strengths instead of listing them."""
    return as_count(value, name, 1) if isinstance(value, Integral) else None


def solver(value: Any) -> Any:
    """A GradientDescent, or "auto" for any of scikit-learn's names."""
    if isinstance(value, str) and value in _SKLEARN_SOLVERS:
        return "auto"
    if isinstance(value, GradientDescent):
        return value
    raise ValueError(
        f"solver must be 'auto', one of scikit-learn's names, or ogive.GradientDescent() for "
        f"textbook descent, not {value!r}."
    )


def rule(value: Any) -> str:
    """How to choose a point on the validation curve."""
    if not isinstance(value, str) or value not in ("best", "1se"):
        raise ValueError(f"rule must be 'best' or '1se', not {value!r}.")
    return value


def seed(random_state: Any) -> Any:
    """scikit-learn also takes a generator of random numbers as `random_state`."""
    if isinstance(random_state, np.random.RandomState):
        # A copy, as a meta-estimator such as RANSAC goes on to draw its samples from the same one.
        return int(copy.deepcopy(random_state).randint(2**31 - 1))
    return random_state
