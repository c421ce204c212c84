"""Keeps a class that has no weight, and so was not fitted, from ever being predicted."""

from functools import partial
from typing import Any

import numpy as np

from ogive._fitting.compiled import with_absent_classes
from ogive._fitting.problem import Problem
from ogive._inputs.validation import Floats
from ogive._scoring import Scorer


def rank_last(problem: Problem, coef: Floats, intercept: Any) -> tuple[Floats, Any]:
    """The model, with the absent classes far below the winner on every training row.

    A fixed low score would not do: under L1, bounds or an offset, all the fitted classes can
    score low at once.
    """
    if (present := problem.present) is None:
        return coef, intercept
    lowest = partial(_lowest_winner, Scorer(coef[present], intercept[present]), present)
    coef, intercept = with_absent_classes(present, coef[present], intercept[present])
    if problem.chunks is None:
        intercept[~present] += lowest(problem.n_jobs, X=problem.X, offset=problem.offset)
    else:
        intercept[~present] += problem.chunks.rows.reduce(partial(lowest, 1), min)
    return coef, intercept


def _lowest_winner(
    scorer: Scorer, present: Any, n_jobs: int | None, *, X: Any, offset: Any = None, **_: Any
) -> float:
    if offset is not None:
        offset = np.asarray(offset, np.float64)
        offset = offset[:, present] - offset[:, ~present].max(axis=1, keepdims=True)
    return float(scorer.scores(X, offset, n_jobs).max(axis=1).min(initial=0.0))
