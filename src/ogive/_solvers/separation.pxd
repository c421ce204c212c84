from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.linalg.conjugate_gradients cimport ConjugateGradients
from ogive._solvers.linalg.hessian cimport Hessian
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.point cimport Point


cdef class Separation(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef ConjugateGradients solver
    cdef double* direction
    cdef double* moved
    cdef double* seen  # the part of `start` that the rows which are not saturated can see
    cdef double* start
    cdef double* limits
    cdef double* diagonal  # of the rows that are not saturated
    cdef char* free
    cdef bint has_moved  # whether the data was evaluated away from the point

    cdef int find(self, Point* point, Hessian hessian, index stride, bint proved) except -1 nogil
    cdef int search(self, Point* point, Hessian hessian) except -1 nogil
    cdef int follow(self, Point* point, Hessian hessian, double first_move) except -1 nogil
    cdef int separates(self, double* rise, double* fall) except -1 nogil
    cdef void drop_faint(self, double share) noexcept nogil
    cdef int refine(self, Hessian hessian) except -1 nogil
    cdef int take_free_part(self, const double* coef) except -1 nogil
    cdef double rounding(self) noexcept nogil
    cdef int drop_unresolved(self) except -1 nogil
    cdef int project(self, Hessian hessian, index n_products) except -1 nogil
    cdef bint tidy(self, double share) noexcept nogil
    cdef list columns(self)
