from ogive._data.base cimport GramPlan
from ogive._solvers.linalg.hessian cimport Hessian
from ogive._solvers.linalg.quadratic cimport Quadratic
from ogive._solvers.point cimport Point

# The least that the next matrix must be.
cdef enum Precision:
    ANY
    DOUBLE  # float64, perhaps from a sample of rows
    EXACT  # float64, from all rows


cdef class Gram(Hessian):
    cdef Quadratic model
    cdef GramPlan plan
    cdef Precision precision
    cdef bint centred, exact
    cdef double l2, largest_l2, rows_per_coordinate
    cdef double* step
    cdef double* change

    cdef int begin(self) except -1 nogil
    cdef GramPlan next_plan(self) noexcept nogil
    cdef bint misses_a_column(self, Point* point) noexcept nogil
    cdef void complete(self) noexcept nogil
    cdef void fix_gauge(self) noexcept nogil
    cdef void follow_penalty(self) noexcept nogil
    cdef bint is_weak(self) noexcept nogil
    cdef int minimise(
        self, const double* start, const double* gradient, double* out
    ) except -1 nogil
    cdef void update(self, Point* old, Point* new) noexcept nogil
