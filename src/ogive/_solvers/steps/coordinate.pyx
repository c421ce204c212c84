"""Newton steps by coordinate descent on a copy of the working columns, for large L1 problems.

The copy only supplies curvature, so float32 will do, and halves what each sweep reads.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport copy, shuffle
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.linalg.gram_plan cimport suits_single
from ogive._solvers.point cimport Point
from ogive._solvers.steps.face_search cimport forcing
from ogive._solvers.steps.matrix_free cimport MatrixFreeStep

cdef enum:
    MAX_SWEEPS = 60  # in one step; if more are needed, conjugate gradients do better
    ENTRIES_BETWEEN_POLLS = 1 << 20

cdef double ACTIVE_SHARE = 0.9  # of its L1 strength, from which a zero's slope is watched
cdef double HIDDEN_SHARE = 0.1  # of the expected gain; with less, float32 hides a heavy direction
cdef double SPARSE_ENTRY_WORK = 2.0  # counted double, since one thread does it all
cdef double DENSE_ENTRY_WORK = 0.2


cdef inline double sparse_dot(
    const float* values, const int32_t[::1] rows, index low, index high, const float* vector
) noexcept nogil:
    cdef float a = 0.0, b = 0.0, c = 0.0, d = 0.0
    while low + 4 <= high:
        a += values[low] * vector[rows[low]]
        b += values[low + 1] * vector[rows[low + 1]]
        c += values[low + 2] * vector[rows[low + 2]]
        d += values[low + 3] * vector[rows[low + 3]]
        low += 4
    while low < high:
        a += values[low] * vector[rows[low]]
        low += 1
    return (a + b) + (c + d)


cdef class Columns(Workspace):
    """The columns times the square root of each row's curvature. Dense ones have no `rows`."""

    cdef const float[::1] values
    cdef const int32_t[::1] rows
    cdef const int64_t[::1] starts
    cdef bint dense
    cdef float* scaled

    def __init__(self, values, rows, starts):
        self.values, self.rows, self.starts, self.dense = values, rows, starts, rows is None
        self.reserve_bytes(<void**> &self.scaled, len(values) * sizeof(float))

    cdef inline double scale(self, index i, const float* roots) noexcept nogil:
        """Scale one column, and return its squared length."""
        cdef index k, low = self.starts[i], high = self.starts[i + 1]
        cdef float* scaled = self.scaled
        if self.dense:
            for k in range(low, high):
                scaled[k] = self.values[k] * roots[k - low]
        else:
            for k in range(low, high):
                scaled[k] = self.values[k] * roots[self.rows[k]]
        return blas.single_dot(scaled + low, scaled + low, high - low)

    cdef inline double dot(self, index i, const float* vector) noexcept nogil:
        cdef index low = self.starts[i], high = self.starts[i + 1]
        if self.dense:
            return blas.single_dot(self.scaled + low, vector, high - low)
        return sparse_dot(self.scaled, self.rows, low, high, vector)

    cdef inline void add(self, index i, float amount, float* vector) noexcept nogil:
        cdef index k, low = self.starts[i], high = self.starts[i + 1]
        cdef const float* scaled = self.scaled
        if self.dense:
            blas.single_add_scaled(vector, amount, scaled + low, high - low)
        else:
            for k in range(low, high):
                vector[self.rows[k]] += amount * scaled[k]


