"""Least squares on few columns, restated on their Gram matrix for many targets or strengths.

A fit to the restated problem gets its proof only if the matrix kept enough digits. The caller
takes any other back to X.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from ogive._data.access import Access
from ogive._data.cross_products import cross_products
from ogive._data.normal_equations import NormalEquations
from ogive._fitting.compiled import checked, new_solver, open_data
from ogive._fitting.problem import Problem
from ogive._inputs.validation import Floats
from ogive._runtime.factorise import factorise_in_place
from ogive._runtime.threads import new_team
from ogive._solvers.linalg.null_space import HUGE_SQUARE
from ogive._solvers.solver import Solver

_MAX_COLUMNS = 2500
_SMALL_MATRIX = 64  # columns; it is worth having however few rows there are
_SMALL_FACTOR = 200  # the same where the fits share its factor
_PASSES_PER_FIT = 8.0  # what a fit on X costs at the least
_PASSES_PER_RIDGE = 24.0  # what conjugate gradients take as a rule
_ABSENT_EIGENVALUE = 1e-14  # scaled; the rounding of the matrix
_CLEAR_EIGENVALUE = 1e-8  # scaled; free columns with a smaller one are left to X


class Targets(NamedTuple):
    """What the normal equations need of each target, along the first axis."""

    means: Floats
    products: Floats  # with each centred column
    null_losses: Floats

    def anchors(self, coefs: Floats | None = None, gram: Floats | None = None) -> Floats:
        """A row for each target, as `NormalEquations` reads it: at `coefs`, or at zero."""
        p = self.products.shape[1]
        anchors = np.empty((len(self.products), 2 * p + 2))
        anchors[:, -2:], gradients = self.null_losses[:, None], anchors[:, p:-2]
        if coefs is None or gram is None:
            anchors[:, :p], gradients[:] = 0.0, -self.products
            return anchors
        anchors[:, :p] = coefs
        np.matmul(coefs, gram, out=gradients)
        gradients -= self.products
        terms = (np.einsum("ij,ij->i", coefs, each) for each in (gradients, self.products))
        anchors[:, -2] += 0.5 * np.subtract(*terms)
        return anchors


def prepared(problem: Problem) -> tuple[Any, Access]:
    data = open_data(problem)
    access = Access(data)
    checked(problem, access.prepare())
    access.select()
    return data, access


def centred_targets(data: Any, Y: Floats, offsets: Floats, fit_intercept: bool) -> Targets:
    """For the columns of Y. `data` is prepared and this thread's own, and `offsets` are the means
    of its shifted columns."""
    origins, means = cross_products(data, Y)
    return _centred(offsets, origins, means[:-2], means[-2] * fit_intercept, means[-1])


def _centred(
    offsets: Floats, origins: Floats, products: Floats, rises: Floats, squares: Floats
) -> Targets:
    products = blas.dger(-1.0, offsets, rises, a=products, overwrite_a=True).T
    return Targets(origins + rises, products, 0.5 * np.maximum(squares - rises**2, 0.0))


class Restated:
    """The centred Gram matrix of a problem with one target, which serves any target."""

    @classmethod
    def suiting(
        cls, problem: Problem, n_fits: int, penalised: bool, shares_factor: bool = False
    ) -> Restated | None:
        """None if the matrix would not pay, or if unpenalised columns are nearly dependent."""
        p, most = problem.n_features, min(max(problem.n_samples, _SMALL_MATRIX), _MAX_COLUMNS)
        if shares_factor:  # each fit is then two solves, up to a matrix a little larger than X
            most = max(most, math.isqrt(3 * problem.X.size // 2), _SMALL_FACTOR)
        if not problem.loss.quadratic or p > most:
            return None
        data, access = prepared(problem)
        passes = _PASSES_PER_RIDGE if shares_factor else _PASSES_PER_FIT
        if p > _SMALL_MATRIX and access.passes_per_gram() > passes * n_fits:
            return None
        with np.errstate(all="ignore"):  # the solver names a value that is not finite
            restated = cls(problem, data, access)
            is_sound = np.isfinite(restated.gram).all() and restated.is_clear(penalised)
        return restated if is_sound else None

    def __init__(self, problem: Problem, data: Any, access: Access) -> None:
        self.problem, self.data, self.access = problem, data, access
        p, gram = problem.n_features, access.gram()
        self.sizes = gram.diagonal()[:p].copy()
        self.offsets = gram[p, :p].copy() if problem.fit_intercept else np.zeros(p)
        self.gram = gram[:p, :p] - np.outer(self.offsets, self.offsets)
        self.centres = access.shift() + self.offsets
        self.moments = np.array([self.centres, np.maximum(self.gram.diagonal(), 0.0)])
        if problem.standardize and not problem.fit_intercept:
            self.moments = access.column_moments()

    def leave_out(self, direction: Floats) -> None:
        """If X lacks this direction, give it curvature, so that solutions have no part along it."""
        if direction @ self.gram @ direction <= _ABSENT_EIGENVALUE * self.sizes @ direction**2:
            unit = direction / np.linalg.norm(direction)
            self.gram += self.sizes.mean() * np.outer(unit, unit)

    def is_clear(self, penalised: bool) -> bool:
        """Whether the unpenalised and the huge columns are far from dependent."""
        factors = 1.0 if self.problem.factors is None else self.problem.factors
        free = np.flatnonzero((self.sizes > HUGE_SQUARE) | (factors * penalised == 0))
        if not len(free):
            return True
        roundings = (4 * self.data.epsilon) ** 2 * (self.sizes + self.centres**2)
        margins = (_CLEAR_EIGENVALUE * self.sizes + roundings)[free]
        return not lapack.dpotrf(self.gram[np.ix_(free, free)] - np.diag(margins))[1]

    def own_target(self) -> Targets:
        loss, gradient = self.access.evaluate(np.zeros(self.data.n_coordinates))
        p, baseline = len(self.gram), np.array([self.data.baseline])
        rises = -gradient[-1:] * self.problem.fit_intercept
        return _centred(self.offsets, baseline, -gradient[:p, None], rises, np.array([2 * loss]))

    def solver(self, anchor: Floats, n_threads: int) -> Solver:
        """One that reads `anchor` afresh for each fit."""
        team = new_team(n_threads)
        data = NormalEquations(self.gram, self.sizes, self.moments, anchor, self.data, team)
        return new_solver(self.problem, data)

    def intercepts(self, means: Any, coefs: Floats) -> Any:
        return means - coefs @ self.centres

    def ridge_factor(self, l2: float, n_threads: int) -> Floats | None:
        """The upper Cholesky factor of the penalised matrix, if it has one."""
        weights = np.ones(len(self.gram)) if self.problem.factors is None else self.problem.factors
        if self.problem.standardize:
            weights = weights * np.where(self.moments[1] > 0, self.moments[1], 1.0)
        matrix = self.gram.copy()
        matrix.flat[:: len(matrix) + 1] += l2 * weights
        return matrix if factorise_in_place(matrix, new_team(n_threads)) else None
