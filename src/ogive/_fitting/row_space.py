"""Wide L2 problems, restated with one column for each row.

Under L2 the optimum lies in the span of the rows. With K = X·D·Xᵀ = L·Lᵀ, for D the inverse
penalty weights, the problem on the columns of L has the same optimum, and is n by n. Its
solution is only a start: the solver checks it, and if need be finishes, on X itself.
"""

import math
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ogive._fitting.compiled import open_solver
from ogive._fitting.deviations import Moments
from ogive._fitting.problem import Problem
from ogive._fitting.row_kernel import row_kernel
from ogive._inputs.matrices import is_sparse
from ogive._inputs.validation import Floats
from ogive._runtime.threads import new_team
from ogive._scoring import Scorer

_MAX_ROWS = 5000  # as for any Gram matrix
_DEPENDENCE_COLUMNS = 2500  # among fewer the solver would look for dependent ones
_WIDTH_PER_ROW = 3  # a narrower X would not shrink enough
_FEWEST_COLUMNS = 200  # below it, the plain Gram matrix is cheaper than this set-up
_ILL_CONDITIONED = 1e7  # past this, rounding hides the penalty from any step on X itself
_DOMINANT = 1e6  # a column whose square is this far above the n-th largest would swamp K
_PASSES_PER_ROOT_CONDITION = 2.3  # of L-BFGS, as counted on wide data
_ORTHOGONAL_PASSES = 25  # the same where the rows are nearly orthogonal
_RUNS, _RUN = 6, 4  # runs of rows from which that is judged, and their length
_SAMPLED_ENTRIES = 1000  # enough for a median, and next to free
_FEWEST_PASSES = 8.0  # of a target that is fitted alone, however strong the penalty
_NEWTON_FACTORS = 5  # that a classifier's fit makes
# Work, in nanoseconds: of a dense entry in a pass, of a sparse row, of a multiply-add in a matrix
# product, and of a Cholesky factor for each n³.
_ENTRY_WORK, _SPARSE_ROW_WORK, _PRODUCT_WORK, _FACTOR_WORK = 0.2, 10.0, 0.01, 1 / 75
_TIGHTER = 1e-6  # the proof on X is far stricter than that on the smaller problem


