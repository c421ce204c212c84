from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.output_blocks cimport OutputBlocks
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.step cimport Point


cdef class Preconditioner(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef OutputBlocks blocks
    cdef index n_blocks
    cdef bint ready, upgraded
    cdef double drift, spent, l2, amplification, loss
    cdef double* means
    cdef double* curvatures
    cdef double* inverses
    cdef double* scratch

    cdef int begin(self) except -1 nogil
    cdef double upgrade_work(self) noexcept nogil
    cdef int upgrade(self) except -1 nogil
    cdef int keep_current(self, Point* point) except -1 nogil
    cdef int refresh(self, Point* point) except -1 nogil
    cdef int refresh_diagonal(self) except -1 nogil
    cdef int apply(self, const double* residual, const char* free, double* out) except -1 nogil
    cdef double gap(self, Point* point) except -1 nogil
    cdef double forcing(self, double decrease, double objective, double needed) noexcept nogil

    cdef inline void note_amplification(self, double amplification) noexcept nogil:
        self.amplification = max(self.amplification, amplification)