cdef class CoordinateStep(MatrixFreeStep):
    """The columns are centred implicitly, so each move also moves the intercept to its best.

    Sweeps crawl along nearly dependent columns. Conjugate gradients then finish on their face.
    """

    cdef Columns columns
    cdef float* roots  # of each row's share of the curvature
    cdef float* moves  # roots × X·d, uncentred
    cdef double* means
    cdef double* curvatures
    cdef double total_curvature, mean_move
    cdef index* order
    cdef index n_active, n_draws
    cdef bint refines

    cdef int copy_columns(self) except -1 with gil:
        self.columns = None  # frees the old copy first
        self.columns = Columns(*self.data.columns())
        return 0

    cdef int begin(self) except -1 nogil:
        MatrixFreeStep.begin(self)
        self.refines, self.n_draws = False, 0
        self.reserve_bytes(<void**> &self.roots, 2 * self.data.n_rows * sizeof(float))
        self.reserve(&self.means, 2 * self.data.size)
        self.moves, self.curvatures = self.roots + self.data.n_rows, self.means + self.data.size
        self.reserve_indices(&self.order, self.data.size)
        return self.copy_columns()

    cdef int propose(self, Point* point, double aim, double* candidate) except -1 nogil:
        copy(candidate, point.coef, self.data.size)
        if not suits_single(self.hessian.diagonal, self.data.size):
            return self.search_faces(point, candidate, False)
        if not self.descend(point, candidate) or self.refines:
            self.search_faces(point, candidate, True)
        return 0

    cdef bint distrust(self) noexcept nogil:
        cdef bint refined = self.refines
        self.refines = True
        return MatrixFreeStep.distrust(self) or not refined

    cdef int descend(self, Point* point, double* x) except -1 nogil:
        """Returns whether the sweeps came close enough to the model's minimum."""
        cdef index _, n_features = self.data.n_selected_features
        cdef double gain, ratio, previous = 0.0, total = 0.0, intercept_move = 0.0
        cdef bint close = False
        self.start_model(point)
        if self.data.intercept:
            intercept_move = -point.gradient[n_features] / self.total_curvature
        for _ in range(MAX_SWEEPS):
            gain = self.sweep(point, intercept_move, x)
            total, ratio = total + gain, min(gain / previous, 0.98) if previous else 0.5
            close = not gain * ratio / (1.0 - ratio) > total * forcing(
                self.data, 10.0 * total, point.objective, self.needed
            )
            if close or self.exhausted:
                break
            previous = gain
        if self.data.intercept:
            x[n_features] += intercept_move - self.mean_move
        if self.hessian.heavy != NULL and total < HIDDEN_SHARE * self.decrease:
            return False
        return close or self.exhausted

    cdef int start_model(self, Point* point) except -1 nogil:
        """Find the active columns, and their means and curvatures at this point."""
        cdef index i, n = self.data.n_rows
        cdef const double* curvature = self.data.row_curvature()
        cdef double square, scale = 1.0 / self.data.total_weight
        cdef float* roots = self.roots
        self.total_curvature, self.mean_move, self.n_active = 1e-300, 0.0, 0
        for i in range(n):
            roots[i] = <float> sqrt(curvature[i] * scale)
            self.total_curvature += curvature[i] * scale
        memset(self.moves, 0, n * sizeof(float))
        for i in range(self.data.n_selected_features):
            if self.is_active(i, point.coef[i], point.gradient[i]):
                self.order[self.n_active], self.means[i] = i, 0.0
                self.n_active += 1
                square = self.columns.scale(i, roots)
                if self.data.intercept:
                    self.means[i] = self.columns.dot(i, roots) / self.total_curvature
                self.curvatures[i] = self.penalty.l2_at(i) + max(
                    square - self.total_curvature * self.means[i] ** 2, 1e-6 * square, 1e-200
                )
                if i % 1024 == 0:
                    self.data.team.poll()
        return 0

    cdef inline bint is_active(self, index i, double value, double slope) noexcept nogil:
        return (
            not self.penalty.on_kink(i, value)
            or self.penalty.slope(i, value, slope / ACTIVE_SHARE) != 0.0
            or self.penalty.slope(i, value, slope) != 0.0
        )

    cdef double sweep(self, Point* point, double intercept_move, double* x) except? -1 nogil:
        """Visit the active columns in a new random order, and drop those that have settled."""
        cdef index place, i, kept = 0, entries = 0, polled = 0
        cdef double slope, move, new, curvature, gain = 0.0
        shuffle(self.order, self.n_active, self.data.seed, &self.n_draws)
        for place in range(self.n_active):
            i = self.order[place]
            slope = point.gradient[i] + self.columns.dot(i, self.moves)
            slope += self.total_curvature * self.means[i] * (intercept_move - self.mean_move)
            slope += self.penalty.l2_at(i) * (x[i] - point.coef[i])
            curvature = self.curvatures[i]
            new = self.penalty.prox(i, x[i] - slope / curvature, 1.0 / curvature)
            move, x[i] = new - x[i], new
            if move != 0.0:
                self.columns.add(i, <float> move, self.moves)
                self.mean_move += move * self.means[i]
                gain += 0.5 * curvature * move * move
            self.order[kept] = i
            kept += self.is_active(i, new, slope)
            entries += self.columns.starts[i + 1] - self.columns.starts[i] + 30
            if entries > polled + ENTRIES_BETWEEN_POLLS:
                polled = entries
                self.data.team.poll()
        self.n_active = kept
        self.spend(
            entries * (DENSE_ENTRY_WORK if self.columns.dense else SPARSE_ENTRY_WORK)
            / self.data.pass_work
        )
        return gain
