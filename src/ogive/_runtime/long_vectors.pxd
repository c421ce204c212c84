from ogive._runtime.team cimport Team
from ogive._runtime.workspace cimport index

# Works on entries first … last, and returns their part of a sum, if there is one.
ctypedef double (*RangeTask)(void* context, index first, index last) noexcept nogil

cdef double over(Team team, RangeTask task, void* context, index count, index width) noexcept nogil
cdef double dot(Team team, const double* x, const double* y, index count) noexcept nogil
cdef double weighted_squares(
    Team team, const double* w, const double* x, index count
) noexcept nogil
cdef void assign(Team team, double* out, const double* x, index count) noexcept nogil
cdef void combine(
    Team team, double* out, const double* x, double scale, const double* y, index count
) noexcept nogil
cdef void add_product(
    Team team, double* out, const double* x, double scale, const double* w, const double* y,
    index count,
) noexcept nogil
