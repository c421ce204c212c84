from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.penalty cimport Penalty


cdef class Dependence(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef index count  # of the directions that count as absent
    cdef object null_space
    cdef index* coordinates
    cdef double* gram
    cdef double* sizes  # the mean squares of the raw columns

    cdef void forget(self) noexcept nogil
    cdef int pin(self, double* coef) except -1 nogil
    cdef int measure(self, index stride) except -1 nogil
    cdef double rounding_unit(self) noexcept nogil
    cdef double raw_square(
        self, const double* gram, index size, index j, index place
    ) noexcept nogil
    cdef int resolve(self, double* coef) except -1 with gil
    cdef tuple analyse(self, gram, sizes, places, double unit, double scale)
    cdef int is_swamped(self, const double* diagonal) except -1 nogil
    cdef int hides_a_direction(self, const double* diagonal) except -1 with gil
    cdef int shorten(self, double* coef, double* intercepts) except -1 with gil
