from ogive._data.base cimport Data, GramPlan
from ogive._data.passes cimport Passes
from ogive._data.sweep cimport Visit, Visitor
from ogive._kernels.matrix cimport Tile
from ogive._runtime.workspace cimport Workspace, index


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


cdef class GramBuilder(Workspace):
    cdef Passes passes
    cdef RowSampler sampler
    cdef Tile layout
    cdef index output, tile_rows, n_mapped
    cdef bint sampling, by_pairs, in_place
    cdef index* columns
    cdef index* places
    cdef int* groups
    cdef int* first_use
    cdef int* next_use

    cdef double work(self, Data data, GramPlan plan) noexcept nogil
    cdef double row_work(self, Data data, GramPlan plan, bint* by_pairs) noexcept nogil
    cdef int build(self, Data data, const index* slots, GramPlan plan, double* out) except -1 nogil
    cdef void list_columns(self, Data data, const index* slots, GramPlan plan) noexcept nogil
    cdef int add_part(self, double work, double scale, double* out, index size) except -1 nogil
    cdef void map_columns(self, bint mapped) noexcept nogil
    cdef void visit(self, Visit* visit) noexcept nogil
    cdef void flush(self, Tile* tile, double* space, double* sums) noexcept nogil
    cdef void write_part(self, double scale, double* out, index size) noexcept nogil
