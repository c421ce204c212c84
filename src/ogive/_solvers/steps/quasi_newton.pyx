"""Limited-memory BFGS steps: one pass each, and the fastest way through an easy problem."""

from libc.math cimport INFINITY, log

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport copy
from ogive._runtime.workspace cimport index
from ogive._solvers.point cimport Point
from ogive._solvers.steps.matrix_free cimport MatrixFreeStep

cdef enum:
    MEMORY = 6  # pairs kept; each costs four vector operations a step
    WINDOW = 3  # steps over which the rate of progress is judged


cdef class QuasiNewtonStep(MatrixFreeStep):
    """For smooth penalties. It gives up once its rate says that it would overrun its budget."""

    cdef double* steps
    cdef double* changes
    cdef double curvatures[MEMORY]
    cdef double decreases[WINDOW]
    cdef double allowance
    cdef index n_pairs, n_steps

    cdef int begin(self) except -1 nogil:
        self.allowance, self.budget = self.budget, 3.0 * self.budget
        self.n_pairs = self.n_steps = 0
        self.reserve(&self.steps, MEMORY * self.data.size)
        self.reserve(&self.changes, MEMORY * self.data.size)
        return MatrixFreeStep.begin(self)

    cdef void resume(self) noexcept nogil:
        self.n_steps, self.budget = 0, 3.0 * self.allowance

    cdef int propose(self, Point* point, double aim, double* candidate) except -1 nogil:
        cdef index age, pair, i, size = self.data.size, kept = min(self.n_pairs, MEMORY)
        cdef double[MEMORY] shares
        cdef double* folded = self.slopes
        cdef double excess, scale = 1.0
        if kept:
            pair = (self.n_pairs - 1) % MEMORY
            self.hessian.solve(self.changes + pair * size, NULL, candidate)
            scale = self.curvatures[pair] / blas.dot(self.changes + pair * size, candidate, size)
        copy(folded, point.gradient, size)
        for age in range(kept):
            pair = (self.n_pairs - 1 - age) % MEMORY
            shares[pair] = blas.dot(self.steps + pair * size, folded, size) / self.curvatures[pair]
            blas.add_scaled(folded, -shares[pair], self.changes + pair * size, size)
        self.hessian.solve(folded, NULL, candidate)
        for i in range(size):
            candidate[i] *= scale
        for age in reversed(range(kept)):
            pair = (self.n_pairs - 1 - age) % MEMORY
            excess = blas.dot(self.changes + pair * size, candidate, size) / self.curvatures[pair]
            blas.add_scaled(candidate, shares[pair] - excess, self.steps + pair * size, size)
        self.judge(blas.dot(candidate, point.gradient, size), aim)
        for i in range(size):
            candidate[i] = point.coef[i] - candidate[i]
        return 0

    cdef void judge(self, double decrease, double aim) noexcept nogil:
        cdef double rate, earlier = self.decreases[self.n_steps % WINDOW]
        self.decreases[self.n_steps % WINDOW] = decrease
        self.n_steps += 1
        if self.n_steps > WINDOW and self.needed < 1.0:
            rate = max(log(earlier / decrease) / WINDOW, 0.05)
            self.forecast = -log(self.needed) / rate * self.data.pass_work
            if self.forecast > self.allowance:
                self.budget = -INFINITY

    cdef int learn(self, Point* old, Point* new) except -1 nogil:
        cdef index i, size = self.data.size, pair = self.n_pairs % MEMORY
        cdef double* step = self.steps + pair * size
        cdef double* change = self.changes + pair * size
        for i in range(size):
            step[i], change[i] = new.coef[i] - old.coef[i], new.gradient[i] - old.gradient[i]
        self.curvatures[pair] = blas.dot(step, change, size)
        self.n_pairs = self.n_pairs + 1 if self.curvatures[pair] > 0.0 else 0
        return MatrixFreeStep.learn(self, old, new)

    cdef bint distrust(self) noexcept nogil:
        self.forecast = INFINITY
        return False
