"""Looks for a direction along which the loss falls for ever, so that no optimum exists.

Such a direction moves only free coefficients, within their bounds. It raises some rows' own
class against the others, and lowers none. Newton's method follows it until those rows are
saturated. So the candidate is the part of the free coefficients that the other rows cannot see.
Separation is reported only when a pass over all rows confirms it.
"""

from libc.math cimport INFINITY, fabs, sqrt

from ogive._data.base cimport step_curvature
from ogive._kernels.loss cimport Curvature
from ogive._runtime cimport blas
from ogive._runtime.long_vectors cimport weighted_squares
from ogive._runtime.vectors cimport copy
from ogive._solvers.gauge cimport complete_features

cdef enum:
    QUICK_PRODUCTS = 12  # on a sample and with an old Hessian, to rule separation out cheaply
    MAX_PRODUCTS = 500
    IDLE_PRODUCTS = 4  # with no lower error, after which a solve ends
    FAINT_TRIES = 4  # each leaves out entries a hundred times larger
    MAX_MOVES = 12  # along a candidate that fails; each doubles it

cdef double SATURATED_MARGIN = 10.0  # of a score; with none so large, no row is saturated
cdef double SATURATED_PROBABILITY = 1e-6
cdef double SEEN_SHARE = 0.05  # of every coefficient; a candidate this small is on its way to zero
cdef double NOISE = 1e-6  # of a coefficient or a score: what is left of an exact zero
cdef double SCORE_NOISE = 1e-9  # of the terms that a score adds up, as the solves amplify rounding
cdef double NEAR_MISS = 0.1  # of the rise; a smaller fall may be the error of the solve
cdef double LARGEST_FALL = 1e-3  # of a score, however large its terms
cdef double TRACE_SHARE = 1e-8  # of its curvature, that a saturated row keeps in a preconditioner


