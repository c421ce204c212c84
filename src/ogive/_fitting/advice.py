"""What a warning must know of the columns, to give only advice that can help."""

from typing import Any

import numpy as np

from ogive._fitting.descent import GradientDescent
from ogive._fitting.deviations import Moments
from ogive._fitting.problem import Problem

_WIDE_RATIO = 10.0  # of two columns' sizes, past which their units decide how a fit treats them


def has_unequal_units(problem: Problem) -> bool:
    """Whether the penalty weighs on some columns far more than on others."""
    if problem.standardize:
        return False
    deviations = Moments.of(problem).varying()[1]
    return bool(deviations.max(initial=0.0) > _WIDE_RATIO * deviations.min(initial=np.inf))


def descent_advice(problem: Problem, solver: Any) -> str | None:
    """What can help a fit that ended short, if `solver` is gradient descent."""
    if not isinstance(solver, GradientDescent):
        return None
    if _is_raw(problem):
        return (
            "Gradient descent crawls on columns whose sizes or means are far from 1 and 0, as "
            "these are: set standardize=True, or use solver='auto'."
        )
    if solver.decay < 1:
        return "The steps shrink as they go: bring decay closer to 1, or raise max_iter."
    return "Gradient descent needs many steps: raise max_iter or tol, or use solver='auto'."


def _is_raw(problem: Problem) -> bool:
    """Whether the columns' sizes and means, beside the intercept's 1, slow gradient descent."""
    if problem.standardize:
        return False
    means, deviations = Moments.of(problem).varying()
    ones: Any = [1.0] * problem.fit_intercept
    largest = np.append(np.hypot(means, deviations), ones).max(initial=0.0)
    return largest > _WIDE_RATIO * np.append(deviations, ones).min(initial=np.inf)
