from ogive._data.passes cimport Passes
from ogive._data.sweep cimport Visit
from ogive._runtime.workspace cimport Workspace


cdef class Line(Workspace):
    cdef Passes passes
    cdef float* scores
    cdef float* moves
    cdef float* target
    cdef const double* no_intercepts
    cdef bint is_current  # `scores` belong to the point evaluated last
    cdef bint ends
    cdef double length

    cdef int store(self, float** target) except -1 nogil
    cdef int visit(self, double length, const double* no_intercepts, bint ends) except -1 nogil
    cdef void store_block(self, Visit* visit) noexcept nogil
    cdef void visit_block(self, Visit* visit) noexcept nogil
