cimport cython
from libc.math cimport INFINITY

from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport clip, soft_threshold
from ogive._runtime.workspace cimport Workspace, index


@cython.final
cdef class Penalty(Workspace):
    cdef Team team
    cdef index size
    cdef double l1, l2
    cdef const double* l1_weights
    cdef const double* l2_weights
    cdef const double* lower  # both bounds are NULL if there are none
    cdef const double* upper
    cdef double* storage
    cdef double* bounds
    cdef bint smooth, has_free

    cdef int define(
        self, index n_features, index n_outputs, bint intercept, const double* factors,
        const double* variances, const double* lower, const double* upper,
    ) except -1 nogil
    cdef int restrict(self, Penalty whole, const index* coordinates, index size) except -1 nogil
    cdef int open_bounds(self) except -1 nogil
    cdef int pin(self, index i) except -1 nogil
    cdef void set_strengths(self, double l1, double l2, index n_penalisable) noexcept nogil
    cdef double value(self, const double* coef) noexcept nogil
    cdef double l1_term(self, const double* coef) noexcept nogil
    cdef double l2_norm(self, const double* vector) noexcept nogil
    cdef double l1_change(self, const double* old, const double* new) noexcept nogil
    cdef void add_l2(self, const double* vector, double scale, double* out) noexcept nogil

    cdef inline double l1_at(self, index i) noexcept nogil:
        return self.l1 * self.l1_weights[i]

    cdef inline double l2_at(self, index i) noexcept nogil:
        return self.l2 * self.l2_weights[i]

    cdef inline double lower_at(self, index i) noexcept nogil:
        return -INFINITY if self.lower == NULL else self.lower[i]

    cdef inline double upper_at(self, index i) noexcept nogil:
        return INFINITY if self.upper == NULL else self.upper[i]

    cdef inline double feasible(self, index i, double value) noexcept nogil:
        return value if self.lower == NULL else clip(value, self.lower[i], self.upper[i])

    cdef inline double prox(self, index i, double value, double rate) noexcept nogil:
        """The proximal step of the L1 term and the bounds."""
        return self.feasible(i, soft_threshold(value, rate * self.l1_at(i)))

    cdef inline bint is_smooth_at(self, index i) noexcept nogil:
        return self.l1_at(i) == 0.0 and self.lower_at(i) == -INFINITY == -self.upper_at(i)

    cdef inline bint is_free(self, index i) noexcept nogil:
        """Whether it can grow without limit at no cost."""
        return (
            self.l1_at(i) == 0.0 == self.l2_at(i)
            and self.upper_at(i) - self.lower_at(i) == INFINITY
        )

    cdef inline bint is_pinned(self, index i) noexcept nogil:
        return self.lower_at(i) == 0.0 == self.upper_at(i)

    cdef inline bint on_kink(self, index i, double value) noexcept nogil:
        """Whether `value` is at a bound, or at zero under L1."""
        return (
            value == 0.0 and self.l1_at(i) > 0.0
            or value <= self.lower_at(i) or value >= self.upper_at(i)
        )

    cdef inline double next_kink(self, index i, double value, double direction) noexcept nogil:
        """Where a move from `value` first meets a bound or the kink of L1."""
        cdef double bound = self.upper_at(i) if direction > 0.0 else self.lower_at(i)
        if (value < 0.0 if direction > 0.0 else value > 0.0) and self.l1_at(i) > 0.0:
            return min(bound, 0.0) if direction > 0.0 else max(bound, 0.0)
        return bound

    cdef inline double slope(self, index i, double value, double gradient) noexcept nogil:
        """The smallest subgradient: zero just where this coordinate is optimal."""
        if value == 0.0:
            gradient = soft_threshold(gradient, self.l1_at(i))
        else:
            gradient += self.l1_at(i) if value > 0.0 else -self.l1_at(i)
        if value <= self.lower_at(i) and gradient > 0.0:
            return 0.0
        return 0.0 if value >= self.upper_at(i) and gradient < 0.0 else gradient
