"""Preconditioned conjugate gradients on the true Hessian, one product at a time.

The products go through X, so they see a direction that is too weak for any Gram matrix.
"""

from libc.math cimport INFINITY, fabs

from ogive._runtime.long_vectors cimport add_product, assign, combine, dot, weighted_squares


cdef class ConjugateGradients(Workspace):
    """`reset`, fill `residual`, and `start`; then `advance` and `turn` for as long as it pays.
    A later `start` goes on from the same `solution`."""

    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty

    cdef int reset(self, index first) except -1 nogil:
        cdef index size = self.data.size
        self.reserve(&self.residual, 5 * size)
        self.solution, self.image = self.residual + size, self.residual + 2 * size
        self.search, self.product = self.residual + 3 * size, self.residual + 4 * size
        assign(self.data.team, self.solution + first, NULL, size - first)
        assign(self.data.team, self.image + first, NULL, size - first)
        self.first, self.decrease, self.fall = first, 0.0, 0.0
        return 0

    cdef int start(self, Hessian preconditioner, const char* face) except -1 nogil:
        self.preconditioner, self.face = <void*> preconditioner, face
        return self.precondition(self.search)

    cdef int start_on_intercepts(self, const double* diagonal) except -1 nogil:
        """After a `reset` from the first intercept. These products need not read X."""
        assign(self.data.team, self.search, NULL, self.first)
        self.preconditioner, self.face, self.jacobi = NULL, NULL, diagonal
        return self.precondition(self.search)

    cdef int precondition(self, double* out) except -1 nogil:
        cdef index i, first = self.first, size = self.data.size
        for i in range(size if self.face != NULL else 0):
            self.residual[i] = self.residual[i] if self.face[i] else 0.0
        if self.preconditioner != NULL:
            (<Hessian> self.preconditioner).solve(self.residual, self.face, out)
        else:
            for i in range(first, size):
                out[i] = self.residual[i] / self.jacobi[i] if self.jacobi[i] > 0.0 else 0.0
        self.error = dot(self.data.team, self.residual + first, out + first, size - first)
        return 0

    cdef int advance(self) except -1 nogil:
        """Move to the minimum along `search`. False if there is none, or nothing left to gain."""
        cdef index first = self.first, count = self.data.size - self.first
        if not 0.0 < self.error < INFINITY:
            return False
        if self.preconditioner == NULL:
            self.data.intercept_product(self.search, self.product)
        else:
            self.data.hessian_product(self.search, self.product)
        cdef double curvature = dot(
            self.data.team, self.search + first, self.product + first, count
        )
        if self.preconditioner != NULL:
            curvature += self.penalty.l2_norm(self.search)
        cdef const double* scales = NULL
        if self.damping:
            scales = (<Hessian> self.preconditioner).diagonal
            curvature += self.damping * weighted_squares(self.data.team, scales, self.search, count)
        cdef double length = self.error / curvature
        if not 0.0 < length < INFINITY:
            return False
        self.add(self.solution, length, self.search)
        self.add(self.image, length, self.product)
        self.add(self.residual, -length, self.product)
        if self.preconditioner != NULL:
            self.penalty.add_l2(self.search, -length * self.penalty.l2, self.residual)
        if self.damping:
            add_product(
                self.data.team, self.residual, self.residual, -length * self.damping, scales,
                self.search, count,
            )
        self.decrease += 0.5 * length * self.error
        self.fall += length * self.data.fall
        return True

    cdef int turn(self) except -1 nogil:
        """Find the next direction, and the `error` that is left."""
        cdef double previous = self.error
        cdef double* search = self.search + self.first
        self.precondition(self.product)
        combine(
            self.data.team, search, self.product + self.first, self.error / previous, search,
            self.data.size - self.first,
        )
        return 0

    cdef void add(self, double* out, double scale, const double* vector) noexcept nogil:
        out, vector = out + self.first, vector + self.first
        combine(self.data.team, out, out, scale, vector, self.data.size - self.first)

    cdef bint is_within(self, const double* limits) noexcept nogil:
        """Whether no residual on the face is larger than its limit."""
        cdef index i
        for i in range(self.first, self.data.size):
            if fabs(self.residual[i]) > limits[i] and (self.face == NULL or self.face[i]):
                return False
        return True
