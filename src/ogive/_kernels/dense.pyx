"""Products with a dense matrix, float32 or float64, in C or Fortran order.

This file is compiled with reassociation, which lets its sums vectorise.
"""

from cython cimport floating
from libc.float cimport FLT_EPSILON
from libc.math cimport fabs
from libc.string cimport memset

from ogive._kernels.dense_lines cimport (
    NEXT_LINES, Columns, Lines, Power, Rows, Squares, Values, add_dots, add_lines, real,
)
from ogive._kernels.hints cimport prefetch_range, unaliased
from ogive._kernels.matrix cimport Block, Matrix, Tile
from ogive._runtime cimport blas
from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport ceil_divide, clear, median
from ogive._runtime.workspace cimport index

import numpy as np


cdef enum:
    CACHED_ENTRIES = 1 << 17  # a smaller X needs no prefetching
    MANY_COLUMNS = 1000  # in Fortran order, no block of these fits in cache
    BLOCK_ENTRIES = 24576  # inside the L2 cache, and long enough for streams
    GEMM_BLOCK_ENTRIES = 49152
    ROUGH_BLOCK_ROWS = 32  # each block rounds its own copy of the vector
    SMALL_COPY_ENTRIES = 1 << 21  # a copy up to this size is outside the memory budget
    LARGEST_COPY_ENTRIES = 1 << 25  # X may be a memory map, far larger than memory
    TALL_COPY_ENTRIES = 12_500_000  # a tall X of over 100 MB gets no float32 copy
    TALL = 4  # rows for each column
    COPY_TASKS = 64  # enough to balance the threads

cdef double ROUGH_ZERO = 1e-25


cdef inline void round_vector(const double* vector, float* out, index count) noexcept nogil:
    cdef index i
    for i in range(count):  # a subnormal would slow the product many times over
        out[i] = <float> (vector[i] if fabs(vector[i]) > ROUGH_ZERO else 0.0)


cdef inline void add_line_product(
    const floating[:, ::1] A, Lines lines, const real* shift, const double* vector, double* out,
    bint dots, float* scratch, Power power,
) noexcept nogil:
    cdef index j
    if real is double:
        if dots:
            add_dots(A, lines, shift, vector, out, power)
        else:
            add_lines(A, lines, shift, vector, out, power)
    elif dots:
        round_vector(vector, scratch, lines.count)
        add_dots(A, lines, shift, scratch, out, power)
    else:
        memset(scratch, 0, lines.count * sizeof(float))
        add_lines(A, lines, shift, vector, scratch, power)
        for j in range(lines.count):
            out[j] += scratch[j]


cdef void add_product(
    DenseMatrix X, const floating[:, ::1] A, const real* shift, Block* block,
    const double* vector, double* out, bint transposed, bint square,
) noexcept nogil:
    cdef index count = block.stop - block.start, ahead = block.upcoming
    cdef float* scratch = <float*> block.scratch
    cdef Rows rows = Rows(block.start, block.stop, 0, X.n_columns, ahead * (not square), False)
    if X.n_columns > MANY_COLUMNS:
        ahead = NEXT_LINES if transposed else 0
    elif ahead and transposed and not square:  # squares follow this product, so they fetch first
        ahead += count // 2
    cdef Columns columns = Columns(
        0, X.n_columns, block.start, count, ahead, block.skips_zeros and not ahead
    )
    if X.by_columns and square:
        add_line_product(A, columns, shift, vector, out, transposed, scratch, Squares(0))
    elif X.by_columns:
        add_line_product(A, columns, shift, vector, out, transposed, scratch, Values(0))
    elif square:
        add_line_product(A, rows, shift, vector, out, not transposed, scratch, Squares(0))
    else:
        add_line_product(A, rows, shift, vector, out, not transposed, scratch, Values(0))


cdef void load_rows(
    DenseMatrix X, const floating[:, ::1] A, const real* shift, Block* block
) noexcept nogil:
    """Shifted, to the block's scratch. That is float32 if the pass is rough."""
    cdef index i, j, p = X.n_columns, start = block.start
    cdef float* narrow = <float*> block.scratch
    for j in range(p if X.by_columns else 0):
        for i in range(start, block.stop):
            if X.rough:
                narrow[(i - start) * p + j] = A[j, i] - shift[j]
            else:
                block.scratch[(i - start) * p + j] = A[j, i] - shift[j]
    for i in range(start, start if X.by_columns else block.stop):
        for j in range(p if X.rough else 0):
            narrow[(i - start) * p + j] = A[i, j] - shift[j]
        for j in range(0 if X.rough else p):
            block.scratch[(i - start) * p + j] = A[i, j] - shift[j]


cdef void round_lines(void* matrix, index number, int slot) noexcept nogil:
    (<DenseMatrix> matrix).round_lines(number)


