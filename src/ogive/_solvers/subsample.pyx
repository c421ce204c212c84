"""How few rows stand in well for a tall problem: for a start, and for the proof."""

cdef enum:
    MIN_STRIDE = 3  # a start from more rows would cost more than it saves
    MAX_STRIDE = 32  # it then costs about half a pass
    LEAST_ROWS = 2000  # fewer are all overhead
    LEAST_UNKNOWNS = 64

cdef double ROWS_PER_UNKNOWN = 28.0  # fewer give a start that overfits
cdef double L1_UNKNOWNS = 0.25  # the share of dense columns that an L1 fit is expected to use
cdef double START_TOL = 0.01  # of the start's own sampling error


cdef double informative_rows(Data data) noexcept nogil:
    """Fewer than all where positives are rare."""
    return data.n_rows * (1.0 if data.quadratic else min(2.0 * data.null_loss, 1.0))


cdef Subsample plan_subsample(Data data, bint sparse_solution) noexcept nogil:
    """Least squares needs none: its first step is exact from any start."""
    cdef double unknowns = data.n_coordinates, n_rows = informative_rows(data)
    if sparse_solution and not data.sparse:
        unknowns = min(unknowns, max(L1_UNKNOWNS * unknowns, LEAST_UNKNOWNS))
    cdef index stride = <index> min(
        n_rows / max(ROWS_PER_UNKNOWN * unknowns, LEAST_ROWS), MAX_STRIDE
    )
    if data.quadratic or stride < MIN_STRIDE:
        return Subsample(1, 0.0)
    return Subsample(stride, START_TOL * unknowns * stride / n_rows)


cdef index proof_stride(Data data, bint has_l2) noexcept nogil:
    """A proof only needs rows that span the columns well, so half as many will do. Without L2
    it must solve the slopes closely, which takes more products the fewer rows there are."""
    cdef double needed = 0.5 * max(ROWS_PER_UNKNOWN * data.size, LEAST_ROWS)
    cdef index stride = <index> min(informative_rows(data) / needed, MAX_STRIDE)
    return stride if stride >= MIN_STRIDE * (2 - has_l2) and data.can_sample else 1
