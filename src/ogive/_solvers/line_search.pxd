from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.point cimport Point


cdef class LineSearch(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef double* direction
    cdef double move  # the most that the last step can have changed a probability
    cdef double drift  # and the logarithm of a curvature

    cdef int evaluate(self, Point* point) except -1 nogil
    cdef void complete(self, Point* point) noexcept nogil
    cdef int search(self, Point* point, Point* trial, double noise) except -1 nogil
    cdef int minimise(self, Point* point, Point* trial, double noise) except -1 nogil
    cdef double aim(self, Point* point, Point* trial) noexcept nogil
    cdef int extend(self, Point* point, Point* trial, double slope, double noise) except -1 nogil
    cdef bint changed_curvature(self) noexcept nogil
    cdef double slope_at(self, Point* point) noexcept nogil
    cdef int try_length(self, Point* point, Point* trial, double length) except -1 nogil
