"""Coordinate descent on the dual, a row at a time: for wide sparse data under plain L2.

At the optimum w = −Xᵀr / (l2·total weight), for the weighted residuals r. Setting one row's
residual at a time is blind to the few strong directions that slow every primal method on text.
The intercept is a penalised column of ones, whose centre moves to it after each sweep.
"""

from libc.math cimport INFINITY, fabs

from ogive._data.memory cimport InMemory
from ogive._kernels.hints cimport prefetch
from ogive._kernels.matrix cimport Block
from ogive._runtime.vectors cimport clear, clip, uniform
from ogive._runtime.workspace cimport index
from ogive._solvers.step cimport Point, Step

cdef enum:
    MAX_SWEEPS = 40
    MAX_ROOT_STEPS = 30
    ROWS_BETWEEN_POLLS = 4096

cdef double MAX_STIFFNESS = 12.0  # a row's pull on its own score; sweeps grow in number with it
cdef double GAIN_PER_TARGET = 0.03  # the primal bound is looser than a sweep's gain
cdef double SLOW_CONTRACTION = 0.7


# Together, since rows are visited at random.
cdef struct Row:
    double residual, score
    double pull  # how far a unit of residual moves the row's own score


from libc.stdlib cimport atof, getenv
from libc.stdio cimport printf
cdef double knob(const char* name, double default) noexcept nogil:
    return atof(getenv(name)) if getenv(name) != NULL else default


cdef class DualStep(Step):
    """One long step from the null model, after which it hands over."""

    cdef Row* rows
    cdef double* sizes
    cdef index* order
    cdef double scale, intercept, intercept_pull, residual_sum
    cdef index n_draws

    cdef int begin(self) except -1 nogil:
        cdef index i, n = self.data.n_rows
        cdef double stiffness = 0.0
        self.scale, self.n_draws = 1.0 / (self.penalty.l2 * self.data.total_weight), 0
        self.reserve_bytes(<void**> &self.rows, n * sizeof(Row))
        self.reserve_indices(&self.order, n)
        self.reserve(&self.sizes, n)
        (<InMemory> self.data).passes.row_sizes(NULL, self.sizes)
        for i in range(n):
            stiffness += self.scale * self.sizes[i] * (<InMemory> self.data).loss.weight(i) / n
        self.intercept_pull = stiffness * n / self.data.total_weight * self.data.intercept * knob("IP", 1)
        self.exhausted = not stiffness * (1.0 if self.data.quadratic else 0.25) < MAX_STIFFNESS
        return 0

    cdef double estimate(self, Point* point, double target) except -1 nogil:
        return INFINITY if self.exhausted else point.objective

    cdef int propose(self, Point* point, double target, double* candidate) except -1 nogil:
        cdef index i, _, p = self.data.n_features
        cdef double gain, previous = INFINITY
        self.intercept, self.residual_sum = point.coef[p] if self.data.intercept else 0.0, 0.0
        clear(candidate, p)
        for i in range(self.data.n_rows):
            self.order[i], self.rows[i] = i, Row(0.0, self.intercept, self.scale * self.sizes[i])
        for _ in range(MAX_SWEEPS):
            self.intercept -= self.intercept_pull * self.residual_sum
            gain = self.sweep(candidate) / self.data.total_weight
            if knob("DBG", 0): printf("gain %g b %g\n", gain / point.objective, self.intercept)
            if not knob("GT", GAIN_PER_TARGET) * target < gain < SLOW_CONTRACTION * previous:
                break
            previous = gain if _ > 1 else INFINITY
        if self.data.intercept:
            candidate[p] = self.intercept
        self.exhausted = True
        return 0

    cdef double sweep(self, double* coef) except? -1 nogil:
        """Visit the rows in a new random order. Returns about how much the dual rose."""
        cdef index place, other, row, n = self.data.n_rows
        cdef double score, change, gain = 0.0
        cdef Block block = Block(0, 0, 1, NULL, 0, False, NULL)
        for place in range(n - 1):
            self.n_draws += 1
            other = place + <index> (uniform(self.data.seed, self.n_draws) * (n - place))
            self.order[place], self.order[other] = self.order[other], self.order[place]
        for place in range(n):
            row, block.upcoming = self.order[place], self.order[min(place + 2, n - 1)]
            prefetch(self.rows + block.upcoming)
            prefetch(&(<InMemory> self.data).loss.y[block.upcoming])
            if place % ROWS_BETWEEN_POLLS == 0:
                self.data.team.poll()
            if (<InMemory> self.data).loss.weight(row) == 0.0:
                continue
            block.start, block.stop = row, row + 1
            (<InMemory> self.data).matrix.multiply(&block, coef, &score, False)
            change = self.settle(row, score + self.intercept, &gain)
            self.residual_sum += change
            self.intercept -= self.intercept_pull * change
            change *= -self.scale
            (<InMemory> self.data).matrix.accumulate(&block, &change, coef, False)
        return gain

    cdef double settle(self, index row, double score, double* gain) noexcept nogil:
        """Solve z = score − pull·(residual(z) − old residual); return the residual's change."""
        cdef double z = self.rows[row].score, pull = self.rows[row].pull + self.intercept_pull
        cdef double residual = 0.0, curvature = 0.0, move = 0.0, old = self.rows[row].residual
        cdef double limit = INFINITY if self.data.quadratic else 2.0
        cdef index _
        for _ in range(MAX_ROOT_STEPS):
            residual = (<InMemory> self.data).loss.row_residual(row, z, &curvature)
            move = clip((score - z - pull * (residual - old)) / (1.0 + pull * curvature), -limit, limit)
            z, limit = z + move, 0.9 * limit
            if fabs(move) < 0.3 or self.data.quadratic:
                break
        self.rows[row].residual = residual + curvature * move
        gain[0] += 0.5 * fabs((self.rows[row].residual - old) * (score - self.rows[row].score))
        self.rows[row].score = z
        return self.rows[row].residual - old
