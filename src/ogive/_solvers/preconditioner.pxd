from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.step cimport Point


cdef class Preconditioner(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef bint pooled, ready
    cdef double drift, spent, l2, amplification
    cdef double* means
    cdef double* curvatures
    cdef double* inverses
    cdef double* scratch
    cdef double* factor

    cdef int begin(self) except -1 nogil
    cdef int keep_current(self) except -1 nogil
    cdef int refresh(self) except -1 nogil
    cdef int factor_pooled(self) except -1 nogil
    cdef void apply(self, const double* residual, const char* free, double* out) noexcept nogil
    cdef double gap(self, Point* point) noexcept nogil
    cdef double forcing(self, double decrease, double objective, double needed) noexcept nogil
