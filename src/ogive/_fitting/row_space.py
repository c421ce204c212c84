"""Wide dense L2 problems, restated with one column for each row.

Under L2 the optimum lies in the span of the rows. With K = X·D·Xᵀ = L·Lᵀ, for D the inverse
penalty weights, the problem on the columns of L has the same optimum, and is n by n. Its
solution is only a start: the solver checks it, and if need be finishes, on X itself.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ogive import _kernels
from ogive._data.access import Access
from ogive._data.memory import InMemory
from ogive._fitting.problem import Problem, pose
from ogive._inputs.matrices import wrap
from ogive._inputs.validation import Floats
from ogive._scoring import Scorer

_MAX_ROWS = 2000  # as for any Gram matrix
_WIDTH_PER_ROW = 3  # a narrower X would not shrink enough
_FEWEST_COLUMNS = 200  # below it, the plain Gram matrix is cheaper than this set-up
_DOMINANT = 1e6  # a column whose square is this far above the usual variance would swamp K
_PASSES_PER_ROOT_CONDITION = 2.3  # of L-BFGS, as counted on wide data
_TIGHTER = 1e-6  # the check on X is a bound, and far stricter than the smaller problem's gap


def _saves_passes(problem: Problem, l2: float, n_targets: int) -> bool:
    """Compare the cost, in passes over X, with what L-BFGS would need at this conditioning."""
    n, p, X = problem.n_samples, problem.n_features, problem.X
    variance = 0.5 * np.mean((X[0].astype(float) - X[n // 2]) ** 2)
    curvature = problem.loss.largest_curvature
    condition = curvature * (1.0 if problem.standardize else variance) * p / n / max(l2, 1e-300)
    newton_steps = 1 if problem.loss.quadratic else 5
    kernel_passes, step_passes = n / 20, n * n / (15 * p)  # BLAS's speed against memory's
    passes = (kernel_passes + newton_steps * step_passes) / problem.n_outputs**0.5 / n_targets
    return bool(passes < _PASSES_PER_ROOT_CONDITION * condition**0.5)


class RowSpace:
    """`problem` has the columns of L and then, as they are, X's unpenalised and dominant ones."""

    @classmethod
    def suiting(
        cls, problem: Problem, data: Any, l1: float, l2: float, n_targets: int = 1
    ) -> RowSpace | None:
        n, p = problem.n_samples, problem.n_features
        if l1 or p < max(_WIDTH_PER_ROW * n, _FEWEST_COLUMNS) or n > _MAX_ROWS:
            return None
        in_place = isinstance(data, InMemory) and isinstance(problem.X, np.ndarray)
        if not in_place or problem.lower is not None:
            return None
        with np.errstate(all="ignore"):  # the solver names a value that is not finite
            if not _saves_passes(problem, l2, n_targets):
                return None
            columns = Access(data)
            means, variances = columns.column_moments()
            weights = np.ones(p) if problem.factors is None else problem.factors
            if problem.standardize:
                weights = weights * np.where(variances > 0, variances, 1.0)
            sizes = (variances + (means + columns.shift()) ** 2) / weights
            spreads = (variances / weights)[(variances > 0) & (weights > 0)][::16]
            spanned = sizes <= _DOMINANT * (np.median(spreads) if len(spreads) else 0.0)
        if p - spanned.sum() > n or not len(spreads) or not np.isfinite(variances).all():
            return None
        return cls(problem, data.team, weights, spanned)

    def __init__(self, whole: Problem, team: Any, weights: Floats, spanned: np.ndarray) -> None:
        self.X, self.n_jobs, self.kept = whole.X, whole.n_threads, np.flatnonzero(~spanned)
        self.inverses = np.divide(1.0, weights, out=np.zeros_like(weights), where=spanned)
        columns = _kernels.losses.SquaredLoss(np.zeros(len(weights)), self.inverses)
        transposed = Access(InMemory(wrap(self.X.T), columns, team, False))
        transposed.prepare()
        transposed.select()
        kernel = transposed.gram() * self.inverses.sum()
        factor, pivots, rank, _ = lapack.dpstrf(kernel.T, lower=1, overwrite_a=1)
        factor, self.pivots = np.tril(factor[:, :rank]), pivots[:rank] - 1
        self.triangle = factor[:rank]
        matrix = np.empty((len(kernel), rank + len(self.kept)))
        matrix[pivots - 1, :rank] = factor
        matrix[:, rank:] = self.X[:, self.kept]
        self.problem = pose(
            matrix,
            whole.y,
            loss=whole.loss.name,
            sample_weight=whole.weights,
            offset=whole.offset,
            penalty_factor=np.concatenate([np.ones(rank), weights[self.kept]]),
            fit_intercept=whole.fit_intercept,
            n_classes=whole.n_classes,
            tol=whole.tol * _TIGHTER,
            max_iter=whole.max_iter,
            n_jobs=whole.n_threads,
        )

    def expand(self, smaller: Floats) -> Floats:
        """Coefficients for X, from the smaller problem's, along the last axis."""
        stack, rank = smaller.reshape(-1, smaller.shape[-1]), len(self.pivots)
        row_weights = np.zeros((len(stack), len(self.X)))
        row_weights[:, self.pivots] = solve_triangular(
            self.triangle, stack[:, :rank].T, trans="T", lower=True, check_finite=False
        ).T
        spanned = Scorer(row_weights, np.zeros(len(stack))).scores(self.X.T, n_jobs=self.n_jobs)
        coef = np.multiply(spanned.T.reshape(len(stack), -1), self.inverses, order="C")
        coef[:, self.kept] = stack[:, rank:]
        return coef.reshape(*smaller.shape[:-1], -1)
