from ogive._runtime.team cimport Team
from ogive._runtime.workspace cimport index


cdef void add_gram_in_tiles(
    Team team, const void* A, void* out, index rows, index columns, bint single
) noexcept nogil