cdef void add_rough_product(
    Block* block, index p, const double* vectors, unaliased out, bint transposed, bint square
) noexcept nogil:
    """The product with a block that was loaded in float32."""
    cdef index i, rows = block.stop - block.start
    cdef index n_in = (rows if transposed else p) * block.width
    cdef index n_out = (p if transposed else rows) * block.width
    cdef float* X = <float*> block.scratch
    cdef float* narrow = X + rows * p
    cdef float* product = narrow + n_in
    for i in range(rows * p if square else 0):
        X[i] *= X[i]
    round_vector(vectors, narrow, n_in)
    blas.single_product(X, transposed, narrow, product, rows, p, block.width)
    for i in range(n_out):
        out[i] += product[i]


cdef void gather_tile(
    DenseMatrix X, const floating[:, ::1] A, Tile* tile, real* out
) noexcept nogil:
    cdef index r, a, i, j, width = tile.n_columns, lead = 1 + 384 // width
    cdef const double* shift = X.shift
    cdef const double* factors = tile.factors
    cdef double factor
    if X.by_columns:
        for a in range(tile.n_features):
            j, factors = tile.columns[a], tile.factors + tile.groups[a]
            for r in range(tile.n_rows):
                out[r * width + a] = (A[j, tile.rows[r]] - shift[j]) * factors[r * tile.n_groups]
        return
    for r in range(tile.n_rows):
        i, factor = tile.rows[r], factors[0]
        if tile.whole:
            if X.n_entries > CACHED_ENTRIES and r + lead < tile.n_rows:
                prefetch_range(&A[tile.rows[r + lead], 0], min(width, 256) * sizeof(floating))
            for j in range(tile.n_features):
                out[j] = (A[i, j] - shift[j]) * factor
        else:
            for a in range(tile.n_features):
                j = tile.columns[a]
                out[a] = (A[i, j] - shift[j]) * factors[tile.groups[a]]
        out, factors = out + width, factors + tile.n_groups


cdef void transpose(
    DenseMatrix X, const floating[:, ::1] A, const index[::1] columns, float[:, ::1] out
) noexcept nogil:
    cdef index strip, a, i, j, height = X.n_rows if X.by_columns else 16
    for strip in range(ceil_divide(X.n_rows, height)):
        for a in range(columns.shape[0]):
            j = columns[a]
            for i in range(strip * height, min((strip + 1) * height, X.n_rows)):
                out[a, i] = (A[j, i] if X.by_columns else A[i, j]) - X.shift[j]


cdef void store_medians(DenseMatrix X, const floating[:, ::1] A, const index* rows) noexcept nogil:
    cdef index j, a = rows[0], b = rows[1], c = rows[2]
    cdef double* shift = X.shift
    if X.by_columns:
        for j in range(X.n_columns):
            shift[j] = median(A[j, a], A[j, b], A[j, c])
    else:
        for j in range(X.n_columns):
            shift[j] = median(A[a, j], A[b, j], A[c, j])


