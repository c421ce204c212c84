"""The Hessian held as a matrix.

Gradients are exact, so the matrix need not be. It is built from a sample of rows, in float32
where that is safe, and kept up to date by BFGS corrections.
"""

from libc.math cimport INFINITY, isfinite

from ogive._data.base cimport WHOLE, Data
from ogive._runtime cimport blas
from ogive._runtime.vectors cimport all_finite, copy
from ogive._runtime.workspace cimport index
from ogive._solvers.linalg.gram_plan cimport FIRST_ROWS, plan_gram, suits_single
from ogive._solvers.gauge cimport remove_gauge, starts_feature
from ogive._solvers.penalty cimport Penalty

cdef double ROWS_GROWTH = 1.5  # at each rebuild, since later steps need more precision
cdef double SINGLE_WEAKEST = 4e-6  # a smaller scaled eigenvalue drowns in float32 rounding
cdef double DOUBLE_WEAKEST = 1e-12  # the same for float64
cdef double EMPTY_COLUMN = 1e-280  # stands in for the curvature of an all-zero column


cdef class Gram(Hessian):
    """Under L1 or bounds the matrix is `centred`, so that a slope shows what there is to gain."""

    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty, self.model = data, penalty, Quadratic(penalty, data.team)
        self.is_matrix = True

    cdef int begin(self) except -1 nogil:
        cdef index size = self.data.size
        self.ready, self.rows_per_coordinate = False, FIRST_ROWS
        self.precision = EXACT if self.data.holds_gram else ANY
        self.reserve(&self.means, 4 * size)
        self.diagonal, self.step = self.means + size, self.means + 2 * size
        self.change = self.means + 3 * size
        return 0

    cdef GramPlan next_plan(self) noexcept nogil:
        cdef GramPlan plan = plan_gram(self.data, self.rows_per_coordinate, WHOLE)
        plan.single &= self.precision == ANY
        plan.n_rows *= self.precision != EXACT
        return plan

    cdef int refresh(self, Point* point) except -1 nogil:
        cdef index i, size = self.data.size
        self.model.resize(size)
        while True:
            self.plan = self.next_plan()
            self.data.gram(self.plan, self.model.hessian)
            for i in range(size):
                self.diagonal[i] = self.model.hessian[i * size + i]
            self.exact = not (self.plan.n_rows or self.plan.single)
            if self.plan.single and not suits_single(self.diagonal, size):
                self.precision = DOUBLE
            elif not self.exact and self.misses_a_column(point):
                self.precision = EXACT
            else:
                break
        self.complete()
        self.ready, self.drift = True, 0.0
        self.rows_per_coordinate *= ROWS_GROWTH
        return 0

    cdef bint misses_a_column(self, Point* point) noexcept nogil:
        """Whether a column that the matrix takes for empty has a gradient."""
        cdef index i
        for i in range(self.data.size):
            if self.diagonal[i] == 0.0:
                if point.gradient[i] != self.penalty.l2_at(i) * point.coef[i]:
                    return True
        return False

    cdef void complete(self) noexcept nogil:
        """Centre the loss's matrix if need be, and add the L2 term."""
        cdef index i, intercept, size = self.data.size, n_features = self.data.n_selected_features
        cdef double* H = self.model.hessian
        cdef double least, level = self.spanning_level()
        self.centred = not self.penalty.smooth
        self.l2 = self.largest_l2 = self.penalty.l2
        for i in range(n_features if self.centred and self.data.intercept else 0):
            intercept = n_features + self.data.group(i)
            self.means[i] = H[intercept * size + i] / max(self.diagonal[intercept], EMPTY_COLUMN)
            blas.add_scaled(H + i * size, -self.means[i], H + intercept * size, size)
        for i in range(size):
            if self.centred:
                self.centre_gradient(H + i * size, 1.0)
            least = max(level * self.penalty.l2_weights[i], EMPTY_COLUMN)
            self.model.scales[i] = max(self.diagonal[i] + self.penalty.l2_at(i), least)
            H[i * size + i] = max(max(H[i * size + i], 0.0) + self.penalty.l2_at(i), EMPTY_COLUMN)
        self.fix_gauge()

    cdef void fix_gauge(self) noexcept nogil:
        """Give curvature to the directions that change no probability."""
        cdef index place, a, b, size = self.data.size, width = self.data.n_outputs
        cdef double curvature
        cdef double* H = self.model.hessian
        for place in range(size if width > 1 else 0):
            if starts_feature(self.data, place) and self.penalty.is_smooth_at(place):
                curvature = INFINITY
                for a in range(place, place + width):
                    curvature = min(curvature, self.model.scales[a])
                for a in range(place, place + width):
                    for b in range(place, place + width):
                        H[a * size + b] += curvature / width

    cdef void follow_penalty(self) noexcept nogil:
        """Take up a new L2 strength, or stop being `ready`."""
        cdef index i, size = self.data.size
        cdef double added
        cdef double* H = self.model.hessian
        cdef double* scales = self.model.scales
        if self.centred == self.penalty.smooth:
            self.ready = False
        if self.penalty.l2 == self.l2:
            return
        # Taking most of the L2 term away again would leave mostly its rounding and corrections.
        self.ready &= self.penalty.l2 > (1e-4 if self.exact else 0.05) * self.largest_l2
        for i in range(size if self.ready else 0):
            added = (self.penalty.l2 - self.l2) * self.penalty.l2_weights[i]
            H[i * size + i] += added
            scales[i] += added
            self.ready &= H[i * size + i] > 0.0
        self.l2, self.model.cholesky.valid = self.penalty.l2, False

    cdef bint is_weak(self) noexcept nogil:
        """Whether the last solve met a direction whose curvature is lost in the rounding."""
        return self.model.cholesky.weakest < (
            SINGLE_WEAKEST if self.plan.single else DOUBLE_WEAKEST
        )

    cdef int minimise(
        self, const double* start, const double* gradient, double* out
    ) except -1 nogil:
        """out = the minimiser of the quadratic model with the L1 term and the bounds. Returns
        whether there is one."""
        cdef index i, size = self.data.size
        copy(self.change, gradient, size)
        if self.centred:
            self.centre_gradient(self.change, 1.0)
        if not (all_finite(self.model.scales, size) and self.model.minimise(start, self.change)):
            return False
        copy(out, self.model.x, size)
        if self.centred and self.data.intercept:
            for i in range(size):
                self.step[i] = out[i] - start[i]
            self.uncentre_step(self.step, 1.0)
            for i in range(self.data.n_selected_features, size):
                out[i] = start[i] + self.step[i]
        remove_gauge(self.data, self.penalty, out)
        return isfinite(self.model.decrease)

    cdef int solve(self, const double* right, const char* face, double* out) except -1 nogil:
        copy(out, right, self.data.size)
        if self.centred:
            self.centre_gradient(out, 1.0)
        self.model.cholesky.cover(face)
        self.model.cholesky.solve(out, out)
        if self.centred:
            self.uncentre_step(out, 1.0)
        remove_gauge(self.data, self.penalty, out)
        return 0

    cdef void update(self, Point* old, Point* new) noexcept nogil:
        cdef index i
        for i in range(self.data.size):
            self.step[i] = new.coef[i] - old.coef[i]
            self.change[i] = new.gradient[i] - old.gradient[i]
        if self.centred:
            self.uncentre_step(self.step, -1.0)
            self.centre_gradient(self.change, 1.0)
        self.model.update(self.step, self.change)
