from ogive._runtime.status cimport RAISED, Status
from ogive._runtime.workspace cimport index
from ogive._solvers.model cimport Model
from ogive._solvers.newton cimport Goal, Newton
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.planner cimport Planner
from ogive._solvers.working_set cimport WorkingSet


cdef class Rounds(Model):
    cdef Newton newton
    cdef Planner planner
    cdef Penalty selected_penalty
    cdef WorkingSet working_set
    cdef bint gradient_is_true
    cdef readonly double gap

    cdef int select(self, const double* gradient) except -1 nogil
    cdef int start_on_everything(self) except -1 nogil
    cdef int begin_rounds(self) except -1 nogil
    cdef int admit_violators(self) except -1 nogil
    cdef int choose_working_set(self, index n_violators) except -1 nogil
    cdef index cheap_room(self) noexcept nogil
    cdef int move_strengths(self, double l1, double l2) except -1 nogil
    cdef double steepest_zero(self) except -1 nogil
    cdef int start_by_continuation(self, index max_iter) except -1 nogil
    cdef int approach(self, Goal goal) except -1 nogil
    cdef Status minimise(self, Goal goal) except RAISED nogil
