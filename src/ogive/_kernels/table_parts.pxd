# The loops over a table's two parts: columns of numbers, and a code for each row and category.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

from ogive._kernels.hints cimport unaliased
from ogive._runtime.workspace cimport index

cdef enum:
    STRIP = 256  # rows at once: their scores stay in the L1 cache

# What to do with a column's values x, less their shift.
cdef enum Operation:
    READ  # out = x
    ADD  # out += factor·x
    DOT  # out[0] += x @ vector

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

cdef struct Work:
    Operation operation
    Rows rows  # only READ takes listed ones
    double shift, factor
    bint square  # of x, for ADD and DOT
    const double* vector


cdef inline void add_scaled(
    unaliased out, double scale, const double* vector, index width
) noexcept nogil:
    cdef index c
    for c in range(width):
        out[c] += scale * vector[c]


cdef inline void apply_to(const stored* values, Work work, unaliased out) noexcept nogil:
    cdef index i, count = work.rows.count
    cdef double x, total = 0.0
    if work.rows.listed != NULL:
        for i in range(count):
            out[i] = <double> values[work.rows.listed[work.rows.start + i]] - work.shift
        return
    values += work.rows.start
    if work.operation == READ:
        for i in range(count):
            out[i] = <double> values[i] - work.shift
    elif work.operation == ADD:
        for i in range(count):
            x = <double> values[i] - work.shift
            out[i] += work.factor * (x * x if work.square else x)
    else:
        for i in range(count):
            x = <double> values[i] - work.shift
            total += work.vector[i] * (x * x if work.square else x)
        out[0] += total


cdef inline void apply(const Numbers* column, Work work, double* out) noexcept nogil:
    if column.kind == FLOAT64:
        apply_to[double](<const double*> column.values, work, out)
    elif column.kind == FLOAT32:
        apply_to[float](<const float*> column.values, work, out)
    elif column.kind == INT64:
        apply_to[int64_t](<const int64_t*> column.values, work, out)
    elif column.kind == INT32:
        apply_to[int32_t](<const int32_t*> column.values, work, out)
    elif column.kind == INT16:
        apply_to[int16_t](<const int16_t*> column.values, work, out)
    elif column.kind == INT8:
        apply_to[int8_t](<const int8_t*> column.values, work, out)
    else:
        apply_to[uint8_t](<const uint8_t*> column.values, work, out)


cdef inline void read(const Numbers* column, Rows rows, double shift, double* out) noexcept nogil:
    apply(column, Work(READ, rows, shift, 1.0, False, NULL), out)


cdef inline double dot(const double* left, const double* right, index count) noexcept nogil:
    cdef double total = 0.0
    cdef index i
    for i in range(count):
        total += left[i] * right[i]
    return total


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
