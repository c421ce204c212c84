"""Newton steps by coordinate descent on sparse columns, for large working sets with L1."""

from libc.stdint cimport int32_t, int64_t

from ogive._runtime.vectors cimport clear, copy, uniform
from ogive._runtime.workspace cimport index
from ogive._solvers.matrix_free cimport MatrixFreeStep
from ogive._solvers.step cimport Point, centre_gradient

cdef enum:
    MAX_SWEEPS = 300  # in one step; the next starts from a true gradient

cdef double ACTIVE_SHARE = 0.9  # of its L1 strength, from which a zero's slope is watched


cdef inline double column_dot(
    const double[::1] values, const int32_t[::1] rows, index low, index high, const double* vector
) noexcept nogil:
    cdef double a = 0.0, b = 0.0, c = 0.0, d = 0.0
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


cdef inline void add_column(
    const double[::1] values, const int32_t[::1] rows, index low, index high, double scale,
    const double* curvature, double* out,
) noexcept nogil:
    cdef index k
    for k in range(low, high):
        out[rows[k]] += scale * values[k] * curvature[rows[k]]


cdef class CoordinateStep(MatrixFreeStep):
    """The columns are centred implicitly, so each move also moves the intercept to its best."""

    cdef const double[::1] values
    cdef const int32_t[::1] rows
    cdef const int64_t[::1] starts
    cdef const double* curvature
    cdef double* bent  # curvature × X·d for each row, uncentred
    cdef double* gradient
    cdef double mean_move  # means·d
    cdef index* order
    cdef index n_active, n_draws

    cdef int begin(self) except -1 nogil:
        self.exhausted, self.n_draws = False, 0
        with gil:
            self.values, self.rows, self.starts = self.data.columns()
        self.reserve(&self.bent, self.data.n_rows)
        self.reserve(&self.gradient, self.data.size)
        return self.reserve_indices(&self.order, self.data.size)

    cdef int propose(self, Point* point, double target, double* candidate) except -1 nogil:
        cdef index i, _, n_features = self.data.n_selected_features
        cdef double gain, ratio, first = 0.0, previous = 0.0, total = 0.0
        if self.preconditioner.drift > 0.0:  # the means must be exact
            self.preconditioner.refresh()
        self.work, self.curvature, self.mean_move = 0.0, self.data.row_curvature(), 0.0
        clear(self.bent, self.data.n_rows)
        copy(candidate, point.coef, self.data.size)
        copy(self.gradient, point.gradient, self.data.size)
        centre_gradient(self.data, self.preconditioner.means, self.gradient, 1.0)
        self.n_active = 0
        for i in range(n_features):
            self.order[self.n_active] = i
            self.n_active += self.is_active(i, candidate[i], self.gradient[i])
        for _ in range(MAX_SWEEPS):
            gain = self.sweep(point.coef, candidate)
            total, first = total + gain, first or gain
            ratio = min(gain / previous, 0.98) if previous else 0.5
            if self.exhausted or not gain * ratio / (1.0 - ratio) > total * (
                self.preconditioner.forcing(total, point.objective, target / self.gap)
            ):
                break
            previous = gain
            self.preconditioner.amplification = max(self.preconditioner.amplification, total / first)
        if self.data.intercept:
            candidate[n_features] -= (
                self.gradient[n_features] * self.preconditioner.inverses[n_features] + self.mean_move
            )
        return 0

    cdef inline bint is_active(self, index i, double value, double slope) noexcept nogil:
        return (
            not self.penalty.on_kink(i, value)
            or self.penalty.slope(i, value, slope / ACTIVE_SHARE) != 0.0
            or self.penalty.slope(i, value, slope) != 0.0
        )

    cdef double sweep(self, const double* start, double* x) except? -1 nogil:
        """Visit the active columns in a new random order, and drop those that have settled."""
        cdef index place, other, i, entries = 0, kept = 0
        cdef double slope, move, new, curvature, gain = 0.0, scale = 1.0 / self.data.total_weight
        cdef double total_curvature = 0.0
        cdef const double* means = self.preconditioner.means
        if self.data.intercept:
            total_curvature = self.preconditioner.curvatures[self.data.n_selected_features]
        for place in range(self.n_active):
            self.n_draws += 1
            other = place + <index> (uniform(self.data.seed, self.n_draws) * (self.n_active - place))
            i, self.order[other] = self.order[other], self.order[place]
            slope = column_dot(self.values, self.rows, self.starts[i], self.starts[i + 1], self.bent)
            slope += self.gradient[i] - total_curvature * means[i] * self.mean_move
            slope += self.penalty.l2_at(i) * (x[i] - start[i])
            curvature = max(self.preconditioner.curvatures[i] + self.penalty.l2_at(i), 1e-200)
            new = self.penalty.prox(i, x[i] - slope / curvature, 1.0 / curvature)
            move, x[i] = new - x[i], new
            if move != 0.0:
                add_column(
                    self.values, self.rows, self.starts[i], self.starts[i + 1], move * scale,
                    self.curvature, self.bent,
                )
                self.mean_move += move * means[i]
                gain += 0.5 * curvature * move * move
            self.order[kept] = i
            kept += self.is_active(i, new, slope)
            entries += self.starts[i + 1] - self.starts[i]
            if place % 1024 == 0:
                self.data.team.poll()
        self.n_active = kept
        self.spend(2.0 * entries / max(self.values.shape[0], 1))  # one thread does it all
        return gain
