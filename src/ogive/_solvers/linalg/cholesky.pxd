from ogive._runtime.team cimport Team
from ogive._runtime.workspace cimport Workspace, index


cdef class Cholesky(Workspace):
    cdef Team team
    cdef const double* matrix
    cdef const double* scales
    cdef index size, n_rows
    cdef double damping, weakest
    cdef bint valid
    cdef double* factor
    cdef double* vector
    cdef index* members
    cdef index* rows

    cdef int attach(self, const double* matrix, const double* scales, index size) except -1 nogil
    cdef bint cover(self, const char* wanted) noexcept nogil
    cdef bint refactor(self, const char* wanted) noexcept nogil
    cdef void estimate_weakest(self) noexcept nogil
    cdef void append(self, index coordinate) noexcept nogil
    cdef void remove(self, index coordinate) noexcept nogil
    cdef void add_outer(self, double scale, const double* vector) noexcept nogil
    cdef void rotate_in(self, index first, double sign) noexcept nogil
    cdef void solve(self, const double* right, double* out) noexcept nogil
