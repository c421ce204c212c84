"""AᵀA in tiles of the result, which a team shares out."""

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport ceil_divide

cdef enum:
    LANES = 16  # a tile's side is a multiple, so that BLAS has no ragged edge
    TILES_ACROSS = 8  # gives 36 tasks; more would pack each entry of A more often
    LEAST_SIDE = 128  # smaller tiles would spend their time packing

cdef struct Product:
    const void* A
    void* out
    index rows, columns, side
    bint single


cdef void add_tile(void* context, index number, int slot) noexcept nogil:
    cdef Product* job = <Product*> context
    cdef index top = 0, left = number * job.side
    while left >= job.columns:  # on to the next row of the upper triangle
        top += job.side
        left += top - ceil_divide(job.columns, job.side) * job.side
    blas.add_gram_tile(job.A, job.out, job.rows, job.columns, job.single, top, left, job.side)


cdef void add_gram_in_tiles(
    Team team, const void* A, void* out, index rows, index columns, bint single
) noexcept nogil:
    """As `blas.add_gram`. The tiles depend on the size alone, and so do the bits."""
    cdef index side = max(ceil_divide(columns, TILES_ACROSS * LANES) * LANES, LEAST_SIDE)
    cdef index count = ceil_divide(columns, side)
    cdef Product job = Product(A, out, rows, columns, side, single)
    team.share_out(add_tile, &job, count * (count + 1) // 2, syrk_work(rows, columns))
