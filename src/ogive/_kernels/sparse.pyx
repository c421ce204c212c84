"""Products with a CSR or CSC matrix, read in place.

As for dense arrays, the matrix is a list of lines, and a product is their dot products with
vectors or their weighted sum. A shift applies to stored entries only, so just a column that
has an entry in every row with weight may get one. No other column's mean dwarfs its spread.
"""

from cython cimport floating
from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove, memset

from ogive._kernels.matrix cimport Block, Matrix, Tile
from ogive._kernels.sparse_lines cimport (
    Request, add_dots, add_lines, add_row_pairs, filter_rows, gather_columns, gather_rows,
    position, shift_full_columns,
)
from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport ceil_divide, clear
from ogive._runtime.workspace cimport index

import numpy as np

cdef enum:
    TASK_COLUMNS = 256  # enough to hide the hand-over to a thread
    FILTER_PARTS = 4  # each touches fresh pages of its own

cdef enum Operation:
    DOTS
    LINES
    GATHER
    PAIRS
    SHIFT
    FILTER


cdef void perform(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Operation operation, Request* request,
) noexcept nogil:
    if operation == DOTS:
        add_dots(values, places, starts, request)
    elif operation == LINES:
        add_lines(values, places, starts, request)
    elif operation == GATHER and request.by_columns:
        gather_columns(values, places, starts, request)
    elif operation == GATHER:
        gather_rows(values, places, starts, request)
    elif operation == PAIRS:
        add_row_pairs(values, places, starts, request)
    elif operation == SHIFT:
        shift_full_columns(values, places, starts, request)
    else:
        filter_rows(values, places, starts, request)


cdef void dot_columns(void* matrix, index number, int slot) noexcept nogil:
    cdef Request request = (<SparseMatrix> matrix).shared
    request.first_line = number * TASK_COLUMNS
    request.last_line = min(request.first_line + TASK_COLUMNS, request.last_line)
    request.out += request.first_line * request.width
    (<SparseMatrix> matrix).run(DOTS, &request)


cdef void filter_part(void* matrix, index number, int slot) noexcept nogil:
    cdef Request request = (<SparseMatrix> matrix).shared
    request.first_line = (<SparseMatrix> matrix).n_rows * number // FILTER_PARTS
    request.last_line = (<SparseMatrix> matrix).n_rows * (number + 1) // FILTER_PARTS
    (<SparseMatrix> matrix).run(FILTER, &request)


