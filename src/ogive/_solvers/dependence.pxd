from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.penalty cimport Penalty


cdef class Dependence(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef index count  # of the directions that count as absent
    cdef object null_space
    cdef index* coordinates
    cdef double* gram
    cdef double* roundings

    cdef void forget(self) noexcept nogil
    cdef int pin(self, double* coef) except -1 nogil
    cdef int measure(self, index stride) except -1 nogil
    cdef int resolve(self, double* coef) except -1 with gil
    cdef int is_refuted(self, const double* gradient) except -1 with gil
    cdef int shorten(self, double* coef, double* intercepts) except -1 with gil
