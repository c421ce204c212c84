from ogive._data.base cimport Data
from ogive._runtime.status cimport RAISED, Status
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.certificate cimport Certificate
from ogive._solvers.line_search cimport LineSearch
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.planner cimport Planner
from ogive._solvers.point cimport Point
from ogive._solvers.separation cimport Separation

# When to stop. Each is a share of the objective, but for `share`.
cdef struct Goal:
    double tol  # what must be proved
    double polish  # go on to this for as long as steps still gain
    double share  # of the decrease made so far; a loose round may leave as much
    index max_iter

ctypedef int (*Observer)(void* context) except -1 nogil


cdef class Newton(Workspace):
    # Others read these.
    cdef Point point
    cdef double gap
    cdef index n_iter
    cdef Separation separation
    cdef Certificate certificate

    cdef Data data
    cdef Penalty penalty
    cdef Planner planner
    cdef LineSearch line_search
    cdef Point trial
    cdef double* storage
    cdef double estimate, floor, move, strictness
    cdef index plateau_steps  # that may still be taken for no visible gain
    cdef bint may_sample, may_be_rough
    cdef Observer observer
    cdef void* observer_context

    cdef int begin(self, Observer observer, void* context, bint afresh) except -1 nogil
    cdef int place(self, const double* coef, const double* gradient) except -1 nogil
    cdef void store(self, double* coef) noexcept nogil
    cdef void change_strengths(self, double l1, double l2) noexcept nogil
    cdef int full_gradient(self, double* out, bint of_proof) except -1 nogil
    cdef int notify(self) except -1 nogil
    cdef int prove_start(self, Goal goal) except -1 nogil
    cdef Status minimise(self, Goal goal) except RAISED nogil
    cdef int approach(self, Goal goal, bint must_step) except -1 nogil

    cdef double aim(self, Goal goal, double decrease_made) noexcept nogil
    cdef bint may_run_away(self, Goal goal, double lowest) noexcept nogil
    cdef bint may_separate(self) noexcept nogil
    cdef bint has_vanished(self) noexcept nogil
    cdef bint is_settled(self, Goal goal) noexcept nogil
    cdef index largest_stride(self) noexcept nogil
    cdef int take_step(self, double aim) except -1 nogil
    cdef bint stays_on_plateau(self) noexcept nogil
    cdef int leave_float32(self, bint for_good) except -1 nogil
    cdef int prove(self, double target, index n_products) except -1 nogil
    cdef int react(self, bint arrived, index n_failures) except -1 nogil
