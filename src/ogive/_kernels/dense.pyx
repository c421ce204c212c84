"""Products with a dense matrix, float32 or float64, in C or Fortran order.

The array is seen as contiguous lines: rows in C order, columns in Fortran order. Either
product is then the lines' dot products with a vector, or a weighted sum of the lines.
This file is compiled with reassociation, which lets its sums vectorise.
"""

from cython cimport floating
from libc.float cimport FLT_EPSILON
from libc.math cimport fabs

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
    NEXT_LINES = -1
    STRIP = 96  # entries between two doses of prefetching
    ROW_BLOCK_ENTRIES = 12288  # well inside the L2 cache, and enough rows for the loss
    COLUMN_BLOCK_ENTRIES = 24576  # strips of columns must be long, so they get the L2 cache
    GEMM_BLOCK_ENTRIES = 49152
    SMALL_COPY_ENTRIES = 1 << 21  # a copy up to this size is outside the memory budget
    LARGEST_COPY_ENTRIES = 1 << 25  # X may be a memory map, far larger than memory

cdef double ROUGH_ZERO = 1e-25

ctypedef fused tile_entry:
    float
    double

# Which lines, and which part of each. The type says which way the shift runs.
cdef struct Rows:
    index first_line, last_line, first, count
    const double* shift
    index ahead  # where the next block's share starts; 0 for none
    bint skips_zeros

cdef struct Columns:
    index first_line, last_line, first, count
    const double* shift
    index ahead  # where the next block's share starts; 0 for none
    bint skips_zeros

ctypedef fused Lines:
    Rows
    Columns

# Types for their own sake: each gets its own compiled loops.
cdef struct Values:
    char unused

cdef struct Squares:
    char unused

ctypedef fused Power:
    Values
    Squares


cdef inline double entry(
    const floating[:, ::1] A, Lines lines, Power power, index line, index j
) noexcept nogil:
    cdef double value = A[line, lines.first + j]
    if Lines is Rows:
        value -= lines.shift[j]
    else:
        value -= lines.shift[line]
    if Power is Squares:
        value *= value
    return value


