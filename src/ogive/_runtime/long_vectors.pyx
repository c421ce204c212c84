"""Vector arithmetic that a team shares. The parts depend on the length alone, and so do the bits.

With many classes or a million columns, the coefficients cost as much as X does.
"""

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport ceil_divide, clear, copy

cdef enum:
    PART_ENTRIES = 16384  # fewer would be mostly hand-over
    MAX_PARTS = 256  # their sums are on the stack; more would balance no better

cdef double ENTRY_WORK = 1.0  # nanoseconds; decides how many threads a vector repays

cdef struct Parts:
    RangeTask task
    void* context
    index count, n_parts
    double sums[MAX_PARTS]

cdef struct Operands:
    double* out
    const double* x
    double scale
    const double* w
    const double* y


cdef void run_part(void* context, index number, int slot) noexcept nogil:
    cdef Parts* parts = <Parts*> context
    parts.sums[number] = parts.task(
        parts.context, parts.count * number // parts.n_parts,
        parts.count * (number + 1) // parts.n_parts,
    )


cdef double over(Team team, RangeTask task, void* context, index count, index width) noexcept nogil:
    """The sum of `task` over `count` items of `width` entries each."""
    cdef Parts parts
    cdef index number
    cdef double total = 0.0
    if count * width < 2 * PART_ENTRIES:
        return task(context, 0, count)
    parts.task, parts.context, parts.count = task, context, count
    parts.n_parts = min(ceil_divide(count * width, PART_ENTRIES), <index> MAX_PARTS)
    team.share_out(run_part, &parts, parts.n_parts, ENTRY_WORK * count * width)
    for number in range(parts.n_parts):
        total += parts.sums[number]
    return total


cdef double dot_range(void* context, index first, index last) noexcept nogil:
    cdef Operands* of = <Operands*> context
    return blas.dot(of.x + first, of.y + first, last - first)


cdef double dot(Team team, const double* x, const double* y, index count) noexcept nogil:
    """x @ y"""
    cdef Operands operands = Operands(NULL, x, 0.0, NULL, y)
    return over(team, dot_range, &operands, count, 1)


cdef double squares_range(void* context, index first, index last) noexcept nogil:
    cdef double[4] sums = [0.0, 0.0, 0.0, 0.0]  # apart, to hide the adder's latency
    cdef const double* w = (<Operands*> context).w + first
    cdef const double* x = (<Operands*> context).x + first
    cdef index i, k, count = last - first
    for i in range(count // 4):
        for k in range(4):
            sums[k] += w[4 * i + k] * x[4 * i + k] * x[4 * i + k]
    for i in range(count - count % 4, count):
        sums[0] += w[i] * x[i] * x[i]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef double weighted_squares(
    Team team, const double* w, const double* x, index count
) noexcept nogil:
    """w @ x**2"""
    cdef Operands operands = Operands(NULL, x, 0.0, w, NULL)
    return over(team, squares_range, &operands, count, 1)


cdef double write_range(void* context, index first, index last) noexcept nogil:
    cdef Operands of = (<Operands*> context)[0]
    cdef index i
    if of.y == NULL and of.x == NULL:
        clear(of.out + first, last - first)
    elif of.y == NULL:
        copy(of.out + first, of.x + first, last - first)
    elif of.w == NULL:
        for i in range(first, last):
            of.out[i] = of.x[i] + of.scale * of.y[i]
    elif of.x == NULL:
        for i in range(first, last):
            of.out[i] = of.scale * of.w[i] * of.y[i]
    else:
        for i in range(first, last):
            of.out[i] = of.x[i] + of.scale * of.w[i] * of.y[i]
    return 0.0


cdef void add_product(
    Team team, double* out, const double* x, double scale, const double* w, const double* y,
    index count,
) noexcept nogil:
    """out = x + scale·w·y, where an x of NULL is zero"""
    cdef Operands operands = Operands(out, x, scale, w, y)
    over(team, write_range, &operands, count, 1)


cdef void combine(
    Team team, double* out, const double* x, double scale, const double* y, index count
) noexcept nogil:
    """out = x + scale·y"""
    add_product(team, out, x, scale, NULL, y, count)


cdef void assign(Team team, double* out, const double* x, index count) noexcept nogil:
    """out = x, or zero for NULL"""
    add_product(team, out, x, 0.0, NULL, NULL, count)
