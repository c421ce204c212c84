"""Limited-memory BFGS steps: one pass each, and the fastest way through an easy problem.

With many outputs the vectors cost more than X does. So the two-loop recursion runs on inner
products, and a step takes one preconditioner solve and two threaded sweeps over the history.
"""

from libc.math cimport INFINITY, log

from ogive._runtime cimport blas, long_vectors
from ogive._runtime.vectors cimport ceil_divide
from ogive._runtime.workspace cimport index
from ogive._solvers.point cimport Point
from ogive._solvers.steps.matrix_free cimport MatrixFreeStep

cdef enum:
    MEMORY = 5  # pairs kept
    WINDOW = 3  # steps over which the rate of progress is judged
    BLOCK = 8192  # coordinates to a task; the gradient's block stays in cache

cdef double CONJUGATE_PASSES = 100.0  # with more to go, conjugate gradients' cheaper products win
cdef double QUADRATIC_DRIFT = 0.3  # but only once a step hardly changes the curvature
cdef double HEAVY_PATIENCE = 3.0  # with heavy columns, the Gram matrix must be exact and often new


cdef void products_task(void* step, index block, int slot) noexcept nogil:
    (<QuasiNewtonStep> step).block_products(block)


cdef void combine_task(void* step, index block, int slot) noexcept nogil:
    (<QuasiNewtonStep> step).combine(block)


