"""A start for a classifier: the mean of fits to a few rows of each chunk, made where it lies.

It takes one light pass, and saves the first two or three heavy ones.
"""

from functools import partial
from typing import Any

import numpy as np

from ogive._fitting.compiled import new_solver, run
from ogive._fitting.problem import Problem, pose
from ogive._inputs.validation import Floats

_STRIDE = 25  # a chunk's fit then costs less than half a pass
_ROWS_PER_COEFFICIENT = 50  # fewer overfit, and no averaging removes that bias
_MOST_ENTRIES = 1 << 22  # in a sample, which is a copy
_MAX_ITER = 60

type _Sums = tuple[int, Floats, Any]  # rows, and the coefficients and intercept times those


def chunk_start(problem: Problem, l1: float, l2: float) -> tuple[Floats, Any] | None:
    """None if the chunks are too small, or if no chunk's fit converges."""
    assert problem.chunks is not None
    rows, survey = problem.chunks.rows, problem.chunks.survey
    fewest = _ROWS_PER_COEFFICIENT * (problem.n_features + 1) * problem.n_outputs
    row_entries = max(survey.n_entries // survey.n_rows, 1)
    most = _MOST_ENTRIES // row_entries
    usual = survey.n_rows // rows.n_chunks // _STRIDE
    if problem.loss.quadratic or problem.present is not None or min(usual, most) < fewest:
        return None
    options = {
        "loss": problem.loss.name,
        "n_classes": problem.n_classes,
        "penalty_factor": problem.factors,
        "bounds": None if problem.lower is None else (problem.lower, problem.upper),
        "standardize": problem.standardize,
        "fit_intercept": problem.fit_intercept,
    }
    sums = rows.reduce(partial(_fit_chunk, options, l1, l2, fewest, most), _add)
    return None if sums is None else (sums[1] / sums[0], sums[2] / sums[0])


def _fit_chunk(
    options: dict[str, Any], l1: float, l2: float, fewest: int, most: int, **chunk: Any
) -> _Sums | None:
    n_rows = chunk["X"].shape[0]
    rows = np.arange(0, n_rows, max(_STRIDE, n_rows // most))
    if len(rows) < fewest:
        return None
    if not isinstance(chunk["X"], np.ndarray):
        chunk["X"] = chunk["X"].tocsr()
    sample = {name: values[rows] for name, values in chunk.items() if values is not None}
    try:
        problem = pose(**sample, **options, max_iter=_MAX_ITER, n_jobs=1)
        fit = run(problem, new_solver(problem), l1, l2)
    except ValueError:  # one class; or a bad value, which the first true pass places
        return None
    if problem.present is not None or not fit.converged:
        return None
    return n_rows, n_rows * fit.coef, n_rows * fit.intercept


def _add(first: _Sums | None, second: _Sums | None) -> _Sums | None:
    if first is None or second is None:
        return first or second
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]