cdef class DenseMatrix(Matrix):
    """A contiguous two-dimensional array. Products with several vectors go to BLAS."""

    cdef const double[:, ::1] doubles
    cdef const float[:, ::1] singles
    cdef bint single
    cdef object lines
    cdef float* rough_shift

    def __init__(self, X):
        self.by_columns = not X.flags.c_contiguous
        self.lines = X.T if self.by_columns else X
        self.single = X.itemsize == 4
        if self.single:
            self.singles = self.lines
        else:
            self.doubles = self.lines
        n_rows, n_columns = X.shape
        self.set_shape(n_rows, n_columns, n_rows * n_columns)
        self.entry_work, self.epsilon = 0.1, FLT_EPSILON if self.single else self.epsilon

    cdef void shift_to_median(self, const index* rows, const double* weights) noexcept nogil:
        self.shifted = True
        if self.single:
            store_medians[float](self, self.singles, rows)
        else:
            store_medians[double](self, self.doubles, rows)

    cdef int round(self, index width, Team team) except -1 nogil:
        """One vector's products need float32 entries. A float64 X gets a shifted copy."""
        cdef index j
        cdef bint is_tall = self.n_rows >= TALL * self.n_columns
        if self.rounded or width > 1 and not self.single:
            return True
        if not self.single:
            if self.n_entries > (TALL_COPY_ENTRIES if is_tall else LARGEST_COPY_ENTRIES):
                return False
            self.make_room_for_copy()
            team.run(round_lines, <void*> self, COPY_TASKS, 0.5 * self.n_entries)
        self.reserve_bytes(<void**> &self.rough_shift, self.n_columns * sizeof(float))
        for j in range(self.n_columns):
            self.rough_shift[j] = self.shift[j] * self.single
        self.rounded = True
        return True

    cdef int make_room_for_copy(self) except -1 with gil:
        self.singles = np.empty(self.lines.shape, np.float32)
        return 0

    cdef void round_lines(self, index number) noexcept nogil:
        cdef index i, j, n_lines = self.doubles.shape[0]
        cdef const double* shift = self.shift
        cdef float* out
        for i in range(n_lines * number // COPY_TASKS, n_lines * (number + 1) // COPY_TASKS):
            out = <float*> &self.singles[i, 0]
            for j in range(self.doubles.shape[1]):
                out[j] = self.doubles[i, j] - shift[i if self.by_columns else j]

    cdef index block_rows(self, index width) noexcept nogil:
        cdef index p = max(self.n_columns, 1)
        if width > 1:
            # Each block also reads and adds up p × width numbers, so wide products need tall ones.
            return min(max(GEMM_BLOCK_ENTRIES // p, 4 * width, 16) // 8 * 8, 256)
        if self.by_columns:
            if p > MANY_COLUMNS:  # so two long streams are the best there is
                return min(max((self.n_rows + 1) // 2, 64), 2048)
            return min(max(BLOCK_ENTRIES // p // 32 * 32, 64), 1024)
        if BLOCK_ENTRIES // p < 32:
            return ROUGH_BLOCK_ROWS if self.rough else 16 if BLOCK_ENTRIES // p >= 8 else 8
        return min(BLOCK_ENTRIES // p, max(self.n_rows // 32, 128), 1024) // 32 * 32

    cdef index scratch_size(self, index width) noexcept nogil:
        cdef index rows = min(self.block_rows(width), self.n_rows), p = self.n_columns
        if width == 1:
            return max(rows, p) if self.rough else 0
        return max(rows * p, (rows * p + (rows + p) * width) // 2 + 1)

    cdef void load(self, Block* block) noexcept nogil:
        if block.width == 1:
            return
        if self.single and self.rough:
            load_rows[float, float](self, self.singles, self.rough_shift, block)
        elif self.single:
            load_rows[float, double](self, self.singles, self.shift, block)
        else:
            load_rows[double, double](self, self.doubles, self.shift, block)

    cdef inline void product(
        self, Block* block, const double* vectors, double* out, bint transposed, bint square
    ) noexcept nogil:
        cdef index i, rows = block.stop - block.start, p = self.n_columns
        if block.width > 1 and self.rough:
            add_rough_product(block, p, vectors, out, transposed, square)
        elif block.width > 1:
            for i in range(rows * p if square else 0):
                block.scratch[i] *= block.scratch[i]
            if transposed:
                blas.add_transposed_product(block.scratch, vectors, out, rows, p, block.width)
            else:
                blas.add_product(block.scratch, vectors, out, rows, p, block.width)
        elif self.rough:
            add_product[float, float](
                self, self.singles, self.rough_shift, block, vectors, out, transposed, square
            )
        elif self.single:
            add_product[float, double](
                self, self.singles, self.shift, block, vectors, out, transposed, square
            )
        else:
            add_product[double, double](
                self, self.doubles, self.shift, block, vectors, out, transposed, square
            )

    cdef void multiply(
        self, Block* block, const double* W, double* out, bint square
    ) noexcept nogil:
        clear(out, (block.stop - block.start) * block.width)
        if self.n_columns:
            self.product(block, W, out, False, square)

    cdef void accumulate(
        self, Block* block, const double* R, double* out, bint square
    ) noexcept nogil:
        if self.n_columns:
            self.product(block, R, out, True, square)

    cdef void gather(self, Tile* tile, void* out) noexcept nogil:
        if self.single and tile.single:
            gather_tile[float, float](self, self.singles, tile, <float*> out)
        elif self.single:
            gather_tile[float, double](self, self.singles, tile, <double*> out)
        elif tile.single:
            gather_tile[double, float](self, self.doubles, tile, <float*> out)
        else:
            gather_tile[double, double](self, self.doubles, tile, <double*> out)

    cdef bint worth_copying(self, index n_columns) noexcept nogil:
        cdef index entries = n_columns * self.n_rows
        if self.n_entries < 50_000 or entries > LARGEST_COPY_ENTRIES:
            return False
        return n_columns * (3 if entries <= SMALL_COPY_ENTRIES else 8) <= self.n_columns

    cdef Matrix take_columns(self, const index* columns, index count, Team team):
        chosen = np.asarray(<index[:count]> <index*> columns)
        if self.by_columns:
            return DenseMatrix(self.lines.take(chosen, axis=0).T)
        return DenseMatrix(self.lines.take(chosen, axis=1))

    cdef tuple copy_by_columns(self, columns):
        cdef const index[::1] chosen = np.asarray(columns, np.intp)
        cdef float[:, ::1] values = np.empty((len(chosen), self.n_rows), np.float32)
        with nogil:
            if self.single:
                transpose[float](self, self.singles, chosen, values)
            else:
                transpose[double](self, self.doubles, chosen, values)
        return values.base.ravel(), None, self.n_rows * np.arange(len(chosen) + 1, dtype=np.int64)
