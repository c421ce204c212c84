"""A Cholesky factor of a principal submatrix, kept current as its members and entries change."""

from libc.math cimport sqrt

from ogive._runtime cimport blas
from ogive._runtime.factorise cimport factorise
from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport clear, uniform

cdef enum:
    VACANT = -1

cdef double LEAST_DAMPING = 1e-14  # of the diagonal: a little above its rounding
cdef double SUSPECT_PIVOT = 1e-2  # below this, the pivots may hide a far smaller eigenvalue


cdef inline bint is_wanted(const char* wanted, index i) noexcept nogil:
    return wanted == NULL or wanted[i] != 0


cdef class Cholesky(Workspace):
    """UᵀU = matrix[members, members] + damping·diag(scales).

    The damping grows until that is positive definite. A removed member leaves an identity row.
    `weakest` estimates the smallest eigenvalue once the matrix is divided by √scales on both sides.
    """

    def __init__(self, Team team):
        self.team = team

    cdef int attach(self, const double* matrix, const double* scales, index size) except -1 nogil:
        self.matrix, self.scales, self.size, self.valid = matrix, scales, size, False
        self.weakest, self.damping = 1.0, LEAST_DAMPING
        self.reserve(&self.factor, size * size)
        self.reserve(&self.vector, size)
        self.reserve_indices(&self.members, size)
        return self.reserve_indices(&self.rows, size)

    cdef bint cover(self, const char* wanted) noexcept nogil:
        """Make the wanted coordinates the members; NULL wants all. False if no damping helps."""
        cdef index i, added = 0, removed = 0
        if not self.valid:
            return self.refactor(wanted)
        for i in range(self.size):
            added += is_wanted(wanted, i) and self.rows[i] == VACANT
            removed += not is_wanted(wanted, i) and self.rows[i] != VACANT
        if added + removed > 4 + self.n_rows // 16 or self.n_rows + added > self.size:
            return self.refactor(wanted)
        for i in range(self.size if removed else 0):
            if not is_wanted(wanted, i) and self.rows[i] != VACANT:
                self.remove(i)
        for i in range(self.size if added else 0):
            if is_wanted(wanted, i) and self.rows[i] == VACANT:
                self.append(i)
        return self.valid or self.refactor(wanted)

    cdef bint refactor(self, const char* wanted) noexcept nogil:
        cdef index i, row, column, count = 0
        cdef const double* source
        cdef double* target
        for i in range(self.size):
            self.rows[i] = count if is_wanted(wanted, i) else VACANT
            self.members[count] = i
            count += is_wanted(wanted, i)
        self.n_rows = count
        while True:
            for row in range(count):
                source = self.matrix + self.members[row] * self.size
                target = self.factor + row * self.size
                for column in range(row, count):
                    target[column] = source[self.members[column]]
                target[row] += self.damping * self.scales[self.members[row]]
            self.valid = factorise(self.team, self.factor, count, self.size)
            if self.valid or self.damping > 1.0 or self.team.cancelled:
                break
            self.damping *= 1000.0
        self.weakest = 1.0 if self.valid and self.damping == LEAST_DAMPING else 0.0
        if self.weakest:
            self.estimate_weakest()
        return self.valid

    cdef void estimate_weakest(self) noexcept nogil:
        """The smallest pivot or, if that is small, two steps of inverse iteration."""
        cdef index row, _
        cdef double scale, norm = 0.0
        for row in range(self.n_rows):
            scale = self.scales[self.members[row]]
            self.weakest = min(self.weakest, self.factor[row * self.size + row] ** 2 / scale)
        if self.weakest > SUSPECT_PIVOT:
            return
        for row in range(self.n_rows):
            self.vector[row] = (uniform(0, row) - 0.5) * sqrt(self.scales[self.members[row]])
        for _ in range(2):
            blas.solve_lower(self.factor, self.n_rows, self.size, self.vector)
            blas.solve_upper(self.factor, self.n_rows, self.size, self.vector)
            norm = 0.0
            for row in range(self.n_rows):
                norm += self.vector[row] * self.scales[self.members[row]] * self.vector[row]
            norm = sqrt(norm)
            for row in range(self.n_rows):
                self.vector[row] *= self.scales[self.members[row]] / norm
        self.weakest = min(self.weakest, 1.0 / norm)

    cdef void append(self, index coordinate) noexcept nogil:
        cdef index row, count = self.n_rows
        cdef const double* source = self.matrix + coordinate * self.size
        cdef double scale = self.scales[coordinate]
        for row in range(count):
            self.vector[row] = 0.0 if self.members[row] == VACANT else source[self.members[row]]
        blas.solve_lower(self.factor, count, self.size, self.vector)
        cdef double pivot = (
            source[coordinate] + self.damping * scale - blas.dot(self.vector, self.vector, count)
        )
        self.valid &= pivot > 0.0
        self.weakest = min(self.weakest, pivot / scale)
        for row in range(count):
            self.factor[row * self.size + count] = self.vector[row]
        self.factor[count * self.size + count] = sqrt(pivot)
        self.members[count], self.rows[coordinate] = coordinate, count
        self.n_rows += 1

    cdef void remove(self, index coordinate) noexcept nogil:
        cdef index i, row = self.rows[coordinate]
        cdef double* line = self.factor + row * self.size
        for i in range(row):
            self.factor[i * self.size + row] = 0.0
        for i in range(row + 1, self.n_rows):
            self.vector[i], line[i] = line[i], 0.0
        line[row] = 1.0
        self.members[row] = self.rows[coordinate] = VACANT
        self.rotate_in(row + 1, 1.0)

    cdef void add_outer(self, double scale, const double* vector) noexcept nogil:
        """Follow matrix += scale·vector·vectorᵀ."""
        cdef index row
        cdef double root = sqrt(scale if scale > 0.0 else -scale)
        if self.valid:
            for row in range(self.n_rows):
                self.vector[row] = (
                    0.0 if self.members[row] == VACANT else root * vector[self.members[row]]
                )
            self.rotate_in(0, 1.0 if scale > 0.0 else -1.0)

    cdef void rotate_in(self, index first, double sign) noexcept nogil:
        """UᵀU += sign·v·vᵀ from row `first` on, for v in `vector`."""
        cdef index row, i, count = self.n_rows
        cdef double* v = self.vector
        cdef double* line
        cdef double sine, cosine, inverse
        for row in range(first, count):
            line = self.factor + row * self.size
            sine = v[row] / line[row]
            if not 1.0 + sign * sine * sine > 1e-8:
                self.valid = False
                return
            cosine = sqrt(1.0 + sign * sine * sine)
            inverse = 1.0 / cosine
            line[row] *= cosine
            for i in range(row + 1, count):
                line[i] = (line[i] + sign * sine * v[i]) * inverse
                v[i] = cosine * v[i] - sine * line[i]

    cdef void solve(self, const double* right, double* out) noexcept nogil:
        """Solve on the members. Other entries of `out`, which may be `right`, become zero."""
        cdef index row
        for row in range(self.n_rows):
            self.vector[row] = 0.0 if self.members[row] == VACANT else right[self.members[row]]
        blas.solve_lower(self.factor, self.n_rows, self.size, self.vector)
        blas.solve_upper(self.factor, self.n_rows, self.size, self.vector)
        clear(out, self.size)
        for row in range(self.n_rows):
            if self.members[row] != VACANT:
                out[self.members[row]] = self.vector[row]
