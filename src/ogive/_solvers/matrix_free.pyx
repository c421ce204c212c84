"""What the steps that hold no Hessian share: a preconditioner, its gap, and a budget."""

from libc.math cimport INFINITY

from ogive._data.base cimport Data
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.step cimport Point

cdef double FAR = 100.0  # stands for an unknown change of the scores
cdef double TRUSTED_DRIFT = 2.0  # of the scores; the gap's margins cover the curvature's change


cdef class MatrixFreeStep(Step):
    def __init__(self, Data data, Penalty penalty, Preconditioner preconditioner):
        self.data, self.penalty, self.preconditioner = data, penalty, preconditioner

    cdef void resume(self, bint same_rows) noexcept nogil:
        self.preconditioner.drift += min(self.data.reach, FAR)

    cdef double estimate(self, Point* point, double target) except -1 nogil:
        if not self.preconditioner.ready:
            self.preconditioner.refresh()
        self.gap = self.preconditioner.gap(point)
        cdef double drift = self.preconditioner.drift - self.preconditioner.measured_at
        if not (target < self.gap < INFINITY or drift <= TRUSTED_DRIFT):
            self.preconditioner.measure_fading()
            self.gap = self.preconditioner.gap(point)
        return self.gap

    cdef void spend(self, double passes) noexcept nogil:
        cdef double work = passes * (self.data.pass_work + 4.0 * self.data.size)
        self.preconditioner.spent += passes
        self.work += work
        self.budget -= work
        self.exhausted = self.budget < 0.0

    cdef int learn(self, Point* old, Point* new, double reach) except -1 nogil:
        self.preconditioner.drift += min(reach, FAR)
        self.spend(1.0)
        return 0

    cdef bint distrust(self) noexcept nogil:
        self.preconditioner.ready = self.preconditioner.drift == 0.0
        return not self.preconditioner.ready
