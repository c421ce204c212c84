# The loops over a table's two parts: columns of numbers, and a code for each row and category.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

from ogive._kernels.hints cimport unaliased
from ogive._runtime.workspace cimport index

cdef enum:
    STRIP = 256  # rows of numbers that are widened to float64 at once
    PANEL = 8  # columns of them: the panel stays in the L1 cache

# In the order of `NUMBER_TYPES`.
cdef enum Kind:
    FLOAT64
    FLOAT32
    INT64
    INT32
    INT16
    INT8
    UINT8

ctypedef fused stored:
    double
    float
    int64_t
    int32_t
    int16_t
    int8_t
    uint8_t

cdef struct Numbers:
    const void* values
    Kind kind
    index place  # its column in the matrix

# `count` rows from `start`, or those that `listed` has from `start` on.
cdef struct Rows:
    const index* listed
    index start, count

# A block of rows of codes. A code is the column that holds a 1, or negative for none.
cdef struct Codes:
    const int32_t* first
    index n_rows, per_row
    const double* shift  # NULL unless it cancels some level's ones


cdef inline void widen(const stored* values, Rows rows, double shift, unaliased out) noexcept nogil:
    cdef index i
    if rows.listed == NULL:
        for i in range(rows.count):
            out[i] = <double> values[rows.start + i] - shift
    else:
        for i in range(rows.count):
            out[i] = <double> values[rows.listed[rows.start + i]] - shift


cdef inline void read(const Numbers* column, Rows rows, double shift, double* out) noexcept nogil:
    """out = column[rows] − shift"""
    if column.kind == FLOAT64:
        widen[double](<const double*> column.values, rows, shift, out)
    elif column.kind == FLOAT32:
        widen[float](<const float*> column.values, rows, shift, out)
    elif column.kind == INT64:
        widen[int64_t](<const int64_t*> column.values, rows, shift, out)
    elif column.kind == INT32:
        widen[int32_t](<const int32_t*> column.values, rows, shift, out)
    elif column.kind == INT16:
        widen[int16_t](<const int16_t*> column.values, rows, shift, out)
    elif column.kind == INT8:
        widen[int8_t](<const int8_t*> column.values, rows, shift, out)
    else:
        widen[uint8_t](<const uint8_t*> column.values, rows, shift, out)


cdef inline void add_scaled(
    unaliased out, double scale, const double* values, index count
) noexcept nogil:
    cdef index i
    for i in range(count):
        out[i] += scale * values[i]


cdef inline double dot(const double* left, const double* right, index count) noexcept nogil:
    cdef double total = 0.0
    cdef index i
    for i in range(count):
        total += left[i] * right[i]
    return total


cdef inline void add_panel_product(
    const double* panel, const Numbers* columns, index n_columns, index n_rows,
    const double* W, index width, double* out,
) noexcept nogil:
    """out += panel @ W. NULL stands for a W of ones."""
    cdef double[STRIP] sums
    cdef index i, j, k
    cdef double factor
    for k in range(width):
        for i in range(n_rows if width > 1 else 0):
            sums[i] = 0.0
        for j in range(n_columns):
            factor = 1.0 if W == NULL else W[columns[j].place * width + k]
            add_scaled(&sums[0] if width > 1 else out, factor, panel + j * STRIP, n_rows)
        for i in range(n_rows if width > 1 else 0):
            out[i * width + k] += sums[i]


cdef inline void add_panel_transposed(
    const double* panel, const Numbers* columns, index n_columns, index n_rows,
    const double* R, index width, double* out,
) noexcept nogil:
    """out += panel.T @ R"""
    cdef double[STRIP] vector
    cdef index i, j, k
    for k in range(width):
        for i in range(n_rows if width > 1 else 0):
            vector[i] = R[i * width + k]
        for j in range(n_columns):
            out[columns[j].place * width + k] += dot(
                panel + j * STRIP, <const double*> vector if width > 1 else R, n_rows
            )


cdef inline bint holds_one(int32_t code, const double* shift) noexcept nogil:
    return code >= 0 and (shift == NULL or shift[code] == 0.0)


cdef inline void add_level_coefficients(
    Codes codes, const double* W, index width, unaliased out
) noexcept nogil:
    """out += one_hot(codes) @ W. NULL stands for a W of ones."""
    cdef const int32_t* row = codes.first
    cdef index i, c
    cdef double total
    if width == 1 and W != NULL and codes.shift == NULL:
        for i in range(codes.n_rows):
            total = 0.0
            for c in range(codes.per_row):
                if row[c] >= 0:
                    total += W[row[c]]
            out[i] += total
            row += codes.per_row
        return
    for i in range(codes.n_rows):
        for c in range(codes.per_row):
            if not holds_one(row[c], codes.shift):
                continue
            if W == NULL:
                out[i] += 1.0
            else:
                add_scaled(out + i * width, 1.0, W + row[c] * width, width)
        row += codes.per_row


cdef inline void add_level_sums(
    Codes codes, const double* R, index width, unaliased out
) noexcept nogil:
    """out += one_hot(codes).T @ R"""
    cdef const int32_t* row = codes.first
    cdef index i, c
    cdef double value
    if width == 1 and codes.shift == NULL:
        for i in range(codes.n_rows):
            value = R[i]
            for c in range(codes.per_row):
                if row[c] >= 0:
                    out[row[c]] += value
            row += codes.per_row
        return
    for i in range(codes.n_rows):
        for c in range(codes.per_row):
            if holds_one(row[c], codes.shift):
                add_scaled(out + row[c] * width, 1.0, R + i * width, width)
        row += codes.per_row
