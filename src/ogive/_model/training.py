"""What a fitted model remembers of its training, so that it can be read without the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive._data.chunks.survey import OUTPUTS
from ogive._fitting.compact import Compact, ReadAsArray
from ogive._fitting.deviations import Moments
from ogive._fitting.problem import Problem
from ogive._fitting.results import History
from ogive._inputs.validation import Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Training:
    """Sums over the rows of one fit. Columns are given by their places in `coef_`.

    Attributes
    ----------
    n_rows : int
        Those with weight.
    total_weight : float
    class_rows : ndarray of shape (n_classes,) or None
        How many of the rows each class has.
    sample_weighted, class_weighted : bool
    deviance : ndarray of shape (n_targets,) or (1,)
        Twice the summed loss, which for least squares is the sum of squared residuals.
    null_deviance : float or None
        That of an intercept alone. None with no intercept, an offset or several targets.
    deviations : ndarray
        The standard deviations of the columns that the model uses, and 0 for the others.
    mean_alpha, l1_ratio : float
        The penalty, against the mean loss. `mean_alpha` may have an entry for each target.
    free, left_out, at_bounds : ndarray of int
        The columns with no penalty in a penalised fit, those held at zero, and those at a bound.
    penalised : bool
    covariance : {"classical", "robust", "clustered"} or None
        What kind of standard errors there are.
    n_clusters : int or None
    obstacle : str or None
        Why there are none.
    dependent : tuple of int
        The columns at fault, if the obstacle is that they are dependent.
    """

    __module__ = "ogive"

    n_rows: int
    total_weight: float
    class_rows: Any
    sample_weighted: bool
    class_weighted: bool
    deviance: Floats
    null_deviance: float | None
    deviations: Floats
    mean_alpha: Any
    l1_ratio: float
    free: Any
    left_out: Any
    at_bounds: Any
    penalised: bool
    covariance: str | None = None
    n_clusters: int | None = None
    obstacle: str | None = None
    dependent: tuple[int, ...] = ()


Training.deviations = ReadAsArray("deviations")  # type: ignore[assignment, misc]

_NO_COLUMNS = np.zeros(0, np.intp)


def measure(
    problem: Problem,
    moments: Moments,
    coef: Floats,
    history: History,
    objective: Any,
    alpha: Any,
    l1_ratio: float,
) -> dict[str, Any]:
    """The fields of `Training` that follow from a fit. `coef` has a row for each score."""
    kept = [] if history.coef is None else [Compact.whole(history.coef)]
    deviations = moments.deviations(Compact.whole(coef), *kept)
    sizes = np.abs(coef[:, deviations.places])
    if problem.standardize:
        sizes *= np.where(deviations.values > 0, deviations.values, 1.0)
    terms = sizes * (l1_ratio + 0.5 * (1.0 - l1_ratio) * sizes)
    terms = terms if problem.factors is None else terms * problem.factors[deviations.places]
    penalty = alpha * (terms.sum(axis=1) if problem.n_targets else terms.sum())
    scale = 2.0 * problem.total_weight
    has_null = problem.fit_intercept and problem.offset is None and not problem.n_targets
    return {
        "total_weight": float(problem.total_weight),
        "deviance": np.array(scale * np.maximum(objective - penalty, 0.0), ndmin=1),
        "null_deviance": scale * moments.null_loss if has_null else None,
        "deviations": deviations,
        "mean_alpha": alpha,
        "l1_ratio": float(l1_ratio),
        **_count_rows(problem),
        **_constrained_columns(problem, coef, bool(np.any(alpha))),
    }


def _count_rows(problem: Problem) -> dict[str, Any]:
    classifies, weights = not problem.loss.quadratic, problem.weights
    if problem.chunks is not None:
        survey, class_rows = problem.chunks.survey, None
        if classifies and weights is None and survey.sums is not None:
            totals = survey.sums.totals[OUTPUTS:].astype(np.int64)
            class_rows = totals if len(totals) > 1 else np.append(survey.n_rows - totals, totals)
        return {"n_rows": survey.n_weighted, "class_rows": class_rows}
    y = problem.y if weights is None else problem.y[weights > 0]
    if problem.loss.per_class:
        class_rows = np.bincount(y.astype(np.intp), minlength=problem.n_classes or 0)
    else:
        n_events = int(y.sum()) if classifies else 0
        class_rows = np.array([len(y) - n_events, n_events]) if classifies else None
    return {"n_rows": len(y), "class_rows": class_rows}


def left_out_columns(problem: Problem) -> Any:
    """Those whose coefficient is held at zero: by its bounds, or as a reference level."""
    references = np.array(problem.references, np.intp)
    if problem.lower is None:
        return references
    return np.union1d(references, np.flatnonzero((problem.lower == 0) & (problem.upper == 0)))


def _constrained_columns(problem: Problem, coef: Floats, has_strength: bool) -> dict[str, Any]:
    left_out, free, at_bounds = left_out_columns(problem), _NO_COLUMNS, _NO_COLUMNS
    if problem.lower is not None:
        touching = ((coef == problem.lower) | (coef == problem.upper)).any(axis=0)
        at_bounds = np.setdiff1d(np.flatnonzero(touching), left_out)
    if problem.factors is not None and has_strength:
        free = np.setdiff1d(np.flatnonzero(problem.factors == 0), left_out)
    penalised = has_strength and len(free) + len(left_out) < problem.n_features
    return {"free": free, "left_out": left_out, "at_bounds": at_bounds, "penalised": penalised}
