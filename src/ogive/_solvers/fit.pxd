from ogive._runtime.status cimport RAISED, Status
from ogive._runtime.workspace cimport index
from ogive._solvers.model cimport Model
from ogive._solvers.newton cimport Goal, Newton
from ogive._solvers.working_set cimport WorkingSet


cdef class Fit(Model):
    cdef Newton newton
    cdef WorkingSet working_set
    cdef Goal goal
    cdef bint at_null, underway, settled_start

    cdef int set_strengths(self, double l1, double l2) except -1 nogil
    cdef Status set_out(self) except RAISED nogil
    cdef int begin_work(self) except -1 nogil
    cdef int admit_violators(self) except -1 nogil
    cdef int rehearse(self) except -1 nogil
    cdef int select(self) except -1 nogil
    cdef int evaluate_start(self) except -1 nogil
    cdef int choose_working_set(self, index n_violators) except -1 nogil
    cdef index cheap_room(self) noexcept nogil
    cdef Status descend(self, Goal goal, bint loose) except RAISED nogil
    cdef int find_full_gradient(self) except -1 nogil
    cdef void store_point(self) noexcept nogil
