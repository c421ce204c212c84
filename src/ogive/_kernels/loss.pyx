"""The interface of a loss. It owns every per-row array: targets, weights, residuals, curvature."""

from libc.math cimport INFINITY

from ogive._runtime.vectors cimport copy


cdef class Loss(Workspace):
    """Σ weight·loss(y, score), not yet divided by the total weight."""

    def __init__(self, y, weights=None, offset=None, index n_outputs=1):
        self.y, self.given_weights, self.offset = y, weights, offset
        self.weighted, self.has_offset = weights is not None, offset is not None
        self.n_rows, self.n_outputs = self.y.shape[0], n_outputs
        if (
            n_outputs < 1
            or self.weighted and self.given_weights.shape[0] != self.n_rows
            or self.has_offset and self.offset.shape[0] != self.n_rows * n_outputs
        ):
            raise ValueError("y, sample_weight and offset must have the same number of rows.")
        if self.weighted and self.n_rows:
            self.weights = &self.given_weights[0]

    cdef int prepare(self) except -1 nogil:
        """Get ready for the present contents of y."""
        return self.reserve(&self.residuals, self.n_rows * self.n_outputs)

    cdef int reserve_curvature(self) except -1 nogil:
        """Get ready to store the curvature of the present `kind`."""
        return self.reserve(&self.curvature, self.n_rows * self.n_outputs)

    cdef void keep_residuals(self, double* residuals) noexcept nogil:
        """Where `evaluate` keeps them from now on; NULL for nowhere."""
        self.residuals = residuals

    cdef void weight_range(self, double* least, double* most) noexcept nogil:
        """The smallest given weight above zero, and the largest."""
        cdef double weight, low = INFINITY if self.weighted else 1.0, high = not self.weighted
        cdef index i
        for i in range(self.n_rows if self.weighted else 0):
            weight = self.given_weights[i]
            low, high = min(low, weight if weight > 0.0 else INFINITY), max(high, weight)
        least[0], most[0] = low, high

    cdef int scale_weights(self, double scale) except -1 nogil:
        """From now on use the given weights, as they are at present, times `scale`."""
        cdef index i
        if not self.weighted:
            return 0
        self.weights = &self.given_weights[0]
        if scale != 1.0:
            self.reserve(&self.scaled_weights, self.n_rows)
            for i in range(self.n_rows):
                self.scaled_weights[i] = scale * self.given_weights[i]
            self.weights = self.scaled_weights
        return 0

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

        The tally's total is the loss. If these rows are `revisited`, its rise is the largest
        change of a probability, and its fall the largest factor by which a curvature changed.
        """

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        """Fill `curvature` from `residuals`, as `kind` says. Row i's Hessian is diag(a) − u·uᵀ."""

    cdef void diagonal(self, index start, index stop, double* out) noexcept nogil:
        """The diagonals of the rows' Hessians."""
        copy(out, self.curvature + start, stop - start)

    cdef void coupling(self, index row, double* out) noexcept nogil:
        """The vector u of one row, for a loss with several outputs."""

    cdef void apply_curvature(
        self, index start, index stop, const double* intercepts, double* values, double* sums,
        Tally* tally,
    ) noexcept nogil:
        """Multiply each row of values + intercepts by its Hessian, and add those to `sums`.

        That product is a change of the fitted means. The tally's fall is the largest share of a
        probability that it takes away: the proof needs this to stay below 1. There is room for one
        more row after `values`.
        """

    cdef void margins(
        self, index start, index stop, const double* intercepts, const double* values, Tally* tally
    ) noexcept nogil:
        """For a change of the scores by values + intercepts: the largest rise and the largest
        fall of a row's own class against another."""
