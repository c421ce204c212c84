from ogive._data.base cimport Data, GramPlan
from ogive._runtime.workspace cimport index
from ogive._solvers.quadratic cimport Quadratic
from ogive._solvers.step cimport Point, Step

cdef enum:
    MAX_GRAM_SIZE = 2500  # its matrices take 200 MB, and its factorisation ignores Ctrl-C


cdef class GramStep(Step):
    cdef Quadratic model
    cdef GramPlan plan
    cdef bint built, centred, cautious, needs_exact, needs_double, rooted, has_null
    cdef index age, n_finishes
    cdef double spent, l2, largest_l2
    cdef double decrease, last_decrease, contraction, rows_per_coordinate
    cdef double* means
    cdef double* step
    cdef double* change
    cdef object root, null_rows, null_scales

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
    cdef int resolve_spectrum(self) except -1
    cdef int solve_by_root(self, Point* point) except -1


cdef GramPlan plan_gram(Data data, double rows_per_coordinate, index part) noexcept nogil
cdef double total_gram_work(Data data, GramPlan plan) noexcept nogil
