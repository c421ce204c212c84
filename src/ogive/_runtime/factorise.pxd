from ogive._runtime.team cimport Team
from ogive._runtime.workspace cimport index


cdef bint factorise(Team team, double* A, index size, index stride) noexcept nogil
