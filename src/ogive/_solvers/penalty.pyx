"""Σ l1·l1_weights·|w| + l2/2·l2_weights·w², with lower ≤ w ≤ upper, for each coordinate.

Solvers count the L2 term as part of the smooth function, and so of its gradient.
"""

cimport cython
from libc.math cimport fabs, sqrt

from ogive._runtime cimport long_vectors


@cython.final
cdef class Penalty(Workspace):
    def __init__(self, Team team):
        self.team = team

    cdef int define(
        self, index n_features, index n_outputs, bint intercept, const double* factors,
        const double* variances, const double* lower, const double* upper,
    ) except -1 nogil:
        """Spread per-feature arrays, any of which may be NULL, over the coordinates."""
        cdef index j, i, size = (n_features + intercept) * n_outputs
        cdef double factor, variance
        self.reserve(&self.storage, size * (1 + (variances != NULL)))
        cdef double* l1_weights = self.storage
        cdef double* l2_weights = self.storage + (size if variances != NULL else 0)
        self.size, self.l1_weights, self.l2_weights = size, l1_weights, l2_weights
        self.lower = self.upper = NULL
        if lower != NULL:
            self.open_bounds()
        for j in range(n_features + intercept):
            factor = 0.0 if j == n_features else 1.0 if factors == NULL else factors[j]
            variance = 1.0 if j == n_features or variances == NULL else variances[j]
            for i in range(j * n_outputs, (j + 1) * n_outputs):
                l1_weights[i] = factor if variance == 1.0 else factor * sqrt(variance)
                l2_weights[i] = factor * variance
                if lower != NULL and j < n_features:
                    self.bounds[i], self.bounds[size + i] = lower[j], upper[j]
        return 0

    cdef int open_bounds(self) except -1 nogil:
        cdef index i
        self.reserve(&self.bounds, 2 * self.size)
        self.lower, self.upper = self.bounds, self.bounds + self.size
        for i in range(self.size):
            self.bounds[i], self.bounds[self.size + i] = -INFINITY, INFINITY
        return 0

    cdef int pin(self, index i) except -1 nogil:
        """Hold a coordinate at zero, until the next `define`."""
        if self.lower == NULL:
            self.open_bounds()
        self.bounds[i] = self.bounds[self.size + i] = 0.0
        return 0

    cdef int restrict(self, Penalty whole, const index* coordinates, index size) except -1 nogil:
        """Become the penalty of `whole` on these coordinates; NULL means all."""
        cdef const double** sources[4]
        cdef const double** targets[4]
        cdef index array, i
        sources[:] = [&whole.l1_weights, &whole.l2_weights, &whole.lower, &whole.upper]
        targets[:] = [&self.l1_weights, &self.l2_weights, &self.lower, &self.upper]
        self.size = size
        if coordinates != NULL:
            self.reserve(&self.storage, 4 * size)
        for array in range(4):
            targets[array][0] = sources[array][0]
            if coordinates != NULL and sources[array][0] != NULL:
                targets[array][0] = self.storage + array * size
                for i in range(size):
                    self.storage[array * size + i] = sources[array][0][coordinates[i]]
        return 0

    cdef void set_strengths(self, double l1, double l2, index n_penalisable) noexcept nogil:
        """Also notes whether all is smooth, and whether a coefficient can grow at no cost."""
        cdef index i
        cdef bint smooth = True, has_free = False
        self.l1, self.l2 = l1, l2
        for i in range(n_penalisable):
            smooth &= self.is_smooth_at(i)
            has_free |= self.is_free(i)
        self.smooth, self.has_free = smooth, has_free

    cdef double value(self, const double* coef) noexcept nogil:
        return self.l1_term(coef) + 0.5 * self.l2_norm(coef)

    cdef double l1_term(self, const double* coef) noexcept nogil:
        cdef double total = 0.0
        cdef index i
        for i in range(self.size if self.l1 > 0.0 else 0):
            total += self.l1_weights[i] * fabs(coef[i])
        return self.l1 * total

    cdef double l2_norm(self, const double* vector) noexcept nogil:
        """Σ l2·l2_weights·vector²"""
        if self.l2 == 0.0:
            return 0.0
        return self.l2 * long_vectors.weighted_squares(
            self.team, self.l2_weights, vector, self.size
        )

    cdef double l1_change(self, const double* old, const double* new) noexcept nogil:
        """Of the L1 term, summed so that a tiny step keeps its digits."""
        cdef double change = 0.0
        cdef index i
        for i in range(self.size if self.l1 > 0.0 else 0):
            change += self.l1_weights[i] * (fabs(new[i]) - fabs(old[i]))
        return self.l1 * change

    cdef void add_l2(self, const double* vector, double scale, double* out) noexcept nogil:
        """out += scale · l2_weights · vector"""
        if scale != 0.0:
            long_vectors.add_product(self.team, out, out, scale, self.l2_weights, vector, self.size)
