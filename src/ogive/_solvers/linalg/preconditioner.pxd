from ogive._runtime.workspace cimport index
from ogive._solvers.linalg.heavy_block cimport HeavyBlock
from ogive._solvers.linalg.hessian cimport Hessian
from ogive._solvers.linalg.output_blocks cimport OutputBlocks
from ogive._solvers.point cimport Point


cdef class Preconditioner(Hessian):
    cdef OutputBlocks blocks
    cdef HeavyBlock heavy_block
    cdef index n_blocks, n_refreshes
    cdef bint upgraded, centred
    cdef double spent, wait  # passes since the last refresh, and the fewest before the next
    cdef double l2
    cdef double* inverses

    cdef int begin(self) except -1 nogil
    cdef double upgrade_work(self) noexcept nogil
    cdef void upgrade(self) noexcept nogil
    cdef bint is_weak(self) noexcept nogil
    cdef void take_means(self) noexcept nogil
    cdef int recentre(self) except -1 nogil
    cdef int keep_current(self, Point* point) except -1 nogil
