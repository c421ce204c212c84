from ogive._kernels.loss cimport Tally
from ogive._kernels.matrix cimport Block
from ogive._runtime.team cimport Team
from ogive._runtime.workspace cimport Workspace, index

cdef enum:
    MAX_CHUNKS = 64

cdef struct Visit:
    Block block
    index number  # of the block, among those visited
    bint first, last  # in its chunk
    double* values  # scratch for block.width numbers a row, twice over and one row more
    double* sums  # the chunk's own partial sums
    Tally* tally

ctypedef void (*Visitor)(void* owner, Visit* visit) noexcept nogil

cdef struct Pass:
    Visitor visitor
    void* owner
    index block_rows, width, scratch_size
    index length  # of the partial sums
    index max_chunks
    double work  # over all rows


cdef class Sweep(Workspace):
    cdef Team team
    cdef index n_rows, stride, thin_rows
    cdef unsigned long long seed
    cdef Pass job
    cdef bint streaming
    cdef index n_blocks, n_chunks, spacing, slot_size, values_size
    cdef double* partials
    cdef double* scratch
    cdef Tally tallies[MAX_CHUNKS]
    cdef Tally tally
    cdef double* out
    cdef index out_first, out_count
    cdef double out_scale

    cdef int run(self, Pass job) except -1 nogil
    cdef int collect(self, double* out, index first, index count, double scale) except -1 nogil
    cdef index first_row(self, index number) noexcept nogil
    cdef void visit_chunk(self, index chunk, int slot) noexcept nogil
    cdef void collect_range(self, index number) noexcept nogil
