"""Matrix products that are too thin for BLAS to repay its packing of the operands.

Only AVX2 has this module, since OpenBLAS has such kernels of its own for AVX-512. The result
is made in patches that stay in registers. Matrices are row-major.
"""

from cython cimport floating

from ogive._runtime cimport blas
from ogive._runtime.workspace cimport index

cdef enum:
    VECTOR_BYTES = 32
    BAND = 8  # rows of the result that are made together
    MOST_COLUMNS = 24  # of a product; BLAS is faster on more
    MOST_GRAM_BYTES = 800  # of a tile's row; a wider tile is too far outside the L1 cache

# A patch is eight vectors, enough to hide the multiplier's latency. Its second four stand beside
# the first, which needs fewer loads, or below them. Each shape gets its own compiled loop.
cdef struct Beside:
    char unused

cdef struct Below:
    char unused

ctypedef fused Shape:
    Beside
    Below

# out[i, j] += Σₖ A[i·down + k·along] · B[k, j], for k below `depth` and j below `columns`.
cdef struct Sizes:
    index down, along, depth, columns


cdef void add_patch(
    const floating* A, const floating* B, floating* out, Sizes sizes, index first_row,
    index first_column, Shape shape,
) noexcept nogil:
    """The rows and columns before the first ones belong to an earlier patch."""
    cdef floating[8] a, b, c, d, e, f, g, h
    cdef floating[8][8] patch
    cdef index i, j, _, down = sizes.down, lanes = VECTOR_BYTES // sizeof(floating)
    cdef index lower = 4 * down if Shape is Below else 0, right = lanes if Shape is Beside else 0
    for j in range(lanes):
        a[j] = b[j] = c[j] = d[j] = e[j] = f[j] = g[j] = h[j] = 0.0
    for _ in range(sizes.depth):
        for j in range(lanes):
            a[j] += A[0] * B[j]
            b[j] += A[down] * B[j]
            c[j] += A[2 * down] * B[j]
            d[j] += A[3 * down] * B[j]
            e[j] += A[lower] * B[right + j]
            f[j] += A[lower + down] * B[right + j]
            g[j] += A[lower + 2 * down] * B[right + j]
            h[j] += A[lower + 3 * down] * B[right + j]
        A, B = A + sizes.along, B + sizes.columns
    for j in range(lanes):
        patch[0][j], patch[1][j], patch[2][j], patch[3][j] = a[j], b[j], c[j], d[j]
        patch[4][j], patch[5][j], patch[6][j], patch[7][j] = e[j], f[j], g[j], h[j]
    for i in range(first_row, 8 if Shape is Below else 4):
        add_lanes(out + i * sizes.columns, patch[i], first_column, min(lanes, sizes.columns))
        if Shape is Beside:
            add_lanes(out + i * sizes.columns + lanes, patch[4 + i], 0, lanes)


cdef inline void add_lanes(
    floating* out, const floating* vector, index first, index last
) noexcept nogil:
    cdef index j, lanes = VECTOR_BYTES // sizeof(floating)
    if last - first == lanes:
        for j in range(lanes):
            out[j] += vector[j]
    else:
        for j in range(first, last):
            out[j] += vector[j]


cdef inline void add_patches(
    const floating* A, const floating* B, floating* out, index rows, Sizes sizes, bint upper
) noexcept nogil:
    """out += A @ B, perhaps only in the `upper` triangle. Needs a band of rows and half a vector
    of columns. A patch at an edge overlaps the one before, so nothing is read out of bounds."""
    cdef index i, j, top, left, column, row = 0, lanes = VECTOR_BYTES // sizeof(floating)
    cdef index columns = sizes.columns, last = sizes.depth - 1
    if columns < lanes:  # a vector runs on into B's next row, and the last has none
        sizes.depth = last
        for i in range(rows):
            for j in range(columns):
                out[i * columns + j] += (
                    A[i * sizes.down + last * sizes.along] * B[last * columns + j]
                )
    while row < rows:
        top, column = min(row, rows - BAND), row if upper else 0
        while columns - column > lanes and columns >= 2 * lanes:
            left = min(column, columns - 2 * lanes)
            for i in range(top if row - top < 4 else top + 4, top + BAND, 4):
                add_patch(
                    A + i * sizes.down, B + left, out + i * columns + left, sizes, max(row - i, 0),
                    column - left, Beside(0),
                )
            column += 2 * lanes
        while column < columns:
            left = max(min(column, columns - lanes), 0)
            add_patch(
                A + top * sizes.down, B + left, out + top * columns + left, sizes, row - top,
                column - left, Below(0),
            )
            column += lanes
        row += BAND


cdef bint add_product(
    const double* A, bint transposed, const double* B, double* out, index rows, index depth,
    index columns,
) noexcept nogil:
    if rows < BAND or depth < 1 or not 2 <= columns <= MOST_COLUMNS:
        return False
    cdef Sizes sizes = Sizes(1 if transposed else depth, rows if transposed else 1, depth, columns)
    add_patches(A, B, out, rows, sizes, False)
    return True


cdef bint add_gram(const void* A, void* out, index rows, index columns, bint single) noexcept nogil:
    if not BAND <= columns <= MOST_GRAM_BYTES // (4 if single else 8):
        return False
    cdef Sizes sizes = Sizes(1, columns, rows, columns)
    if single:
        add_patches(<const float*> A, <const float*> A, <float*> out, columns, sizes, True)
    else:
        add_patches(<const double*> A, <const double*> A, <double*> out, columns, sizes, True)
    return True


blas.prefer(add_product, add_gram)
