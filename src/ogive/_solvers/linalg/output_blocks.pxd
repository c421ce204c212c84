from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.penalty cimport Penalty


cdef class OutputBlocks(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef index size, count
    cdef double damping
    cdef bint failed, can_rescale
    cdef double* factors
    cdef double* columns
    cdef bint is_weak  # whether the last build met a direction that is too weak for float32

    cdef double work(self, index count) noexcept nogil
    cdef int build(self, index count, double* diagonal) except -1 nogil
    cdef int rescale(self, double total, double* diagonal) except -1 nogil
    cdef int factorise_all(self, double* diagonal) except -1 nogil
    cdef void factorise_one(self, index block) noexcept nogil
    cdef int solve(self, double* vector) except -1 nogil
