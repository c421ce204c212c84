from ogive._kernels.loss cimport Loss
from ogive._runtime.team cimport Team
from ogive._runtime.workspace cimport Workspace, index

# Consecutive rows of X that one thread works on.
cdef struct Block:
    index start, stop
    index width  # the number of vectors that X is multiplied with
    double* scratch
    index upcoming  # the first row of the block that comes next, to prefetch; 0 for none
    bint skips_zeros  # coefficients of zero may skip their entries, and so miss a NaN
    void* team  # set if no other block is being worked on, so this one may use the threads

# Chosen rows and columns of X, for a Gram matrix.
# Entry (r, a) is X[rows[r], columns[a]] · factors[r, groups[a]].
cdef struct Tile:
    index n_rows, n_columns, n_groups
    index n_features  # the columns after these are intercepts: all ones
    bint whole  # the features are X's columns in order, and there is one group
    bint single  # entries are float32
    index* rows
    double* factors
    const index* columns
    const int* groups
    const int* first_use  # for each column of X, its first place in `columns`, or −1
    const int* next_use  # for each place, the next one with the same column, or −1

cdef enum:
    MAX_TILE_ROWS = 256


cdef class Matrix(Workspace):
    cdef readonly index n_rows, n_columns, n_entries
    cdef readonly bint sparse
    cdef bint by_columns  # stored column after column
    cdef double entry_work  # nanoseconds per stored entry in one product
    cdef readonly double epsilon  # the relative rounding of a stored entry
    cdef bint rough  # products are made in float32
    cdef bint rounded  # `round` has been done for the present shift
    cdef double* shift
    cdef bint shifted

    cdef int set_shape(self, index n_rows, index n_columns, index n_entries) except -1
    cdef int centre(self, Loss loss) except -1 nogil
    cdef void clear_shift(self) noexcept nogil
    cdef void shift_to_median(self, const index* rows, const double* weights) noexcept nogil
    cdef int round(self, index width, Team team) except -1 nogil
    cdef index block_rows(self, index width) noexcept nogil
    cdef index scratch_size(self, index width) noexcept nogil
    cdef void load(self, Block* block) noexcept nogil
    cdef void multiply(self, Block* block, const double* W, double* out, bint square) noexcept nogil
    cdef void accumulate(
        self, Block* block, const double* R, double* out, bint square
    ) noexcept nogil
    cdef void gather(self, Tile* tile, void* out) noexcept nogil
    cdef double pairs_per_row(self) noexcept nogil
    cdef void add_pairs(self, Tile* tile, double* out, double* scratch) noexcept nogil
    cdef bint worth_copying(self, index n_columns) noexcept nogil
    cdef Matrix take_columns(self, const index* columns, index count, Team team)
    cdef tuple copy_by_columns(self, columns)