cdef class SparseMatrix(Matrix):
    """Arrays that have passed the structure check: no duplicates, and CSC indices sorted."""

    cdef const double[::1] doubles
    cdef const float[::1] singles
    cdef const int32_t[::1] narrow
    cdef const int64_t[::1] wide
    cdef const int64_t[::1] starts
    cdef bint single, is_wide
    cdef readonly tuple arrays
    cdef double pairs
    cdef Request shared

    def __init__(self, data, indices, indptr, shape, bint by_columns):
        self.arrays = (data, indices, indptr)
        self.single, self.is_wide = data.itemsize == 4, indices.itemsize == 8
        if self.single:
            self.singles = data
        else:
            self.doubles = data
        if self.is_wide:
            self.wide = indices
        else:
            self.narrow = indices
        self.starts = indptr.astype(np.int64, copy=False)
        self.sparse, self.by_columns, self.entry_work = True, by_columns, 0.5
        self.set_shape(shape[0], shape[1], self.starts[self.starts.shape[0] - 1])
        self.epsilon = FLT_EPSILON if self.single else self.epsilon

    cdef void run(self, Operation operation, Request* request) noexcept nogil:
        request.by_columns = self.by_columns
        request.n_rows, request.n_columns = self.n_rows, self.n_columns
        request.shift = self.shift if self.shifted else NULL
        if self.single and self.is_wide:
            perform[float, int64_t](self.singles, self.wide, self.starts, operation, request)
        elif self.single:
            perform[float, int32_t](self.singles, self.narrow, self.starts, operation, request)
        elif self.is_wide:
            perform[double, int64_t](self.doubles, self.wide, self.starts, operation, request)
        else:
            perform[double, int32_t](self.doubles, self.narrow, self.starts, operation, request)

    cdef inline void product(
        self, Block* block, const double* vectors, double* out, bint transposed, bint square
    ) noexcept nogil:
        cdef Request request
        request.start, request.stop, request.width = block.start, block.stop, block.width
        request.vectors, request.out, request.square = vectors, out, square
        request.first_line, request.last_line = block.start, block.stop
        request.upcoming, request.skip_zeros = block.upcoming, False
        if self.by_columns:
            request.first_line, request.last_line = 0, self.n_columns
            request.skip_zeros = block.skips_zeros
        if self.by_columns and transposed and block.team != NULL:
            self.shared = request
            (<Team> block.team).share_out(
                dot_columns, <void*> self, ceil_divide(self.n_columns, TASK_COLUMNS),
                self.entry_work * self.n_entries,
            )
        else:
            self.run(DOTS if transposed == self.by_columns else LINES, &request)

    cdef void multiply(
        self, Block* block, const double* W, double* out, bint square
    ) noexcept nogil:
        clear(out, (block.stop - block.start) * block.width)
        self.product(block, W, out, False, square)

    cdef void accumulate(
        self, Block* block, const double* R, double* out, bint square
    ) noexcept nogil:
        self.product(block, R, out, True, square)

    cdef index block_rows(self, index width) noexcept nogil:
        if not self.by_columns:
            return 64
        cdef index n_blocks = 1  # each block searches every column, so it must find much in each
        while n_blocks * 256 * self.n_columns <= self.n_entries:
            n_blocks *= 2
        return max(ceil_divide(self.n_rows, n_blocks), 1024)

    cdef void shift_to_median(self, const index* rows, const double* weights) noexcept nogil:
        cdef Request request
        request.sample_rows, request.vectors = rows, weights
        request.out, request.n_shifted = self.shift, 0
        self.run(SHIFT, &request)
        self.shifted = request.n_shifted > 0

    cdef void gather(self, Tile* tile, void* out) noexcept nogil:
        cdef Request request
        memset(out, 0, tile.n_rows * tile.n_columns * (4 if tile.single else 8))
        request.tile, request.out = tile, <double*> out
        self.run(GATHER, &request)

    cdef double pairs_per_row(self) noexcept nogil:
        cdef index i
        if self.by_columns:
            return INFINITY
        if self.pairs == 0.0:
            for i in range(self.n_rows):
                self.pairs += 0.5 * (self.starts[i + 1] - self.starts[i] + 1.5) ** 2
        return self.pairs / self.n_rows

    cdef void add_pairs(self, Tile* tile, double* out, double* scratch) noexcept nogil:
        cdef Request request
        request.tile, request.out, request.scratch = tile, out, scratch
        self.run(PAIRS, &request)

    cdef bint worth_copying(self, index n_columns) noexcept nogil:
        return 3 * n_columns <= 2 * self.n_columns

    cdef Matrix take_columns(self, const index* columns, index count, Team team):
        chosen = np.array(<index[:count]> <index*> columns)
        if self.by_columns:
            part = self.to_scipy()[:, chosen]
            return SparseMatrix(part.data, part.indices, part.indptr, part.shape, True)
        renumbering = np.full(self.n_columns, -1, np.int32)
        renumbering[chosen] = np.arange(count)
        # Room for every entry: pages that are never written cost nothing.
        cdef double[::1] data = np.empty(self.n_entries + 1)
        cdef int32_t[::1] indices = np.empty(self.n_entries + 1, np.int32)
        cdef int64_t[::1] indptr = np.zeros(self.n_rows + 1, np.int64)
        cdef const int32_t[::1] new_places = renumbering
        self.shared.renumbering, self.shared.out = &new_places[0], &data[0]
        self.shared.out_places, self.shared.out_starts = &indices[0], &indptr[0]
        with nogil:
            team.run(filter_part, <void*> self, FILTER_PARTS, 3 * self.entry_work * self.n_entries)
            self.join_parts(&data[0], &indices[0], &indptr[0])
        size = indptr[self.n_rows]
        return SparseMatrix(
            data.base[:size], indices.base[:size], indptr.base, (self.n_rows, count), False
        )

    cdef void join_parts(self, double* data, int32_t* indices, int64_t* indptr) noexcept nogil:
        """Close the gaps that filtering left between the parts."""
        cdef index part, i, first, last, source, target, count
        for part in range(1, FILTER_PARTS):
            first = self.n_rows * part // FILTER_PARTS
            last = self.n_rows * (part + 1) // FILTER_PARTS
            source, target = self.starts[first], indptr[first]
            for i in range(first + 1, last + 1):
                indptr[i] -= source - target
            count = indptr[last] - target
            memmove(data + target, data + source, count * sizeof(double))
            memmove(indices + target, indices + source, count * sizeof(int32_t))

    cdef tuple copy_by_columns(self, columns):
        X = self.to_scipy()
        X = X if len(columns) == self.n_columns else X[:, columns]
        values = X.data[:X.nnz]
        if self.shifted:
            X = X.tocsc()
            shift = np.asarray(<double[:self.n_columns]> self.shift)[columns]
            values = X.data[:X.nnz] - np.repeat(shift, np.diff(X.indptr))
        with np.errstate(over="ignore"):  # such a copy fails its line search, and is dropped
            X = type(X)((values.astype(np.float32), X.indices[:X.nnz], X.indptr), X.shape).tocsc()
        return X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64)

    cdef object to_scipy(self):
        from scipy.sparse import csc_array, csr_array

        layout = csc_array if self.by_columns else csr_array
        data, indices, indptr = self.arrays
        if self.n_entries < 2**31:  # else SciPy would widen the indices to match
            indptr = indptr.astype(indices.dtype, copy=False)
        return layout((data, indices, indptr), shape=(self.n_rows, self.n_columns))
