"""What a warning must know of the columns, to give only advice that can help."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ogive._fitting.descent import GradientDescent
from ogive._fitting.deviations import Moments
from ogive._fitting.problem import Problem
from ogive._fitting.results import Path, Solution, Status
from ogive._inputs.matrices import is_sparse
from ogive._inputs.validation import Floats

_WIDE_RATIO = 10.0  # of two columns' sizes, past which their units decide how a fit treats them
_GROSS_RATIO = 1e6  # of an entry to a typical one; its square then hides the others from a step


def has_unequal_units(problem: Problem) -> bool:
    """Whether the penalty weighs on some columns far more than on others."""
    if problem.standardize:
        return False
    deviations = Moments.of(problem).varying()[1]
    return bool(deviations.max(initial=0.0) > _WIDE_RATIO * deviations.min(initial=np.inf))


def advice_for(problem: Problem, solver: Any, result: Solution | Path) -> str | None:
    """What can help a fit that ended short, where the problem shows a cause."""
    if isinstance(solver, GradientDescent):
        return _descent_advice(problem, solver)
    statuses = result.statuses if isinstance(result, Path) else result.status
    return _outlier_advice(problem) if np.any(statuses == Status.STALLED) else None


def _outlier_advice(problem: Problem) -> str | None:
    """Names the entry that lies farthest out in its column, if it is gross."""
    X = problem.X
    if not (isinstance(X, np.ndarray) or is_sparse(X)):
        return None
    worst, found = _GROSS_RATIO, None
    for column, (rows, values) in enumerate(_stored_columns(X)):
        sizes = np.abs(values - np.median(values) * (2 * len(rows) > X.shape[0]))
        if sizes.any() and (ratio := sizes.max() / np.median(sizes[sizes > 0])) > worst:
            worst, found = ratio, (rows[sizes.argmax()], column, values[sizes.argmax()])
    if found is None:
        return None
    row, column, value = found
    name = column if problem.feature_names is None else repr(problem.feature_names[column])
    return (
        f"X contains {value:.6g} at row {row}, column {name}, which swamps that column's other "
        "values. If it is a code for a missing value, impute it or drop the row."
    )


def _stored_columns(X: Any) -> Iterator[tuple[Any, Floats]]:
    """The rows and the values of each column."""
    if isinstance(X, np.ndarray):
        yield from ((range(len(X)), values.astype(float)) for values in X.T)
        return
    X = X.tocsc()
    for first, last in pairwise(X.indptr.tolist()):
        yield (
            X.indices[first:last],
            X.data[first:last].astype(float) if last > first else np.zeros(1),
        )


def _descent_advice(problem: Problem, solver: GradientDescent) -> str:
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