cdef class QuasiNewtonStep(MatrixFreeStep):
    """For smooth penalties. It gives up once its rate says that it would overrun its budget.

    A pair is a step s and z = P·y, for the gradient's change y and the preconditioner P. They are
    rows 2k and 2k + 1 of `history`, for a slot k.
    """

    cdef double* history
    cdef double* partial
    cdef double products[2 * MEMORY]  # of each row with the gradient
    cdef double crossed[2 * MEMORY][MEMORY]  # and with each y that is no older
    cdef double weights[2 * MEMORY]  # of each row in the step
    cdef double decreases[WINDOW]
    cdef double allowance, scale, last_decrease, learnt_at
    cdef index newest, n_pairs, n_steps, n_refreshes
    cdef bint pending  # the newest pair waits for the next gradient
    cdef Point* point
    cdef double* candidate

    cdef int begin(self) except -1 nogil:
        self.allowance, self.budget = self.budget, 3.0 * self.budget
        self.n_pairs = self.n_steps = self.pending = 0
        self.newest, self.scale, self.wants_line = MEMORY - 1, 1.0, self.data.offers_lines
        self.reserve(&self.history, 2 * MEMORY * self.data.size)
        self.reserve(&self.partial, 2 * MEMORY * ceil_divide(self.data.size, BLOCK))
        return MatrixFreeStep.begin(self)

    cdef void resume(self) noexcept nogil:
        self.n_steps, self.budget = 0, 3.0 * self.allowance

    cdef inline index slot(self, index age) noexcept nogil:
        return (self.newest + MEMORY - age) % MEMORY

    cdef int propose(self, Point* point, double aim, double* candidate) except -1 nogil:
        cdef index n_blocks = ceil_divide(self.data.size, BLOCK)
        cdef double work = 0.5 * (2 * self.n_pairs + 3) * self.data.size
        self.point, self.candidate = point, candidate
        if self.n_refreshes != self.preconditioner.n_refreshes:
            self.n_refreshes = self.preconditioner.n_refreshes
            self.n_pairs = self.n_steps = self.pending = 0
        if self.pending and point.objective != self.learnt_at:  # this is another point or penalty
            self.newest, self.n_pairs, self.pending = self.slot(1), self.n_pairs - 1, False
        self.data.team.run(products_task, <void*> self, n_blocks, work)
        self.take_products(n_blocks)
        self.judge(self.find_weights(), aim)
        return self.data.team.run(combine_task, <void*> self, n_blocks, work)

    cdef void block_products(self, index block) noexcept nogil:
        cdef index i, row, age, size = self.data.size, first = block * BLOCK
        cdef index count = min(size - first, <index> BLOCK)
        cdef double* change = self.history + (2 * self.newest + 1) * size
        for i in range(first, first + count if self.pending else first):
            change[i] = self.scaled[i] - change[i]
        for age in range(self.n_pairs):
            for row in range(2 * self.slot(age), 2 * self.slot(age) + 2):
                self.partial[2 * MEMORY * block + row] = blas.dot(
                    self.history + row * size + first, self.point.gradient + first, count
                )

    cdef void take_products(self, index n_blocks) noexcept nogil:
        """A product with the newest y is the change in that with the gradient."""
        cdef index row, age, block, new = self.newest
        cdef double total
        for age in range(self.n_pairs):
            for row in range(2 * self.slot(age), 2 * self.slot(age) + 2):
                total = 0.0
                for block in range(n_blocks):
                    total += self.partial[2 * MEMORY * block + row]
                if self.pending:
                    self.crossed[row][new] = total - self.products[row]
                self.products[row] = total
        if self.pending:
            total = self.products[2 * new + 1] - self.decrease + self.last_decrease
            self.crossed[2 * new + 1][new] = 2.0 * total
            if not (total > 0.0 and self.crossed[2 * new][new] > 0.0):
                self.n_pairs = 0
        self.pending, self.last_decrease = False, self.decrease

    cdef double find_weights(self) noexcept nogil:
        """The two loops. Returns the product of the gradient with the step against it."""
        cdef index age, other, k, j
        cdef double[MEMORY] shares
        cdef double total, decrease
        k = self.newest
        if self.n_pairs:
            self.scale = self.crossed[2 * k][k] / self.crossed[2 * k + 1][k]
        for age in range(self.n_pairs):
            k = self.slot(age)
            total = self.products[2 * k]
            for other in range(age):
                total -= shares[self.slot(other)] * self.crossed[2 * k][self.slot(other)]
            shares[k] = total / self.crossed[2 * k][k]
        decrease = 2.0 * self.scale * self.decrease
        for age in reversed(range(self.n_pairs)):
            k = self.slot(age)
            total = self.scale * self.products[2 * k + 1]
            for other in range(self.n_pairs):
                j = self.slot(other)
                if other > age:
                    total += self.weights[2 * j] * self.crossed[2 * j][k]
                    total -= self.scale * shares[j] * self.crossed[2 * j + 1][k]
                else:
                    total -= self.scale * shares[j] * self.crossed[2 * k + 1][j]
            self.weights[2 * k] = shares[k] - total / self.crossed[2 * k][k]
            self.weights[2 * k + 1] = -self.scale * shares[k]
            decrease += blas.dot(self.weights + 2 * k, self.products + 2 * k, 2)
        return decrease

    cdef void combine(self, index block) noexcept nogil:
        cdef index i, row, age, size = self.data.size, first = block * BLOCK
        cdef index count = min(size - first, <index> BLOCK)
        cdef double* out = self.candidate + first
        cdef double scale = self.scale
        for i in range(count):
            out[i] = -scale * self.scaled[first + i]
        for age in range(self.n_pairs):
            for row in range(2 * self.slot(age), 2 * self.slot(age) + 2):
                blas.add_scaled(out, -self.weights[row], self.history + row * size + first, count)
        blas.add_scaled(out, 1.0, self.point.coef + first, count)

    cdef void judge(self, double decrease, double aim) noexcept nogil:
        cdef double rate, earlier = self.decreases[self.n_steps % WINDOW]
        self.decreases[self.n_steps % WINDOW] = decrease
        self.n_steps += 1
        if self.n_steps > WINDOW and self.needed < 1.0:
            rate = max(log(earlier / decrease) / WINDOW, 0.05)
            self.forecast = -log(self.needed) / rate * self.pass_work()
            if self.forecast > self.allowance * (HEAVY_PATIENCE if self.hessian.heavy else 1.0) or (
                self.forecast > CONJUGATE_PASSES * self.pass_work()
                and self.data.drift < QUADRATIC_DRIFT
            ):
                self.budget = -INFINITY

    cdef int learn(self, Point* old, Point* new) except -1 nogil:
        self.newest, self.n_pairs = self.slot(-1), min(self.n_pairs + 1, <index> MEMORY)
        cdef index size = self.data.size
        cdef double* step = self.history + 2 * self.newest * size
        long_vectors.combine(self.data.team, step, new.coef, -1.0, old.coef, size)
        long_vectors.assign(self.data.team, step + size, self.scaled, size)
        self.products[2 * self.newest] = long_vectors.dot(self.data.team, step, old.gradient, size)
        self.pending, self.learnt_at = True, new.objective
        return MatrixFreeStep.learn(self, old, new)

    cdef bint distrust(self) noexcept nogil:
        self.forecast = INFINITY
        return False
