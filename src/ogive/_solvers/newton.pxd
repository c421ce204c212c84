from ogive._data.base cimport Data
from ogive._runtime.status cimport RAISED, Status
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.planner cimport Planner
from ogive._solvers.step cimport Point, Step

# When to stop.
cdef struct Goal:
    double tol
    double share  # or once the gap is this share of the decrease made
    index max_iter
    bint polish  # go on to rounding
    bint trust_model  # take an exact model's word for a point, without a pass

ctypedef int (*Observer)(void* context) except -1 nogil


cdef class Newton(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef Planner planner
    cdef Point point, trial
    cdef double* direction
    cdef double gap, reach, drift
    cdef index n_iter
    cdef Observer observer
    cdef void* observer_context

    cdef int resize(self) except -1 nogil
    cdef int evaluate(self, Point* point) except -1 nogil
    cdef Status minimise(self, Goal goal) except RAISED nogil
    cdef double aim(self, Goal goal, double target, double decrease) noexcept nogil
    cdef bint is_settled(self) noexcept nogil
    cdef bint is_running_away(self) noexcept nogil
    cdef int take_step(self, Step step, Goal goal, double aim) except -1 nogil
    cdef int search_line(self, Step step) except -1 nogil
    cdef int try_length(self, double length) except -1 nogil
