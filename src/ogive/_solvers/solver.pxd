from ogive._runtime.status cimport RAISED, Status
from ogive._runtime.workspace cimport index
from ogive._solvers.dependence cimport Dependence
from ogive._solvers.newton cimport Goal, Observer
from ogive._solvers.rounds cimport Rounds

# Where a fit starts, if not at the null model.
cpdef enum Origin:
    GIVEN  # at the coefficients given, if any
    SOLUTION  # the same, and they are expected to be the solution
    LAST  # at the last fit's solution, on the same rows

# One fit. Coefficients are (n_outputs, n_features), in the user's units.
cdef struct Request:
    double l1, l2
    Origin origin
    const double* start_coef  # or NULL
    const double* start_intercepts
    double* coef
    double* intercepts


cdef class Solver(Rounds):
    cdef Dependence dependence
    cdef double tol
    cdef index max_iter
    cdef bint underway
    cdef Observer observer
    cdef void* observer_context
    cdef readonly double objective
    cdef readonly index n_iter

    cdef Status fit(self, Request* request) except RAISED nogil
    cdef Goal goal(self) noexcept nogil
    cdef Status solve_afresh(self, Request* request, bint at_null) except RAISED nogil
    cdef int set_out(self, bint at_null) except -1 nogil
    cdef int start_from_subsample(self) except -1 nogil
    cdef Status solve_onward(self, double l1, double l2) except RAISED nogil
    cdef int report(self, Request* request) except -1 nogil
