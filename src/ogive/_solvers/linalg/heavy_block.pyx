"""The exact Hessian of the intercepts and of the few columns that their penalty hardly holds.

Those are the free columns, and those in far larger units than the rest. Two of them may agree to
many digits, as a start time and an end time do, and no diagonal can see their difference. If the
block's own rounding hides it too, its curvature is measured through X.
"""

from libc.math cimport INFINITY, exp, log, sqrt

from ogive._data.base cimport WHOLE, GramPlan
from ogive._runtime cimport blas
from ogive._runtime.vectors cimport clear
from ogive._solvers.gauge cimport remove_gauge

cdef enum:
    MAX_COLUMNS = 32  # each pair of them costs an operation a row
    MAX_COORDINATES = 256
    SAMPLED_COLUMNS = 256  # from which a typical weight is taken

cdef double HEAVY = 1e4  # times the typical curvature per unit of penalty
cdef double LOOSE = 1e6  # times its L2 term; steps can make a lighter column's slope cheap enough
cdef double WEAK_PIVOT = 10.0  # times the factor's damping; a smaller one says little about X
cdef double LEAST_CURVATURE = 1e-22  # of the diagonal; X lacks a direction with less


cdef class HeavyBlock(Workspace):
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty, self.cholesky = data, penalty, Cholesky(data.team)

    cdef double typical_weight(self, const double* diagonal) noexcept nogil:
        """The geometric mean of curvature over penalty factor."""
        cdef index number, i, n_used = 0, n_features = self.data.n_selected_features
        cdef index n_sampled = min(n_features, <index> SAMPLED_COLUMNS)
        cdef double total = 0.0
        for number in range(n_sampled):
            i = number * n_features // n_sampled
            if diagonal[i] > 0.0 and self.penalty.l2_weights[i] > 0.0:
                total, n_used = total + log(diagonal[i] / self.penalty.l2_weights[i]), n_used + 1
        return exp(total / n_used) if n_used else INFINITY

    cdef int choose(self, const double* diagonal) except -1 nogil:
        """Mark the heaviest that fit. Returns whether any is a feature."""
        cdef index i, size = self.data.size, n_features = self.data.n_selected_features
        cdef index most = min(MAX_COLUMNS * self.data.n_outputs, <index> MAX_COORDINATES)
        cdef double level = max(HEAVY * self.typical_weight(diagonal), LOOSE * self.penalty.l2)
        self.reserve_bytes(<void**> &self.marks, size)
        for _ in range(8):
            self.count = 0
            for i in range(size):
                self.marks[i] = i >= n_features or diagonal[i] > level * self.penalty.l2_weights[i]
                self.count += self.marks[i]
            if self.count <= most:
                return self.count > size - n_features
            level *= 10.0
        return False

    cdef int build(self, const double* diagonal) except -1 nogil:
        """Returns whether there is a block."""
        cdef index i, count = 0
        if not self.choose(diagonal):
            return False
        self.reserve_indices(&self.places, self.count)
        for i in range(self.data.size):
            if self.marks[i]:
                self.places[count], count = i, count + 1
        self.reserve(&self.matrix, count * (count + 4))
        self.scales, self.vector = self.matrix + count * count, self.matrix + count * (count + 1)
        self.solution, self.face = self.vector + count, <char*> (self.vector + 2 * count)
        self.data.gram(GramPlan(0.0, False, WHOLE, self.places, count), self.matrix)
        for i in range(count):
            self.scales[i] = self.matrix[i * count + i] + self.penalty.l2_at(self.places[i]) or 1.0
            self.matrix[i * count + i] = self.scales[i]
        self.cholesky.attach(self.matrix, self.scales, count)
        self.n_weak = 0
        if self.penalty.smooth and self.cholesky.cover(NULL):
            for i in range(count):
                if self.is_weak_pivot(i):
                    self.measure_pivot(i)
        return True

    cdef bint is_weak_pivot(self, index row) noexcept nogil:
        """That of a feature's last class is the gauge's, which no solve moves along."""
        if self.data.has_gauge and self.data.group(self.places[row]) == self.data.n_outputs - 1:
            return False
        return self.cholesky.factor[row * self.count + row] ** 2 < (
            WEAK_PIVOT * self.cholesky.damping * self.scales[row]
        )

    cdef int measure_pivot(self, index row) except -1 nogil:
        """Keep the pivot's direction, if X has it, scaled to a true curvature of 1."""
        cdef index i, count = self.count, size = self.data.size
        self.reserve(&self.weak, count * count)
        self.reserve(&self.direction, 2 * size)
        cdef double* weak = self.weak + self.n_weak * count
        cdef double* product = self.direction + size
        clear(weak, count)
        weak[row] = 1.0
        blas.solve_upper(self.cholesky.factor, count, count, weak)
        clear(self.direction, size)
        for i in range(count):
            self.direction[self.places[i]] = weak[i]
        remove_gauge(self.data, self.penalty, self.direction)
        self.data.hessian_product(self.direction, product)
        cdef double curvature = blas.dot(self.direction, product, size)
        if not curvature > LEAST_CURVATURE / self.cholesky.damping:
            return 0
        curvature += self.penalty.l2_norm(self.direction)
        for i in range(count):
            weak[i] = self.direction[self.places[i]] / sqrt(curvature)
        self.n_weak += 1
        return 0

    cdef void solve(self, const char* face, double* vector) noexcept nogil:
        """In place, on the block's own entries."""
        cdef index i, count = self.count
        cdef bint is_whole = True
        cdef double* weak
        for i in range(count):
            self.vector[i] = vector[self.places[i]]
            self.face[i] = face == NULL or face[self.places[i]]
            is_whole &= self.face[i]
        self.cholesky.cover(self.face)
        self.cholesky.solve(self.vector, self.solution)
        for i in range(self.n_weak if is_whole else 0):
            weak = self.weak + i * count
            blas.add_scaled(self.solution, blas.dot(weak, self.vector, count), weak, count)
        for i in range(count):
            vector[self.places[i]] = self.solution[i]
