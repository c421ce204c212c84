from ogive._data.passes cimport Passes
from ogive._data.sweep cimport Visit, Visitor
from ogive._runtime.workspace cimport Workspace, index

cdef enum:
    SCAN_ROWS = 256  # whose curvature is looked at together


cdef class RowSampler(Workspace):
    cdef Passes passes
    cdef bint sized
    cdef double* column_scales
    cdef double* row_sizes
    cdef double intercept_scale, rate
    cdef index skip, output

    cdef int aim(self, double n_rows) except -1 nogil
    cdef int run(self, Visitor visitor, index length, bint reads_matrix) except -1 nogil
    cdef void pool_curvature(self, Visit* visit) noexcept nogil
    cdef double curvature(self, const double* diagonal) noexcept nogil

    cdef inline double chance(self, index row, double curvature) noexcept nogil:
        cdef double size = min(self.row_sizes[row], 1e300) + self.intercept_scale
        return min(self.rate * curvature * size, 1.0)
