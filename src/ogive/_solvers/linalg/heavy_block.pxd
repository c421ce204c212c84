from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.linalg.cholesky cimport Cholesky
from ogive._solvers.penalty cimport Penalty


cdef class HeavyBlock(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef Cholesky cholesky
    cdef index count
    cdef index* places
    cdef char* marks
    cdef char* face
    cdef double* matrix
    cdef double* scales
    cdef double* vector
    cdef double* solution
    cdef double* direction  # over all coordinates
    cdef double* weak  # the directions of the pivots that were measured through X
    cdef index n_weak

    cdef double typical_weight(self, const double* diagonal) noexcept nogil
    cdef int choose(self, const double* diagonal) except -1 nogil
    cdef int build(self, const double* diagonal) except -1 nogil
    cdef bint is_weak_pivot(self, index row) noexcept nogil
    cdef int measure_pivot(self, index row) except -1 nogil
    cdef void solve(self, const char* face, double* vector) noexcept nogil
