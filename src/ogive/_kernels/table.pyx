"""Products with a table: its numeric columns, read in place, beside one-hot columns held as codes.

To the solver it is a sparse matrix stored by rows. As there, a column is shifted only if its mean
dwarfs its spread. This file is compiled with reassociation, which lets its sums vectorise.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from ogive._kernels.hints cimport prefetch
from ogive._kernels.matrix cimport Block, Matrix, Tile
from ogive._kernels.sparse_lines cimport SHIFT_RATIO
from ogive._kernels.table_parts cimport (
    ADD, DOT, STRIP, Codes, Kind, Numbers, Rows, Work, add_level_coefficients, add_level_sums,
    apply, dot, holds_one, read,
)
from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport ceil_divide, clear, median
from ogive._runtime.workspace cimport index

import numpy as np

NUMBER_TYPES = tuple(map(np.dtype, ["f8", "f4", "i8", "i4", "i2", "i1", "u1"]))

cdef enum:
    BATCH_ENTRIES = 4096  # of a tile's dense columns, held on the stack


cdef inline Rows strip_of(Block* block, index number) noexcept nogil:
    cdef index start = block.start + number * STRIP
    return Rows(NULL, start, min(block.stop - start, STRIP))


cdef inline void put(Tile* tile, void* out, index r, index a, double value) noexcept nogil:
    value *= tile.factors[r * tile.n_groups + tile.groups[a]]
    if tile.single:
        (<float*> out)[r * tile.n_columns + a] = <float> value
    else:
        (<double*> out)[r * tile.n_columns + a] = value


cdef class TableMatrix(Matrix):
    """Column `places[j]` is `numbers[j]`, and row i has a 1 in each column `codes[i, c]` ≥ 0.

    No column may be named twice by the places and one row's codes.
    """

    cdef list arrays
    cdef Numbers* numbers
    cdef index n_numbers, n_categorical
    cdef const int32_t[:, ::1] codes
    cdef const int32_t* first_code
    cdef bint cancels_levels

    def __init__(self, numbers, const index[::1] places, const int32_t[:, ::1] codes, index width):
        cdef index j, n_rows = codes.shape[0]
        cdef const uint8_t[::1] memory
        cdef int32_t highest = -1
        self.arrays, self.codes = list(numbers), codes
        self.n_numbers, self.n_categorical = len(self.arrays), codes.shape[1]
        if n_rows and self.n_categorical:
            self.first_code = &codes[0, 0]
        for j in range(n_rows * self.n_categorical):
            highest = max(highest, self.first_code[j])
        if n_rows == 0 or highest >= width or places.shape[0] != self.n_numbers:
            raise ValueError("A table needs rows, a place for each column, and codes in range.")
        self.reserve_bytes(<void**> &self.numbers, self.n_numbers * sizeof(Numbers))
        for j, array in enumerate(self.arrays):
            if array.shape != (n_rows,) or not 0 <= places[j] < width or not array.flags.aligned:
                raise ValueError("A table's columns need a value for each row, and valid places.")
            memory = array.view(NUMBER_TYPES[6])
            self.numbers[j] = Numbers(
                &memory[0], <Kind> <int> NUMBER_TYPES.index(array.dtype), places[j]
            )
        self.set_shape(n_rows, width, n_rows * (self.n_numbers + self.n_categorical))
        self.sparse = True
        self.entry_work = (0.15 * self.n_numbers + 0.5 * self.n_categorical) / max(
            self.n_numbers + self.n_categorical, 1
        )

    cdef inline Codes coded(self, index start, index stop) noexcept nogil:
        cdef Codes codes = Codes(
            self.first_code + start * self.n_categorical, stop - start, self.n_categorical, NULL
        )
        if self.shifted and self.cancels_levels:
            codes.shift = self.shift
        return codes

    cdef inline void read_column(self, index j, Rows rows, double* out) noexcept nogil:
        read(self.numbers + j, rows, self.shift[self.numbers[j].place], out)

    cdef void put_numbers(
        self, Rows rows, const double* W, index width, double* out, bint square
    ) noexcept nogil:
        """The numbers' share of `multiply`, for a strip. NULL stands for a W of ones."""
        cdef double[STRIP] sums
        cdef Work work = Work(ADD, rows, 0.0, 1.0, square, NULL)
        cdef index i, j, k
        for k in range(width):
            for i in range(rows.count):
                sums[i] = 0.0
            for j in range(self.n_numbers):
                work.shift = self.shift[self.numbers[j].place]
                work.factor = 1.0 if W == NULL else W[self.numbers[j].place * width + k]
                apply(self.numbers + j, work, sums)
            for i in range(rows.count):
                out[i * width + k] = sums[i]

    cdef void add_number_sums(
        self, Rows rows, const double* R, index width, double* out, bint square
    ) noexcept nogil:
        """The numbers' share of `accumulate`, for a strip."""
        cdef double[STRIP] vector
        cdef Work work = Work(DOT, rows, 0.0, 1.0, square, &vector[0])
        cdef index i, j, k
        for k in range(width):
            for i in range(rows.count):
                vector[i] = R[i * width + k]
            for j in range(self.n_numbers):
                work.shift = self.shift[self.numbers[j].place]
                apply(self.numbers + j, work, out + self.numbers[j].place * width + k)

    cdef void multiply(
        self, Block* block, const double* W, double* out, bint square
    ) noexcept nogil:
        cdef index strip, width = block.width
        if self.n_numbers == 0:
            clear(out, (block.stop - block.start) * width)
        for strip in range(ceil_divide(block.stop - block.start, STRIP) if self.n_numbers else 0):
            self.put_numbers(strip_of(block, strip), W, width, out + strip * STRIP * width, square)
        if self.n_categorical:
            prefetch(self.first_code + block.upcoming * self.n_categorical)
            add_level_coefficients(self.coded(block.start, block.stop), W, block.width, out)

    cdef void accumulate(
        self, Block* block, const double* R, double* out, bint square
    ) noexcept nogil:
        cdef index strip, width = block.width
        for strip in range(ceil_divide(block.stop - block.start, STRIP) if self.n_numbers else 0):
            self.add_number_sums(
                strip_of(block, strip), R + strip * STRIP * width, width, out, square
            )
        if self.n_categorical:
            add_level_sums(self.coded(block.start, block.stop), R, block.width, out)

    cdef index block_rows(self, index width) noexcept nogil:
        return STRIP if width <= 16 else 64

    cdef void shift_to_median(self, const index* rows, const double* weights) noexcept nogil:
        cdef double[3] found
        cdef double middle, spread
        cdef index j, i
        cdef int32_t code
        for j in range(self.n_numbers):
            read(self.numbers + j, Rows(rows, 0, 3), 0.0, found)
            middle = median(found[0], found[1], found[2])
            spread = median(
                fabs(found[0] - middle), fabs(found[1] - middle), fabs(found[2] - middle)
            )
            if fabs(middle) > SHIFT_RATIO * spread:
                self.shift[self.numbers[j].place], self.shifted = middle, True
        self.cancels_levels = False
        for j in range(self.n_categorical):  # a level that every row with weight has is constant
            code = self.codes[rows[0], j]
            for i in range(self.n_rows):
                if code < 0 or self.codes[i, j] != code and (weights == NULL or weights[i] > 0.0):
                    break
            else:
                self.shift[code], self.shifted, self.cancels_levels = 1.0, True, True

    cdef void gather(self, Tile* tile, void* out) noexcept nogil:
        cdef double[STRIP] values
        cdef index j, a, r, strip
        cdef Rows rows
        cdef Codes row
        memset(out, 0, tile.n_rows * tile.n_columns * (4 if tile.single else 8))
        for strip in range(ceil_divide(tile.n_rows, STRIP)):
            rows = Rows(tile.rows, strip * STRIP, min(tile.n_rows - strip * STRIP, STRIP))
            for j in range(self.n_numbers):
                a = tile.first_use[self.numbers[j].place]
                if a >= 0:
                    self.read_column(j, rows, values)
                while a >= 0:
                    for r in range(rows.count):
                        put(tile, out, rows.start + r, a, values[r])
                    a = tile.next_use[a]
        for r in range(tile.n_rows):
            row = self.coded(tile.rows[r], tile.rows[r] + 1)
            for j in range(row.per_row):
                a = tile.first_use[row.first[j]] if holds_one(row.first[j], row.shift) else -1
                while a >= 0:
                    put(tile, out, r, a, 1.0)
                    a = tile.next_use[a]

    cdef double pairs_per_row(self) noexcept nogil:
        cdef double dense = self.n_numbers + 1.0, levels = self.n_categorical
        return 0.15 * dense * dense + levels * (dense + 0.5 * levels + 1.5)  # the first vectorise

    cdef void add_pairs(self, Tile* tile, double* out, double* scratch) noexcept nogil:
        """The tile's dense columns, intercepts included, are multiplied a batch of rows at once."""
        cdef double[BATCH_ENTRIES] space
        cdef index a, b, r, batch, n_dense, size = tile.n_columns
        cdef int* uses = <int*> (scratch + size)
        cdef index lead = BATCH_ENTRIES // max(self.list_dense_uses(tile, uses), 1)
        cdef double* dense = &space[0] if lead else scratch
        cdef Rows rows
        lead = max(lead // 8 * 8 if lead > 8 else lead, 1)
        for batch in range(ceil_divide(tile.n_rows, lead)):
            rows = Rows(tile.rows, batch * lead, min(tile.n_rows - batch * lead, lead))
            n_dense = self.load_dense_uses(tile, rows, dense, lead)
            for a in range(n_dense):
                for b in range(a, n_dense):
                    out[uses[a] * size + uses[b]] += dot(
                        dense + a * lead, dense + b * lead, rows.count
                    )
            for r in range(rows.count):
                for a in range(n_dense):
                    scratch[a] = dense[a * lead + r]
                self.add_level_pairs(tile, rows.start + r, uses, scratch, n_dense, out)

    cdef index list_dense_uses(self, Tile* tile, int* uses) noexcept nogil:
        cdef index j, a, count = 0
        for j in range(self.n_numbers):
            a = tile.first_use[self.numbers[j].place]
            while a >= 0:
                uses[count] = a
                a, count = tile.next_use[a], count + 1
        for a in range(tile.n_features, tile.n_columns):
            uses[count] = a
            count += 1
        return count

    cdef index load_dense_uses(self, Tile* tile, Rows rows, double* out, index lead) noexcept nogil:
        """Write those columns of the tile, `lead` apart, and return their number."""
        cdef const double* factors = tile.factors + rows.start * tile.n_groups
        cdef index j, a, r, count = 0
        for j in range(self.n_numbers):
            a = tile.first_use[self.numbers[j].place]
            while a >= 0:
                self.read_column(j, rows, out + count * lead)
                for r in range(rows.count):
                    out[count * lead + r] *= factors[r * tile.n_groups + tile.groups[a]]
                a, count = tile.next_use[a], count + 1
        for a in range(tile.n_features, tile.n_columns):
            for r in range(rows.count):
                out[count * lead + r] = factors[r * tile.n_groups + tile.groups[a]]
            count += 1
        return count

    cdef inline void add_level_pairs(
        self, Tile* tile, index r, int* uses, double* entries, index count, double* out
    ) noexcept nogil:
        """Append the row's levels to its `count` dense entries, pairing each with those so far."""
        cdef Codes row = self.coded(tile.rows[r], tile.rows[r] + 1)
        cdef index c, a, b
        cdef double factor
        cdef double* line
        for c in range(row.per_row):
            a = tile.first_use[row.first[c]] if holds_one(row.first[c], row.shift) else -1
            while a >= 0 and count < tile.n_columns:
                factor = tile.factors[r * tile.n_groups + tile.groups[a]]
                uses[count], entries[count], line = a, factor, out + a * tile.n_columns
                a, count = tile.next_use[a], count + 1
                for b in range(count):
                    line[uses[b]] += factor * entries[b]

    cdef bint worth_copying(self, index n_columns) noexcept nogil:
        return 4 * n_columns <= self.n_columns

    cdef Matrix take_columns(self, const index* columns, index count, Team team):
        """The numbers are shared, and a category with no chosen level is dropped."""
        renumbering = np.full(self.n_columns + 1, -1, np.int32)
        renumbering[np.asarray(<index[:count]> <index*> columns)] = np.arange(count)
        places = renumbering[[self.numbers[j].place for j in range(self.n_numbers)]]
        kept = np.flatnonzero(places >= 0)
        codes = [renumbering[column] for column in np.asarray(self.codes).T]
        codes = [column for column in codes if column.max() >= 0]
        cdef TableMatrix part = TableMatrix(
            [self.arrays[j] for j in kept], places[kept].astype(np.intp),
            np.stack(codes, axis=1) if codes else np.empty((self.n_rows, 0), np.int32), count,
        )
        part.cancels_levels = self.cancels_levels
        return part

    cdef tuple copy_by_columns(self, columns):
        from scipy.sparse import csr_array

        rows = np.arange(self.n_rows, dtype=np.intp)
        X = csr_array(self.compress(rows), (self.n_rows, self.n_columns))
        X = (X if len(columns) == self.n_columns else X[:, columns]).tocsc()
        with np.errstate(over="ignore"):  # such a copy fails its line search, and is dropped
            values = X.data.astype(np.float32)
        return values, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64)

    def compress(self, const index[::1] rows):
        """(X − shift)[rows] as CSR's data, indices and indptr. A row's indices are not sorted."""
        cdef index r, j, size = 0, room = rows.shape[0] * (self.n_numbers + self.n_categorical)
        for r in range(rows.shape[0]):
            if not 0 <= rows[r] < self.n_rows:
                raise IndexError(f"The table has no row {rows[r]}.")
        cdef double[::1] data = np.empty(room + 1)
        cdef int32_t[::1] indices = np.empty(room + 1, np.int32)
        cdef int64_t[::1] starts = np.zeros(rows.shape[0] + 1, np.int64)
        cdef Codes row
        with nogil:
            for r in range(rows.shape[0]):
                for j in range(self.n_numbers):
                    self.read_column(j, Rows(NULL, rows[r], 1), &data[size])
                    indices[size] = self.numbers[j].place
                    size += data[size] != 0.0
                row = self.coded(rows[r], rows[r] + 1)
                for j in range(row.per_row):
                    data[size], indices[size] = 1.0, row.first[j]
                    size += holds_one(row.first[j], row.shift)
                starts[r + 1] = size
        indptr = starts.base.astype(np.int32) if size < 2**31 else starts.base
        return data.base[:size], indices.base[:size], indptr
