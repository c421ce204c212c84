"""Least squares reduced to one point or to its Gram matrix, so that a fit makes no pass over X."""

from libc.math cimport INFINITY

from ogive._data.base cimport Data, GramPlan
from ogive._runtime cimport blas
from ogive._runtime.status cimport CONVERGED, RAISED, Status
from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport all_zero, clear, copy
from ogive._runtime.workspace cimport index

cdef enum:
    SCALARS = 2  # at the end of an anchor: the loss there, and at zero

# Of the terms that the loss adds up. It is 100 times their rounding, so that a fit which loses
# more than about seven digits this way gets no proof, and goes back to X.
cdef double CANCELLATION = 4e-14
cdef double WEAKEST = 1e-12  # scaled; the matrix says nothing about a weaker direction


cdef class Anchored(Data):
    """Least squares with no intercept, known only at an anchor. That is enough to prove it.

    `anchor` holds the anchor's coefficients, the gradient there, the value and the loss at zero.
    Its contents may change between fits. `moments` has the columns' means and variances, and
    `sizes` the mean squares of the columns that were multiplied.
    """

    cdef const double[:, ::1] moments
    cdef const double[::1] sizes, anchor
    cdef double* whole
    cdef double* step

    def __init__(self, sizes, moments, anchor, Data rows, Team team):
        cdef index p = rows.n_features
        if (sizes.shape, moments.shape, anchor.shape) != ((p,), (2, p), (2 * p + SCALARS,)):
            raise ValueError("The anchor does not match the data.")
        self.sizes, self.moments, self.anchor = sizes, moments, anchor
        self.set_shape(rows.n_rows, p, 1, False)
        self.team, self.epsilon, self.n_observations = team, rows.epsilon, rows.n_observations
        self.quadratic = self.holds_gram = True
        self.total_weight, self.full_pass_work = 1.0, rows.full_pass_work
        self.reserve(&self.whole, 3 * p)
        clear(self.whole, 3 * p)
        self.step, self.shift = self.whole + p, self.whole + 2 * p

    cdef Status prepare(self) except RAISED nogil:
        self.null_loss = self.anchor[2 * self.n_features + 1]
        return CONVERGED

    cdef void spread(self, const double* vector) noexcept nogil:
        cdef index place
        clear(self.step, self.n_features)
        for place in range(self.size):
            self.step[self.coordinate(place)] = vector[place]

    cdef void gather(self, const double* vector, double* out) noexcept nogil:
        cdef index place
        for place in range(self.size):
            out[place] = vector[self.coordinate(place)]

    cdef double find_gradient(self, const double* coef) noexcept nogil:
        """In `whole`. Returns the loss, which is unknown anywhere else."""
        cdef index p = self.n_features
        self.spread(coef)
        blas.add_scaled(self.step, -1.0, &self.anchor[0], p)
        copy(self.whole, &self.anchor[p], p)
        return self.anchor[2 * p] if all_zero(self.step, p) else INFINITY

    cdef int evaluate(self, const double* coef, double* loss, double* gradient) except -1 nogil:
        loss[0] = max(self.find_gradient(coef), 0.0)
        self.gather(self.whole, gradient)
        return 0

    cdef int column_moments(self, double* means, double* variances) except -1 nogil:
        copy(means, &self.moments[0, 0], self.n_features)
        copy(variances, &self.moments[1, 0], self.n_features)
        return 0

    cdef int diagonal(self, double* sums, double* squares) except -1 nogil:
        self.gather(&self.sizes[0], squares)
        return 0


cdef class NormalEquations(Anchored):
    """The loss ½·dᵀGd + gradient·d + value, at a step d from the anchor."""

    cdef const double[:, ::1] matrix

    def __init__(self, matrix, sizes, moments, anchor, Data rows, Team team):
        Anchored.__init__(self, sizes, moments, anchor, rows, team)
        if matrix.shape != (rows.n_features, rows.n_features):
            raise ValueError("The normal equations do not match the data.")
        self.matrix = matrix

    cdef int select(self, const index* coordinates, index size) except -1 nogil:
        self.pass_work = 0.2 * size * self.n_features
        return Data.select(self, coordinates, size)

    cdef double add_product(self, const double* vector, double* out) noexcept nogil:
        """out += G·vector, over all features. Returns Σ sizes·vector²."""
        cdef index j, p = self.n_features
        cdef double squares = 0.0
        for j in range(p):
            if vector[j] != 0.0:
                blas.add_scaled(out, vector[j], &self.matrix[j, 0], p)
                squares += self.sizes[j] * vector[j] * vector[j]
        return squares

    cdef double find_gradient(self, const double* coef) noexcept nogil:
        cdef index j, p = self.n_features
        cdef const double* anchor = &self.anchor[0]
        cdef double squares = 0.0
        self.spread(coef)
        for j in range(p):
            squares += self.sizes[j] * self.step[j] * self.step[j]
        self.noise = CANCELLATION * (self.null_loss + squares)
        blas.add_scaled(self.step, -1.0, anchor, p)
        copy(self.whole, anchor + p, p)
        self.add_product(self.step, self.whole)
        return anchor[2 * p] + 0.5 * (
            blas.dot(self.step, anchor + p, p) + blas.dot(self.step, self.whole, p)
        )

    cdef int full_gradient(
        self, const double* coef, const double* direction, double* out
    ) except -1 nogil:
        copy(out, self.whole, self.n_features)
        if direction != NULL:
            self.spread(direction)
            self.add_product(self.step, out)
        return 0

    cdef int hessian_product(self, const double* vector, double* out) except -1 nogil:
        cdef double* product = self.whole + 2 * self.n_features  # the shift, which stays zero
        self.spread(vector)
        cdef double squares = self.add_product(self.step, product)
        self.gather(product, out)
        clear(product, self.n_features)
        self.fall = 0.0 if blas.dot(vector, out, self.size) >= WEAKEST * squares else INFINITY
        return 0

    cdef int gram(self, GramPlan plan, double* out) except -1 nogil:
        cdef index place
        for place in range(self.size):
            self.gather(&self.matrix[self.coordinate(place), 0], out + place * self.size)
        return 0

    cdef double gram_work(self, GramPlan plan) noexcept nogil:
        return 0.5 * self.size * self.size