cdef inline index strip_end(
    const floating[:, ::1] A, Lines lines, index line, index start
) noexcept nogil:
    """Where the strip of four lines from `start` ends. Also fetches its share of the next block.

    Each of a block's two products fetches half, in small doses, so memory never stands idle.
    """
    cdef index k, stop = lines.count
    if lines.ahead == 0:
        return stop
    if stop - start > STRIP + STRIP // 2:
        stop = start + STRIP
    cdef index size = (stop - start) * sizeof(floating)
    if Lines is Rows:
        prefetch_range(&A[lines.ahead + (line - lines.first_line) // 2, 0] + 2 * start, 2 * size)
    elif lines.ahead == NEXT_LINES:
        for k in range(line + 4, min(line + 8, lines.last_line)):
            prefetch_range(&A[k, lines.first + start], size)
    else:
        for k in range(4):
            prefetch_range(&A[line + k, lines.ahead + start // 2], size // 2)
    return stop


cdef void add_dots(
    const floating[:, ::1] A, Lines lines, const double* vector, unaliased out, Power power
) noexcept nogil:
    """out += A @ vector. Four lines at once share the loads of `vector`."""
    cdef index j, start, stop, i = lines.first_line
    cdef double a, b, c, d
    while i + 4 <= lines.last_line:
        a = b = c = d = 0.0
        stop = 0
        while stop < lines.count:
            start, stop = stop, strip_end(A, lines, i, stop)
            for j in range(start, stop):
                a += entry(A, lines, power, i, j) * vector[j]
                b += entry(A, lines, power, i + 1, j) * vector[j]
                c += entry(A, lines, power, i + 2, j) * vector[j]
                d += entry(A, lines, power, i + 3, j) * vector[j]
        out[0], out[1], out[2], out[3] = out[0] + a, out[1] + b, out[2] + c, out[3] + d
        i, out = i + 4, out + 4
    while i < lines.last_line:
        a = 0.0
        for j in range(lines.count):
            a += entry(A, lines, power, i, j) * vector[j]
        out[0] += a
        i, out = i + 1, out + 1


cdef void add_lines(
    const floating[:, ::1] A, Lines lines, const double* weights, unaliased out, Power power
) noexcept nogil:
    """out += weights @ A. Four lines at once share the stores to `out`."""
    cdef index j, start, stop, i = lines.first_line
    cdef double a, b, c, d
    while i + 4 <= lines.last_line:
        a, b, c, d = weights[0], weights[1], weights[2], weights[3]
        stop = lines.count if lines.skips_zeros and a == b == c == d == 0.0 else 0
        while stop < lines.count:
            start, stop = stop, strip_end(A, lines, i, stop)
            for j in range(start, stop):
                out[j] += (
                    a * entry(A, lines, power, i, j)
                    + b * entry(A, lines, power, i + 1, j)
                    + c * entry(A, lines, power, i + 2, j)
                    + d * entry(A, lines, power, i + 3, j)
                )
        i, weights = i + 4, weights + 4
    while i < lines.last_line:
        a = weights[0]
        for j in range(lines.count):
            out[j] += a * entry(A, lines, power, i, j)
        i, weights = i + 1, weights + 1


cdef void add_product(
    DenseMatrix X, const floating[:, ::1] A, Block* block, const double* vector, double* out,
    bint transposed, Power power,
) noexcept nogil:
    cdef index count = block.stop - block.start
    cdef index ahead = block.upcoming
    if Power is Values:  # squares follow a transposed product, so take the other half
        ahead += count // 2 if ahead and transposed else 0
    if X.by_columns and X.n_columns > MANY_COLUMNS:
        ahead = NEXT_LINES if transposed else 0
    cdef Rows rows = Rows(block.start, block.stop, 0, X.n_columns, X.shift, ahead, False)
    cdef Columns columns = Columns(
        0, X.n_columns, block.start, count, X.shift, ahead, block.skips_zeros and not ahead
    )
    if X.by_columns and transposed:
        add_dots(A, columns, vector, out, power)
    elif X.by_columns:
        add_lines(A, columns, vector, out, power)
    elif transposed:
        add_lines(A, rows, vector, out, power)
    else:
        add_dots(A, rows, vector, out, power)


cdef void load_rows(
    DenseMatrix X, const floating[:, ::1] A, index start, index stop, tile_entry* out
) noexcept nogil:
    cdef index i, j, p = X.n_columns
    cdef const double* shift = X.shift
    if X.by_columns:
        for j in range(p):
            for i in range(start, stop):
                out[(i - start) * p + j] = A[j, i] - shift[j]
    else:
        for i in range(start, stop):
            for j in range(p):
                out[(i - start) * p + j] = A[i, j] - shift[j]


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
    for i in range(n_in):  # a subnormal would slow the product many times over
        narrow[i] = <float> (vectors[i] if fabs(vectors[i]) > ROUGH_ZERO else 0.0)
    blas.single_product(X, transposed, narrow, product, rows, p, block.width)
    for i in range(n_out):
        out[i] += product[i]


cdef void gather_tile(
    DenseMatrix X, const floating[:, ::1] A, Tile* tile, tile_entry* out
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

    cdef index block_rows(self, index width) noexcept nogil:
        cdef index p = max(self.n_columns, 1)
        if width > 1:
            # Each block also reads and adds up p × width numbers, so wide products need tall ones.
            return min(max(GEMM_BLOCK_ENTRIES // p, 4 * width, 16) // 8 * 8, 256)
        if self.by_columns:
            if p > MANY_COLUMNS:  # so two long streams are the best there is
                return min(max((self.n_rows + 1) // 2, 64), 2048)
            return min(max(COLUMN_BLOCK_ENTRIES // p // 32 * 32, 64), 1024)
        if ROW_BLOCK_ENTRIES // p < 32:
            return 16 if ROW_BLOCK_ENTRIES // p >= 8 else 8
        return min(ROW_BLOCK_ENTRIES // p // 32 * 32, 256)

    cdef index scratch_size(self, index width) noexcept nogil:
        cdef index rows = min(self.block_rows(width), self.n_rows), p = self.n_columns
        return max(rows * p, (rows * p + (rows + p) * width) // 2 + 1) if width > 1 else 0

    cdef void load(self, Block* block) noexcept nogil:
        if block.width == 1:
            return
        cdef float* narrow = <float*> block.scratch
        if self.single and self.rough:
            load_rows[float, float](self, self.singles, block.start, block.stop, narrow)
        elif self.single:
            load_rows[float, double](self, self.singles, block.start, block.stop, block.scratch)
        elif self.rough:
            load_rows[double, float](self, self.doubles, block.start, block.stop, narrow)
        else:
            load_rows[double, double](self, self.doubles, block.start, block.stop, block.scratch)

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
        elif self.single and square:
            add_product(self, self.singles, block, vectors, out, transposed, Squares(0))
        elif self.single:
            add_product(self, self.singles, block, vectors, out, transposed, Values(0))
        elif square:
            add_product(self, self.doubles, block, vectors, out, transposed, Squares(0))
        else:
            add_product(self, self.doubles, block, vectors, out, transposed, Values(0))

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