def _pays(problem: Problem, l2: float) -> bool:
    """Compare its work with what L-BFGS would need at this conditioning."""
    n, p, X = problem.n_samples, problem.n_features, problem.X
    if is_sparse(X) and not (l2 or problem.loss.quadratic) and p > _DEPENDENCE_COLUMNS:
        return False  # the classes are all but surely separated, which a few sparse passes show
    if is_sparse(X):
        pass_work = X.nnz + _SPARSE_ROW_WORK * n
        kernel_work = n * (_SPARSE_ROW_WORK * n + _PRODUCT_WORK * X.nnz)
        sampled = np.square(X.data[:: X.nnz // _SAMPLED_ENTRIES + 1], dtype=float)
        row_square = float(np.median(sampled)) * X.nnz / n  # a few heavy columns slow nothing
    else:
        pass_work, kernel_work = _ENTRY_WORK * n * p, _PRODUCT_WORK * n * n * p
        row_square = 0.5 * np.sum((X[0].astype(float) - X[n // 2]) ** 2)
    heaviest = 1.0 if problem.weights is None else problem.weights.max() / problem.weights.mean()
    condition = problem.loss.largest_curvature * (p if problem.standardize else row_square)
    condition *= heaviest / n / max(l2, 1e-300)
    shrinks = pass_work * (problem.n_targets or 1) >= _ENTRY_WORK * n * n and (
        p >= _WIDTH_PER_ROW * n or bool(problem.n_targets)
    )
    if not ((shrinks and p >= _FEWEST_COLUMNS) or condition > _ILL_CONDITIONED):
        return False
    work = kernel_work + (1 if problem.loss.quadratic else _NEWTON_FACTORS) * _FACTOR_WORK * n**3
    passes = work / pass_work / problem.n_outputs**0.5 / (problem.n_targets or 1)
    if passes > _ORTHOGONAL_PASSES and condition < _ILL_CONDITIONED and _is_isotropic(problem):
        return False
    fewest = _FEWEST_PASSES if problem.n_targets else 0.0
    return bool(passes < max(_PASSES_PER_ROOT_CONDITION * condition**0.5, fewest))


def _is_isotropic(problem: Problem) -> bool:
    """Whether plain least squares has rows so nearly orthogonal that any penalty is easy."""
    X, n = problem.X, problem.n_samples
    plain = problem.weights is None and problem.factors is None and not problem.standardize
    if not (plain and problem.loss.quadratic and problem.fit_intercept and not is_sparse(X)):
        return False
    # Neighbours, since rows that are nearly copies tend to stand together.
    starts = np.linspace(0, n - _RUN, _RUNS).astype(int)
    rows = X[(starts[:, None] + np.arange(_RUN)).ravel()].astype(float)
    rows -= rows.mean(axis=0)
    values = np.linalg.eigvalsh(np.nan_to_num(rows @ rows.T))[1:]
    # For independent rows in d dimensions, this is about the sample's size over d.
    spread = values.var() / values.mean() ** 2
    return bool(spread * n / len(rows) < 1 / _WIDTH_PER_ROW)


class RowSpace:
    """`problem` has the columns of L and then, as they are, X's unpenalised and dominant ones."""

    @classmethod
    def suiting(cls, problem: Problem, l1: float, l2: float) -> RowSpace | None:
        n, p = problem.n_samples, problem.n_features
        most = max(_MAX_ROWS, math.isqrt(problem.X.size) if problem.n_targets else 0)
        if l1 or not n < p or not problem.X.size or n > most or problem.lower is not None:
            return None
        if problem.chunks is not None or not (
            isinstance(problem.X, np.ndarray) or is_sparse(problem.X)
        ):
            return None
        with np.errstate(all="ignore"):  # the solver names a value that is not finite
            if not _pays(problem, l2):
                return None
            solver = open_solver(problem.target(0) if problem.n_targets else problem)
            moments = Moments.in_data(solver.data)
            means, variances = moments.means, moments.variances
            weights = np.ones(p) if problem.factors is None else problem.factors
            if problem.standardize:
                deviating = solver.column_variances()
                weights = weights * np.where(deviating > 0, deviating, 1.0)
            spreads = np.where(weights > 0, variances / weights, 0.0)
            limit = _DOMINANT * np.partition(spreads, -n)[-n]
            # An intercept absorbs any shift, but the kernel can only take one from a copy.
            is_offset = bool(
                problem.fit_intercept
                and not is_sparse(problem.X)
                and np.count_nonzero(means**2 > limit * weights) > n / 8
            )
            spanned = (variances + (0.0 if is_offset else means**2)) / weights <= limit
        if p - spanned.sum() > n or not limit > 0 or not np.isfinite(variances).all():
            return None
        return cls(problem, moments, weights, spanned, is_offset)

    def __init__(
        self, whole: Problem, moments: Moments, weights: Floats, spanned: Any, is_offset: bool
    ) -> None:
        self.moments, centres = moments, moments.means if is_offset else None
        self.X = whole.X if centres is None else whole.X - centres
        self.centres, self.n_jobs, self.kept = centres, whole.n_threads, np.flatnonzero(~spanned)
        self.inverses = np.divide(1.0, weights, out=np.zeros_like(weights), where=spanned)
        kernel = row_kernel(self.X, self.inverses, new_team(self.n_jobs))
        factor, pivots, rank, _ = lapack.dpstrf(kernel.T, lower=1, overwrite_a=1)
        factor, self.pivots = np.tril(factor[:, :rank]), pivots[:rank] - 1
        self.triangle = factor[:rank]
        matrix = np.empty((len(kernel), rank + len(self.kept)))
        matrix[pivots - 1, :rank] = factor
        kept = self.X[:, self.kept]
        matrix[:, rank:] = kept.toarray() if is_sparse(kept) else kept
        self.problem = whole._replace(
            X=matrix,
            factors=np.concatenate([np.ones(rank), weights[self.kept]]),
            standardize=False,
            tol=whole.tol * _TIGHTER,
        )

    def constant_direction(self) -> Floats:
        """The smaller problem's coefficients that give every row the score 1, if any do."""
        ones = np.ones(len(self.pivots))
        spanned = solve_triangular(self.triangle, ones, lower=True, check_finite=False)
        return np.concatenate([spanned, np.zeros(len(self.kept))])

    def expand(
        self, smaller: Floats, intercept: Any, n_threads: int | None = None
    ) -> tuple[Floats, Any]:
        """Coefficients for X, from the smaller problem's along the last axis, and the intercept."""
        stack, rank = smaller.reshape(-1, smaller.shape[-1]), len(self.pivots)
        row_weights = np.zeros((len(stack), self.X.shape[0]))
        row_weights[:, self.pivots] = solve_triangular(
            self.triangle, stack[:, :rank].T, trans="T", lower=True, check_finite=False
        ).T
        product = Scorer(row_weights, np.zeros(len(stack)))
        spanned = product.scores(self.X.T, n_jobs=n_threads or self.n_jobs)
        coef = np.multiply(spanned.T.reshape(len(stack), -1), self.inverses, order="C")
        coef[:, self.kept] = stack[:, rank:]
        coef = coef.reshape(*smaller.shape[:-1], -1)
        return coef, intercept if self.centres is None else intercept - coef @ self.centres