cdef class Separation(Workspace):
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty, self.solver = data, penalty, ConjugateGradients(data, penalty)

    cdef int find(self, Point* point, Hessian hessian, index stride, bint proved) except -1 nogil:
        """Whether the classes are separated, judged from `point`, which was evaluated last."""
        cdef double rise, fall
        cdef bint found = True
        self.take_free_part(point.coef)
        self.data.margins(self.start, &rise, &fall)
        if rise < SATURATED_MARGIN:
            return False
        if fall == 0.0 and self.penalty.lower == NULL:  # the fit itself separates every row
            copy(self.direction, self.start, self.data.size)
            return True
        if proved and hessian.ready:
            self.data.curvature = Curvature(0.01, SATURATED_PROBABILITY, False, 0.0)
            self.data.sample(stride)
            found = self.project(hessian, QUICK_PRODUCTS)
            self.data.sample(1)
        if found:
            found, hessian.ready = self.search(point, hessian), False
        self.data.curvature = step_curvature()
        return found

    cdef int search(self, Point* point, Hessian hessian) except -1 nogil:
        """The other columns can saturate a pure level whatever the sign of its coefficient.
        So if the first candidate leads nowhere, its mirror image is followed too."""
        cdef double loss
        self.has_moved = False
        cdef bint found = self.follow(point, hessian, 1.0)
        if self.has_moved and not found:
            self.data.evaluate(point.coef, &loss, self.limits)
            self.take_free_part(point.coef)
            found = self.follow(point, hessian, -2.0)
        if self.has_moved:
            self.data.evaluate(point.coef, &loss, self.limits)
        return found

    cdef int follow(self, Point* point, Hessian hessian, double first_move) except -1 nogil:
        """A candidate may lower rows that were only well fitted. Moving along it ends their
        saturation, so that they hold back the next."""
        cdef index n_moves
        cdef double rise, fall, loss
        copy(self.moved, point.coef, self.data.size)
        for n_moves in range(MAX_MOVES):
            self.data.curvature = Curvature(0.01, SATURATED_PROBABILITY, True, TRACE_SHARE)
            hessian.refresh(point)
            self.data.curvature.trace = 0.0
            self.drop_unresolved()
            if not self.project(hessian, MAX_PRODUCTS):
                break
            if self.separates(&rise, &fall) or fall < NEAR_MISS * rise and self.refine(hessian):
                return True
            if rise < 1.0 and (n_moves or fall < 1.0):
                break
            blas.add_scaled(
                self.moved, 1.0 if n_moves else first_move, self.direction, self.data.size
            )
            self.data.evaluate(self.moved, &loss, self.limits)
            self.take_free_part(self.moved)
            self.has_moved = True
        return False

    cdef int separates(self, double* rise, double* fall) except -1 nogil:
        """An outlier inflates `rounding`, so each row's fall is also held to its own terms."""
        cdef index i
        for i in range(self.data.size):
            if fabs(self.penalty.next_kink(i, self.start[i], self.direction[i])) < INFINITY:
                self.direction[i] = 0.0  # a bound is in the way
        if self.data.margins(self.direction, rise, fall):
            return False
        return rise[0] >= 1.0 and fall[0] <= min(self.rounding(), NOISE * rise[0], LARGEST_FALL)

    cdef void drop_faint(self, double share) noexcept nogil:
        """The solve can't resolve a coefficient that only serves an outlier, but it is far
        smaller than the rest."""
        cdef index i
        cdef double largest = 0.0
        for i in range(self.data.size):
            largest = max(largest, fabs(self.direction[i]))
        for i in range(self.data.size):
            self.direction[i] *= fabs(self.direction[i]) > share * largest

    cdef int refine(self, Hessian hessian) except -1 nogil:
        """Try the candidate without ever more of its small entries, and then projected on its own
        columns. Returns whether it then separates."""
        cdef index i
        cdef double rise, fall
        self.drop_faint(SCORE_NOISE ** 2)
        copy(self.start, self.direction, self.data.size)
        for i in range(FAINT_TRIES):
            self.drop_faint(SCORE_NOISE * 100.0 ** i)
            if self.separates(&rise, &fall):
                return True
        for i in range(self.data.n_selected_features):
            self.free[i] &= self.start[i] != 0.0
        complete_features(self.data, self.penalty, self.free)
        if self.project(hessian, MAX_PRODUCTS):
            return self.separates(&rise, &fall)
        copy(self.direction, self.start, self.data.size)
        return False

    cdef int take_free_part(self, const double* coef) except -1 nogil:
        cdef index i, size = self.data.size
        self.reserve(&self.direction, 7 * size)
        self.start, self.limits = self.direction + size, self.direction + 2 * size
        self.moved, self.diagonal = self.direction + 3 * size, self.direction + 4 * size
        self.seen, self.free = self.direction + 5 * size, <char*> (self.direction + 6 * size)
        for i in range(size):
            self.free[i] = self.penalty.is_free(i) and not self.penalty.on_kink(i, coef[i])
            self.start[i] = coef[i] if self.free[i] else 0.0
        return 0

    cdef int drop_unresolved(self) except -1 nogil:
        """Beside a gross outlier, the other rows see a coefficient too faintly to object."""
        cdef index i
        self.data.diagonal(self.direction, self.diagonal)
        for i in range(self.data.n_selected_features):
            if 0.0 < self.diagonal[i] * self.start[i] ** 2 < (10.0 * NOISE) ** 2:
                self.start[i], self.free[i] = 0.0, False
        complete_features(self.data, self.penalty, self.free)
        return 0

    cdef double rounding(self) noexcept nogil:
        """What is left of a zero, in the candidate's scores on the rows that are not saturated."""
        return SCORE_NOISE * sqrt(
            weighted_squares(self.data.team, self.diagonal, self.direction, self.data.size)
        )

    cdef int project(self, Hessian hessian, index n_products) except -1 nogil:
        """direction = start − H⁺·H·start. Returns false once little of it is left."""
        cdef index count, best_count = 0, size = self.data.size
        cdef double lowest = INFINITY
        self.solver.reset(0)
        self.data.hessian_product(self.start, self.solver.residual)
        self.solver.start(hessian, self.free)
        copy(self.seen, self.solver.solution, size)
        for count in range(n_products):
            if not self.solver.advance():
                break
            self.solver.turn()
            if self.solver.error < lowest:  # H is singular, so past its rounding the solve diverges
                lowest, best_count = self.solver.error, count
                copy(self.seen, self.solver.solution, size)
            elif count > best_count + IDLE_PRODUCTS * (1 if hessian.is_matrix else 5):
                break
            if not self.tidy(SEEN_SHARE):
                return False
        return self.tidy(NOISE)

    cdef bint tidy(self, double share) noexcept nogil:
        """Set `direction`, without the entries below this share of their coefficient.
        Returns whether a feature is left."""
        cdef index i
        cdef double value
        cdef bint any_left = False
        for i in range(self.data.size):
            value = self.start[i] - self.seen[i]
            if not fabs(value) > share * fabs(self.start[i]):
                value = 0.0
            any_left |= value != 0.0 and i < self.data.n_selected_features
            self.direction[i] = value
        return any_left

    cdef list columns(self):
        """The features that the direction found last moves."""
        cdef index i, count = self.data.n_selected_features, width = self.data.n_outputs
        cdef double largest = 0.0
        self.data.curvature = Curvature(0.0, 0.0, True, 0.0)
        with nogil:
            self.data.diagonal(self.start, self.limits)
        self.data.curvature = step_curvature()
        for i in range(count):
            self.limits[i] = fabs(self.direction[i]) * sqrt(self.limits[i])
            largest = max(largest, self.limits[i])
        return sorted({
            self.data.coordinate(i) // width
            for i in range(count) if self.limits[i] > NOISE * largest
        })
