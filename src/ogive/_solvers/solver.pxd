from ogive._runtime.status cimport RAISED, Status
from ogive._runtime.workspace cimport index
from ogive._solvers.fit cimport Fit
from ogive._solvers.trend cimport Trend


cdef class Solver(Fit):
    cdef Trend trend
    cdef const double[::1] bulk_variances
    cdef readonly double objective, gap
    cdef readonly index n_iter

    cdef Status solve(self, double l1, double l2) except RAISED nogil
    cdef bint may_be_on_plateau(self) noexcept nogil
    cdef int move_on(self, double l1, double l2) except -1 nogil
