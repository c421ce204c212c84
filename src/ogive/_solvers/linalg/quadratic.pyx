"""Minimises g·d + dᵀHd/2 + the L1 term of x = start + d, within the bounds, for a dense H.

An active-set method: it solves on the face of the coordinates that are not at a kink, by Cholesky,
however correlated the columns are, and then admits a few more.
"""

from libc.math cimport INFINITY, fabs, nextafter
from libc.string cimport memset

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport clear, copy, largest

cdef enum:
    MAX_ROUNDS = 500

# How many enter at once. With more, most would be pushed back, and each of those costs a solve.
cdef double LEAST_ROOM = 16
cdef double ROOM = 0.06  # of the face
cdef double SLOW_ROUND = 0.02  # of the decrease so far; a rough search ends on gaining less
cdef double NEGLIGIBLE_GAIN = 1e-9  # of the decrease so far; ends ties between equal columns


cdef class Quadratic(Workspace):
    """After `minimise`, `x` is the minimiser and `slope` is g + H·d there.

    A decrease above `rough_above` is more than the model can be trusted for, so it is left rough.
    """

    def __init__(self, Penalty penalty, Team team):
        self.penalty, self.team, self.cholesky = penalty, team, Cholesky(team)

    cdef int resize(self, index size) except -1 nogil:
        """Make room for a new `hessian` and its `scales`, which the caller fills."""
        self.size = size
        self.reserve(&self.hessian, size * size)
        self.reserve(&self.scales, 6 * size)
        self.x, self.slope = self.scales + size, self.scales + 2 * size
        self.direction, self.product = self.scales + 3 * size, self.scales + 4 * size
        self.free = <char*> (self.scales + 5 * size)
        self.entering = self.free + size
        return self.cholesky.attach(self.hessian, self.scales, size)

    cdef int minimise(self, const double* start, const double* gradient) except -1 nogil:
        """Returns false if H turned out not to be positive definite."""
        copy(self.x, start, self.size)
        copy(self.slope, gradient, self.size)
        self.work = 0.0
        if not self.penalty.smooth:
            return self.search_faces(start, gradient)
        if not self.factor_face():
            return False
        self.cholesky.solve(gradient, self.direction)
        blas.add_scaled(self.x, -1.0, self.direction, self.size)
        clear(self.slope, self.size)
        self.decrease = 0.5 * blas.dot(gradient, self.direction, self.size)
        return True

    cdef int search_faces(self, const double* start, const double* gradient) except -1 nogil:
        cdef index _
        cdef double share, last = -INFINITY
        memset(self.entering, 0, self.size)
        for _ in range(MAX_ROUNDS):
            while True:
                if self.size > 100:
                    self.team.poll()
                if not self.factor_face():
                    return False
                if self.descend_on_face():
                    break
            self.decrease = self.decrease_from(start, gradient)
            share = SLOW_ROUND if self.decrease > self.rough_above else 0.0
            if not self.decrease - last > share * self.decrease or not self.admit():
                break
            last = self.decrease
        return True

    cdef bint admit(self) noexcept nogil:
        """Mark the coordinates on kinks that would gain most. Returns whether there are any."""
        cdef index i, count = 0, room = <index> (LEAST_ROOM + ROOM * self.cholesky.n_rows)
        cdef double* gains = self.direction
        cdef double slope, least = NEGLIGIBLE_GAIN * fabs(self.decrease)
        for i in range(self.size):
            slope = 0.0 if self.free[i] else self.penalty.slope(i, self.x[i], self.slope[i])
            gains[i] = self.product[count] = slope * (slope / self.hessian[i * self.size + i])
            count += gains[i] > least
        if count > room:
            least = nextafter(largest(self.product, count, room - 1), 0.0)
        for i in range(self.size):
            self.entering[i] = gains[i] > least
        return count > 0

    cdef double decrease_from(self, const double* start, const double* gradient) noexcept nogil:
        cdef double change = self.penalty.l1_change(start, self.x)
        cdef index i
        for i in range(self.size):
            change += 0.5 * (gradient[i] + self.slope[i]) * (self.x[i] - start[i])
        return -change

    cdef bint factor_face(self) noexcept nogil:
        cdef index i
        for i in range(self.size):
            self.free[i] = self.penalty.smooth or self.entering[i] or (
                not self.penalty.on_kink(i, self.x[i])
            )
        cdef bint definite = self.cholesky.cover(self.free)
        self.work += 100.0 + 0.4 * self.cholesky.n_rows * self.size
        return definite

    cdef bint descend_on_face(self) noexcept nogil:
        """Follow the face's Newton step while it descends, leaving coordinates at the kinks
        that they meet. True if none met one, so that this is the face's minimum."""
        cdef index i, blocker, size = self.size
        cdef double* direction = self.direction
        cdef double length, distance, rate, kink, remaining = 1.0
        cdef bint whole = True
        for i in range(size):
            direction[i] = -self.penalty.slope(i, self.x[i], self.slope[i])
        self.cholesky.solve(direction, direction)
        for i in range(size):
            if self.entering[i]:
                rate = direction[i] * self.penalty.slope(i, self.x[i], self.slope[i])
                self.entering[i], whole = rate < 0.0, whole and rate < 0.0
        if not whole:
            return False
        memset(self.entering, 0, size)
        self.multiply(direction, self.product)
        while True:
            length, blocker = remaining, -1
            for i in range(size):
                if direction[i] != 0.0:
                    distance = self.penalty.next_kink(i, self.x[i], direction[i]) - self.x[i]
                    if fabs(distance) <= length * fabs(direction[i]):
                        length, blocker = distance / direction[i], i
            if blocker >= 0:
                kink = self.penalty.next_kink(blocker, self.x[blocker], direction[blocker])
            for i in range(size):
                self.x[i] = self.penalty.feasible(i, self.x[i] + length * direction[i])
            blas.add_scaled(self.slope, length, self.product, size)
            if blocker < 0:
                return whole
            self.x[blocker], whole = kink, False
            blas.add_scaled(self.product, -direction[blocker], self.hessian + blocker * size, size)
            direction[blocker], rate = 0.0, 0.0
            for i in range(size):
                if direction[i] != 0.0:
                    if self.penalty.on_kink(i, self.x[i]):
                        return False
                    rate += direction[i] * self.penalty.slope(i, self.x[i], self.slope[i])
            remaining = -rate / blas.dot(direction, self.product, size)
            if not (rate < 0.0 and 0.0 < remaining < 1e6):
                return False

    cdef void multiply(self, const double* vector, double* out) noexcept nogil:
        cdef index i
        clear(out, self.size)
        for i in range(self.size):
            if vector[i] != 0.0:
                blas.add_scaled(out, vector[i], self.hessian + i * self.size, self.size)

    cdef void update(self, const double* step, const double* change) noexcept nogil:
        """The BFGS correction: afterwards H·step is the gradient's observed `change`."""
        self.multiply(step, self.product)
        cdef double observed = blas.dot(step, change, self.size)
        cdef double modelled = blas.dot(step, self.product, self.size)
        if modelled > 0.0 and observed > 1e-3 * modelled:
            blas.add_outer(self.hessian, 1.0 / observed, change, self.size)
            blas.add_outer(self.hessian, -1.0 / modelled, self.product, self.size)
            self.cholesky.add_outer(1.0 / observed, change)
            self.cholesky.add_outer(-1.0 / modelled, self.product)
