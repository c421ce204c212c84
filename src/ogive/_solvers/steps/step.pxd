from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace
from ogive._solvers.linalg.hessian cimport Hessian
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.point cimport Point


cdef class Step(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef Hessian hessian
    cdef double decrease  # that the step expects of the objective, as of the last estimate
    cdef double budget, forecast  # work that it may still spend, and that it expects to need
    cdef bint exhausted
    cdef bint wants_line  # the last proposal is a direction, whose best length is worth finding
    cdef bint wants_float32  # as of the last estimate, that would save time and lose nothing
    cdef bint for_proof  # a proof will follow, so the estimate should foresee its bound

    cdef int begin(self) except -1 nogil
    cdef void resume(self) noexcept nogil
    cdef double estimate(self, Point* point, double aim) except -1 nogil
    cdef int propose(self, Point* point, double aim, double* candidate) except -1 nogil
    cdef int learn(self, Point* old, Point* new) except -1 nogil
    cdef bint distrust(self) noexcept nogil
