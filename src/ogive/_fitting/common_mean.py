"""A start for L1 with no intercept, where several columns have means that dwarf their spread.

The scores are (X − m)·w + m·w, so the means m act as a nearly free intercept, and swamp every
matrix and every slope. With smaller means κ·m they act the same way, and the rest of that
intercept can be an offset. Fitting that twice is the method of multipliers for b = m·w.
"""

import numpy as np

from ogive._fitting.compiled import Start, new_solver, run
from ogive._fitting.problem import Problem

_SWAMPING = 1e6  # a mean, in units of its column's spread, that a Gram matrix can't hold
_SHRUNK = 1e4  # what such means become; smaller ones leave the offset more to do
_SAMPLED_ROWS = 5  # every such fit looks at them, so few
_ROUNDS = 2  # each costs a fit, and shrinks the error in the offset many times
_TIGHTER = 1e-4  # since on X itself a step is very dear


def common_mean_start(problem: Problem, l1: float, l2: float) -> Start | None:
    """None unless this is such a problem. It takes a copy of X."""
    X = problem.X
    if problem.fit_intercept or not l1 or type(X) is not np.ndarray or min(X.shape) < 2:
        return None
    if problem.present is not None:
        return None
    with np.errstate(all="ignore"):  # the solver names a value that is not finite
        rows = np.sort(X[:: -(-len(X) // _SAMPLED_ROWS)], axis=0).astype(float)
        means, spreads = rows[len(rows) // 2], rows[-1] - rows[0]
        ratio = np.sort(np.where(spreads > 0, abs(means) / spreads, 0.0))[-2]
    if not _SWAMPING < ratio < np.inf:
        return None
    share, start = _SHRUNK / ratio, None
    shrunk = problem._replace(X=X - (1.0 - share) * means, tol=_TIGHTER * problem.tol)
    given = (
        np.zeros((len(X), *problem.coef_shape[:-1])) if problem.offset is None else problem.offset
    )
    offset = np.zeros(problem.n_outputs)
    for _ in range(_ROUNDS):
        posed = shrunk._replace(offset=given + offset.reshape(problem.coef_shape[:-1]))
        solver = new_solver(posed)
        solver.expect_ill_conditioning()
        coef = np.atleast_2d(run(posed, solver, l1, l2, start).coef)
        intercepts, terms = offset + share * (coef @ means), abs(coef * means)
        for own, largest, intercept in zip(coef, terms.argmax(axis=1), intercepts, strict=True):
            if own[largest] * means[largest]:
                own[largest] += (intercept - own @ means) / means[largest]
        start, offset = (coef, 0.0), (1.0 - share) * intercepts
    return start
