from ogive._data.base cimport Data, GramPlan
from ogive._data.passes cimport Passes
from ogive._data.row_sampler cimport RowSampler
from ogive._data.sweep cimport Visit
from ogive._kernels.matrix cimport Tile
from ogive._runtime.workspace cimport Workspace, index


cdef class GramBuilder(Workspace):
    cdef Passes passes
    cdef RowSampler sampler
    cdef Tile layout
    cdef index output, tile_rows, n_mapped
    cdef bint sampling, by_pairs, in_place, by_output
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
    cdef void gather(self, Tile tile, index first, index count, double* space) noexcept nogil
    cdef void add_chunks(self, index top) noexcept nogil
    cdef void write_strip(self, index top, double scale, double* out, index size) noexcept nogil
