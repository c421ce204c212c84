from ogive._data.base cimport Data
from ogive._data.gram_builder cimport GramBuilder
from ogive._data.line cimport Line
from ogive._data.passes cimport Passes
from ogive._kernels.loss cimport Loss
from ogive._kernels.matrix cimport Matrix
from ogive._runtime.status cimport RAISED, Status
from ogive._runtime.workspace cimport index


cdef class InMemory(Data):
    cdef Matrix matrix
    cdef Loss loss
    cdef Passes passes
    cdef GramBuilder builder
    cdef Line line
    cdef double full_weight
    cdef double* totals
    cdef double* no_intercepts
    cdef index* features
    cdef index* slots
    cdef double* spread_in
    cdef double* spread_direction
    cdef double* spread_out
    cdef double* last_gradient
    cdef bint gradient_is_full
    cdef double* moments  # the columns' means, and then their variances
    cdef bint has_moments, offers_moments  # a chunk has none of its own
    cdef bint rows_are_alike  # in curvature, at the point evaluated last

    cdef void forget_rows(self) noexcept nogil
    cdef Status add_up(self) except RAISED nogil
    cdef int measure_columns(self) except -1 nogil
    cdef int scale_moments(self, double* sums, double* squares) except -1 nogil
    cdef int choose_view(self) except -1 nogil
    cdef const double* spread(self, const double* vector, double* buffer) noexcept nogil
    cdef const double* intercepts_of(self, const double* vector) noexcept nogil
    cdef void aim(self, const double* vector) noexcept nogil
    cdef int take_evaluation(self, bint comparable, double* loss, double* gradient) except -1 nogil
    cdef double mean_scale(self) noexcept nogil
    cdef int collect(self, double* out, index first, double* buffer) except -1 nogil
