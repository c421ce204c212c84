from ogive._runtime.team cimport Team
from ogive._runtime.workspace cimport index


cdef inline double syrk_work(double rows, double columns) noexcept nogil:
    """Nanoseconds, in float64."""
    return rows * columns * columns / 80.0


cdef void add_gram_in_tiles(
    Team team, const void* A, void* out, index rows, index columns, bint single
) noexcept nogil
