from ogive._data.base cimport Data, GramPlan
from ogive._runtime.workspace cimport index
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.quadratic cimport Quadratic
from ogive._solvers.spectrum cimport Spectrum
from ogive._solvers.step cimport Point, Step


cdef class GramStep(Step):
    cdef Quadratic model
    cdef Spectrum spectrum
    cdef GramPlan plan
    cdef bint built, centred, cautious, needs_exact, needs_double, rooted, shared
    cdef index age, n_finishes
    cdef double spent, l2, largest_l2, built_loss, doubt
    cdef double decrease, last_decrease, contraction, rows_per_coordinate
    cdef double* means
    cdef double* step
    cdef double* change

    cdef int begin_shared(self) except -1 nogil
    cdef int serve(self, Data data, Penalty penalty) except -1
    cdef bint misses_a_column(self, Point* point) noexcept nogil
    cdef double held_back(self, Point* point) noexcept nogil
    cdef double squared_length(self, Point* point) noexcept nogil
    cdef bint worth_rebuilding(self, Point* point, double target) noexcept nogil
    cdef GramPlan next_plan(self) noexcept nogil
    cdef int build(self, Point* point) except -1 nogil
    cdef int restore_missed_columns(self, Point* point) except -1 nogil
    cdef void centre(self) noexcept nogil
    cdef void fix_gauge(self) noexcept nogil
    cdef int solve(self, Point* point) except -1 nogil
    cdef int solve_once(self, Point* point) except -1 nogil
