"""Coordinate descent on the dual, a row at a time: for wide sparse data under plain L2.

At the optimum w = −Xᵀr / (l2·total weight), for the weighted residuals r. Setting one row's
residual at a time is blind to the few strong directions that slow every primal method on text.
The intercept is a penalised column of ones, whose centre moves to it after each sweep.
"""

from libc.math cimport INFINITY, fabs

from ogive._data.memory cimport InMemory
from ogive._kernels.hints cimport prefetch
from ogive._kernels.loss cimport Loss
from ogive._kernels.matrix cimport Block, Matrix
from ogive._runtime.vectors cimport clear, clip, shuffle
from ogive._runtime.workspace cimport index
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.linalg.hessian cimport Hessian
from ogive._solvers.point cimport Point
from ogive._solvers.steps.step cimport Step

cdef enum:
    MAX_SWEEPS = 40
    OPENING_SWEEPS = 3  # their gains say nothing about the rate
    MAX_ROOT_STEPS = 30
    ROWS_BETWEEN_POLLS = 4096

cdef double MAX_STIFFNESS = 3.0  # a row's pull times its curvature; sweeps grow in number with it
cdef double INTERCEPT_PULL = 0.03  # of a row's; more makes the intercept swing
cdef double SLOW_CONTRACTION = 0.7  # of the gain by a sweep; threaded primal steps do as well
cdef double FINAL_GAIN = 0.03  # of the aim; the proof is looser than the sweeps' own dual point

# Together, since rows are visited at random.
cdef struct Row:
    double residual, score
    double pull  # how far a unit of residual moves the row's own score


cdef class DualStep(Step):
    """One long step from the null model. Then a primal step takes over, if one is needed."""

    cdef Matrix matrix
    cdef Loss loss
    cdef Row* rows
    cdef double* products
    cdef index* order
    cdef double scale, intercept, intercept_pull, residual_sum
    cdef index n_draws

    def __init__(self, InMemory data, Penalty penalty, Hessian hessian):
        self.data, self.penalty, self.matrix, self.loss = data, penalty, data.matrix, data.loss
        self.hessian = hessian

    cdef int begin(self) except -1 nogil:
        cdef index i, n = self.data.n_rows
        cdef double pull = 0.0
        self.scale, self.n_draws = 1.0 / (self.penalty.l2 * self.data.total_weight), 0
        self.reserve_bytes(<void**> &self.rows, n * sizeof(Row))
        self.reserve_indices(&self.order, n)
        self.reserve(&self.products, n)
        (<InMemory> self.data).passes.multiply(NULL, True, self.products)
        for i in range(n):
            self.order[i], self.rows[i] = i, Row(0.0, 0.0, self.scale * self.products[i])
            pull += self.rows[i].pull * self.loss.weight(i)
        self.intercept_pull = INTERCEPT_PULL * pull / self.data.total_weight * self.data.intercept
        self.exhausted = not pull / n * (1.0 if self.data.quadratic else 0.25) < MAX_STIFFNESS
        return 0

    cdef double estimate(self, Point* point, double aim) except -1 nogil:
        return INFINITY if self.exhausted else point.objective

    cdef int propose(self, Point* point, double aim, double* candidate) except -1 nogil:
        cdef index sweep, p = self.data.n_features
        cdef double gain, previous = INFINITY
        self.intercept, self.residual_sum = point.coef[p] if self.data.intercept else 0.0, 0.0
        clear(candidate, p)
        for sweep in range(MAX_SWEEPS):
            self.intercept -= self.intercept_pull * self.residual_sum
            gain = self.sweep(candidate) / self.data.total_weight
            if sweep > 0 and gain * min(gain / previous, 1.0) < FINAL_GAIN * aim:
                break
            if sweep >= OPENING_SWEEPS and not gain < SLOW_CONTRACTION * previous:
                break
            previous = gain
        if self.data.intercept:
            candidate[p] = self.intercept
        self.exhausted = True
        return 0

    cdef double sweep(self, double* coef) except? -1 nogil:
        """Visit the rows in a new random order. Returns about how much the dual rose."""
        cdef index place, row, n = self.data.n_rows
        cdef double score, change, gain = 0.0
        cdef Block block = Block(0, 0, 1, NULL, 0, False, NULL)
        shuffle(self.order, n, self.data.seed, &self.n_draws)
        for place in range(n):
            row, block.upcoming = self.order[place], self.order[min(place + 2, n - 1)]
            prefetch(self.rows + block.upcoming)
            prefetch(&self.loss.y[block.upcoming])
            if place % ROWS_BETWEEN_POLLS == 0:
                self.data.team.poll()
            if self.loss.weight(row) == 0.0:
                continue
            block.start, block.stop = row, row + 1
            self.matrix.multiply(&block, coef, &score, False)
            change = self.settle(row, score + self.intercept, &gain)
            self.residual_sum += change
            self.intercept -= self.intercept_pull * change
            change *= -self.scale
            self.matrix.accumulate(&block, &change, coef, False)
        return gain

    cdef double settle(self, index number, double score, double* gain) noexcept nogil:
        """Solve z = score − pull·(residual(z) − old residual); return the residual's change."""
        cdef Row* row = self.rows + number
        cdef double z = row.score, pull = row.pull + self.intercept_pull, old = row.residual
        cdef double residual = 0.0, curvature = 0.0, move = 0.0
        cdef double limit = INFINITY if self.data.quadratic else 2.0
        cdef index _
        for _ in range(MAX_ROOT_STEPS):
            residual = self.loss.row_residual(number, z, &curvature)
            move = (score - z - pull * (residual - old)) / (1.0 + pull * curvature)
            move = clip(move, -limit, limit)
            z, limit = z + move, 0.9 * limit
            if fabs(move) < 0.3 or self.data.quadratic:
                break
        row.residual = residual + curvature * move
        gain[0] += 0.5 * fabs((row.residual - old) * (score - row.score))
        row.score = z
        return row.residual - old
