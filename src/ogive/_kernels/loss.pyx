"""The interface of a loss. It owns every per-row array: targets, weights, scores, curvature."""

from ogive._runtime.vectors cimport copy


cdef class Loss(Workspace):
    """Σ weight·loss(y, score), not yet divided by the total weight."""

    def __init__(self, y, weights=None, offset=None, index n_outputs=1):
        self.y, self.weights, self.offset = y, weights, offset
        self.weighted, self.has_offset = weights is not None, offset is not None
        self.n_rows, self.n_outputs = self.y.shape[0], n_outputs
        if (
            n_outputs < 1
            or self.weighted and self.weights.shape[0] != self.n_rows
            or self.has_offset and self.offset.shape[0] != self.n_rows * n_outputs
        ):
            raise ValueError("y, sample_weight and offset must have the same number of rows.")

    cdef int prepare(self) except -1 nogil:
        """Get ready for the present contents of y."""
        return self.reserve(&self.scores, self.n_rows * self.n_outputs)

    cdef index sample_row(self, double position) noexcept nogil:
        """The first row with weight from `position`, a fraction of the rows, going round."""
        cdef index row = <index> (position * self.n_rows)
        cdef index _
        for _ in range(self.n_rows if self.weighted else 0):
            if self.weights[row] > 0.0:
                break
            row = row + 1 if row + 1 < self.n_rows else 0
        return row

    cdef void add_totals(self, index start, index stop, double* totals) noexcept nogil:
        """Add up what `null_model` needs, and count rows with an invalid y or weight."""

    cdef double null_model(self, const double* totals, double* intercepts) noexcept nogil:
        """The best intercepts alone, and their mean loss. A classifier's ignore the offset."""
        return 0.0

    cdef void evaluate(
        self, index start, index stop, const double* intercepts, double* values,
        double* sums, Tally* tally, bint revisited,
    ) noexcept nogil:
        """Turn `values` from X·w into weighted residuals, and add those to `sums`.

        The reach is measured only if these rows are `revisited`, so have earlier scores.
        """

    cdef double row_residual(self, index row, double score, double* curvature) noexcept nogil:
        """One row's weighted residual and curvature at `score` plus its offset. One output only."""
        return 0.0

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        """Fill `curvature` from `scores`. Row i's Hessian is diag(a) − u·uᵀ."""

    cdef void diagonal(self, index start, index stop, double* out) noexcept nogil:
        """The diagonals of the rows' Hessians."""
        copy(out, self.curvature + start, stop - start)

    cdef void coupling(self, index row, double* out) noexcept nogil:
        """The vector u of one row, for a loss with several outputs."""

    cdef void bend(
        self, index start, index stop, const double* intercepts, double* values, double* sums
    ) noexcept nogil:
        """Multiply each row of values + intercepts by its Hessian, and add those to `sums`."""
