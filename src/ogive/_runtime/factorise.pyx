"""A Cholesky factorisation in tiles, which a team shares out and Ctrl-C can stop."""

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport ceil_divide

cdef enum:
    TILE = 128  # smaller tiles make more tasks, and larger ones faster products
    WHOLE_SIZE = 384  # a smaller matrix is left to LAPACK

cdef double FLOP_WORK = 1.0 / 60

# The rows from `top` on are done up to `bottom`, and the rest is to be updated from them.
cdef struct Panel:
    double* A
    index size, stride, top, bottom


cdef void solve_tile(void* context, index number, int slot) noexcept nogil:
    cdef Panel* panel = <Panel*> context
    cdef index left = panel.bottom + number * TILE
    cdef double* rows = panel.A + panel.top * panel.stride
    blas.solve_lower_tile(
        rows + panel.top, rows + left, panel.bottom - panel.top, min(TILE, panel.size - left),
        panel.stride,
    )


cdef void update_strip(void* context, index number, int slot) noexcept nogil:
    cdef Panel* panel = <Panel*> context
    cdef index first = panel.bottom + number * TILE
    cdef const double* rows = panel.A + panel.top * panel.stride + first
    blas.subtract_cross_product(
        rows, panel.A + first * (panel.stride + 1), panel.bottom - panel.top,
        min(TILE, panel.size - first), panel.size - first, panel.stride,
    )


cdef bint factorise(Team team, double* A, index size, index stride) noexcept nogil:
    """As `blas.factorise`. The tiles depend on the size alone, and so do the bits."""
    cdef Panel panel = Panel(A, size, stride, 0, 0)
    cdef index rest
    while size - panel.top > WHOLE_SIZE:
        panel.bottom, rest = panel.top + TILE, size - panel.top - TILE
        if team.stopping(0) or not blas.factorise(A + panel.top * (stride + 1), TILE, stride):
            return False
        team.share_out(solve_tile, &panel, ceil_divide(rest, TILE), FLOP_WORK * TILE * TILE * rest)
        team.share_out(
            update_strip, &panel, ceil_divide(rest, TILE), FLOP_WORK * TILE * rest * rest
        )
        panel.top = panel.bottom
    return blas.factorise(A + panel.top * (stride + 1), size - panel.top, stride)


def factorise_in_place(double[:, ::1] matrix, Team team):
    """Write U over the upper triangle. Returns whether the matrix is positive definite."""
    cdef bint is_definite
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError("The matrix must be square.")
    with nogil:
        is_definite = factorise(team, &matrix[0, 0], matrix.shape[0], matrix.shape[0])
        team.poll()
    return is_definite


def solve_rows(const double[:, ::1] factor, double[:, ::1] rows):
    """Solve UᵀU·x = row for each row, in place. Unlike SciPy's `dpotrs`, it releases the GIL."""
    if not factor.shape[0] == factor.shape[1] == rows.shape[1]:
        raise ValueError("The rows do not match the factor.")
    with nogil:
        blas.solve_rows(&factor[0, 0], factor.shape[0], &rows[0, 0], rows.shape[0])
