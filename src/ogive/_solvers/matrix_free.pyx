"""What the steps that hold no Hessian share: a preconditioner, its gap, and a budget."""

from libc.math cimport INFINITY

from ogive._data.base cimport Data
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.step cimport WILD_DRIFT, Point


cdef class MatrixFreeStep(Step):
    def __init__(self, Data data, Penalty penalty, Preconditioner preconditioner):
        self.data, self.penalty, self.preconditioner = data, penalty, preconditioner

    cdef void resume(self, bint same_rows) noexcept nogil:
        self.preconditioner.drift += self.data.reach

    cdef double estimate(self, Point* point, double target) except -1 nogil:
        if not self.preconditioner.ready:
            self.preconditioner.refresh(point)
        self.gap = self.preconditioner.gap(point)
        if (
            self.gap <= target and self.preconditioner.drift > WILD_DRIFT
            or not self.gap < INFINITY and self.preconditioner.drift > 0.0
        ):
            self.preconditioner.refresh(point)
            self.gap = self.preconditioner.gap(point)
        return self.gap

    cdef void spend(self, double passes) noexcept nogil:
        self.preconditioner.spent += passes
        self.budget -= passes * (self.data.pass_work + 4.0 * self.data.size)
        self.exhausted = self.budget < 0.0

    cdef int learn(self, Point* old, Point* new, double reach) except -1 nogil:
        self.preconditioner.drift += reach
        self.spend(1.0)
        return 0

    cdef bint distrust(self) noexcept nogil:
        self.preconditioner.ready = self.preconditioner.drift == 0.0
        return not self.preconditioner.ready
