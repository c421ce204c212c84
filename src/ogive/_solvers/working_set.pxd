cimport cython

from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.penalty cimport Penalty


@cython.final
cdef class WorkingSet(Workspace):
    cdef Penalty penalty
    cdef index size, room, least_size
    cdef bint is_everything
    cdef index* coordinates
    cdef char* is_member
    cdef double* steepnesses
    cdef double* ranking

    cdef int reset(self) except -1 nogil
    cdef int take_all(self) except -1 nogil
    cdef inline double steepness(self, index i, double gradient) noexcept nogil
    cdef index count_steep(self, const double* gradient, double level) noexcept nogil
    cdef double steepest_zero(self, const double* coef, const double* gradient) noexcept nogil
    cdef index count_violators(self, const double* gradient) noexcept nogil
    cdef int choose(
        self, const double* coef, const double* gradient, index n_violators, index cheap_room
    ) except -1 nogil
