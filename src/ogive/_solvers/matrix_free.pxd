from ogive._solvers.preconditioner cimport Preconditioner
from ogive._solvers.step cimport Step


cdef class MatrixFreeStep(Step):
    cdef Preconditioner preconditioner
    cdef double gap

    cdef void spend(self, double passes) noexcept nogil
