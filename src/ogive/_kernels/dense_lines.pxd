# The loops for one vector's product with a dense matrix, seen as contiguous lines: rows in C order,
# columns in Fortran order. Either product is the lines' dot products, or their weighted sum.

from cython cimport floating

from ogive._kernels.hints cimport prefetch_range
from ogive._runtime.workspace cimport index

cdef enum:
    NEXT_LINES = -1
    STRIP = 96  # entries of a column between two doses of prefetching
    SHORT_ROW_BYTES = 2048  # the hardware soon follows a longer row by itself
    STREAM_START_BYTES = 16384  # fetched ahead; about as much as arrives during one product

# What the arithmetic is done in.
ctypedef fused real:
    float
    double

# Which lines, and which part of each. The type says which way the shift runs.
cdef struct Rows:
    index first_line, last_line, first, count
    index ahead  # where the next block starts; 0 for none
    bint skips_zeros

cdef struct Columns:
    index first_line, last_line, first, count
    index ahead  # where this product's share of the next block starts; 0 for none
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


cdef inline real entry(
    const floating[:, ::1] A, Lines lines, const real* shift, Power power, index line, index j
) noexcept nogil:
    cdef real value = <real> A[line, lines.first + j] - shift[j if Lines is Rows else line]
    return value * value if Power is Squares else value


cdef inline index strip_end(
    const floating[:, ::1] A, Lines lines, index line, index start
) noexcept nogil:
    """Where a strip of four columns from `start` ends. Also fetches its share of the next block.

    Each of a block's two products fetches half, in small doses, so memory never stands idle.
    """
    cdef index k, stop = lines.count, ahead = 0 if Lines is Rows else lines.ahead
    if ahead == 0:
        return stop
    if stop - start > STRIP + STRIP // 2:
        stop = start + STRIP
    cdef index size = (stop - start) * sizeof(floating)
    if lines.ahead == NEXT_LINES:
        for k in range(line + 4, min(line + 8, lines.last_line)):
            prefetch_range(&A[k, lines.first + start], size)
    else:
        for k in range(4):
            prefetch_range(&A[line + k, lines.ahead + start // 2], size // 2)
    return stop


cdef inline void add_dots(
    const floating[:, ::1] A, Lines lines, const real* shift, const real* vector, double* out,
    Power power,
) noexcept nogil:
    """out += A @ vector. Four lines at once share the loads of `vector`. Rows are taken from the
    block's four quarters, since the hardware reads four long streams faster than one."""
    cdef index i, j, group, start, stop, n_groups = (lines.last_line - lines.first_line) // 4
    cdef index apart = n_groups if Lines is Rows else 1
    cdef real a, b, c, d
    out -= lines.first_line
    for group in range(n_groups):
        i = lines.first_line + (group if Lines is Rows else 4 * group)
        a = b = c = d = 0.0
        stop = 0
        while stop < lines.count:
            start, stop = stop, strip_end(A, lines, i, stop)
            for j in range(start, stop):
                a += entry(A, lines, shift, power, i, j) * vector[j]
                b += entry(A, lines, shift, power, i + apart, j) * vector[j]
                c += entry(A, lines, shift, power, i + 2 * apart, j) * vector[j]
                d += entry(A, lines, shift, power, i + 3 * apart, j) * vector[j]
        out[i] += a
        out[i + apart] += b
        out[i + 2 * apart] += c
        out[i + 3 * apart] += d
    for i in range(lines.first_line + 4 * n_groups, lines.last_line):
        a = 0.0
        for j in range(lines.count):
            a += entry(A, lines, shift, power, i, j) * vector[j]
        out[i] += a


cdef inline void add_lines(
    const floating[:, ::1] A, Lines lines, const real* shift, const double* weights, real* out,
    Power power,
) noexcept nogil:
    """out += weights @ A. Four lines at once share the stores to `out`. Rows are in cache by now,
    so this is the time to fetch the start of the next block's four streams."""
    cdef index i, j, k, group, start, stop, n_groups = (lines.last_line - lines.first_line) // 4
    cdef index apart = n_groups if Lines is Rows else 1, dose = lines.count * sizeof(floating)
    cdef bint fetches = Lines is Rows and lines.ahead != 0 and dose <= SHORT_ROW_BYTES
    cdef real a, b, c, d
    dose = min(dose, STREAM_START_BYTES // max(n_groups, 1))
    weights -= lines.first_line
    for group in range(n_groups):
        i = lines.first_line + (group if Lines is Rows else 4 * group)
        a, b, c, d = weights[i], weights[i + apart], weights[i + 2 * apart], weights[i + 3 * apart]
        for k in range(4 if fetches else 0):
            prefetch_range(<const char*> &A[lines.ahead + k * apart, 0] + group * dose, dose)
        stop = lines.count if lines.skips_zeros and a == b == c == d == 0.0 else 0
        while stop < lines.count:
            start, stop = stop, strip_end(A, lines, i, stop)
            for j in range(start, stop):
                out[j] += (
                    a * entry(A, lines, shift, power, i, j)
                    + b * entry(A, lines, shift, power, i + apart, j)
                    + c * entry(A, lines, shift, power, i + 2 * apart, j)
                    + d * entry(A, lines, shift, power, i + 3 * apart, j)
                )
    for i in range(lines.first_line + 4 * n_groups, lines.last_line):
        a = weights[i]
        for j in range(lines.count):
            out[j] += a * entry(A, lines, shift, power, i, j)
