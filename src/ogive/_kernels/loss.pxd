from ogive._runtime.workspace cimport Workspace, index

# What a pass finds beside its vector: one sum and two maxima. Each method says what they mean.
cdef struct Tally:
    double total
    double rise, fall

# Which second derivative stands for a classifier's row. Least squares has only one.
cdef struct Curvature:
    double floor  # a misclassified row keeps this share of its residual as curvature
    double cutoff  # a smaller probability counts as zero
    bint uniform  # as if every score were zero, in what the cutoff leaves
    double trace  # the share of that which the rest keeps


# Methods work on rows start … stop. Their arrays hold those rows only, n_outputs to a row.
cdef class Loss(Workspace):
    cdef const double[::1] y
    cdef const double[::1] given_weights
    cdef const double[::1] offset
    cdef const double* weights  # the given ones, or `scaled_weights`
    cdef double* scaled_weights
    cdef bint weighted, has_offset
    cdef readonly index n_rows, n_outputs
    cdef readonly bint quadratic
    cdef bint independent  # the outputs are separate fits, not classes
    cdef double row_work
    cdef public double baseline  # taken from y, so that a huge mean costs no digits
    cdef double* residuals  # of all rows, unweighted, at the point evaluated last
    cdef double* curvature  # of all rows, once `store_curvature` has run there
    cdef Curvature kind

    cdef int prepare(self) except -1 nogil
    cdef int reserve_curvature(self) except -1 nogil
    cdef void keep_residuals(self, double* residuals) noexcept nogil
    cdef void weight_range(self, double* least, double* most) noexcept nogil
    cdef int scale_weights(self, double scale) except -1 nogil
    cdef index sample_row(self, double position) noexcept nogil
    cdef void add_totals(self, index start, index stop, double* totals) noexcept nogil
    cdef double null_model(self, const double* totals, double* intercepts) noexcept nogil
    cdef void evaluate(
        self, index start, index stop, const double* intercepts, double* values,
        double* sums, Tally* tally, bint revisited,
    ) noexcept nogil
    cdef void store_curvature(self, index start, index stop) noexcept nogil
    cdef void diagonal(self, index start, index stop, double* out) noexcept nogil
    cdef void coupling(self, index row, double* out) noexcept nogil
    cdef void apply_curvature(
        self, index start, index stop, const double* intercepts, double* values, double* sums,
        Tally* tally,
    ) noexcept nogil
    cdef void margins(
        self, index start, index stop, const double* intercepts, const double* values, Tally* tally
    ) noexcept nogil

    cdef inline double target(self, index row) noexcept nogil:
        """What the features are left to explain: in least squares, y less its offset."""
        return self.y[row] - self.offset[row] if self.quadratic and self.has_offset else self.y[row]

    cdef inline double weight(self, index row) noexcept nogil:
        return self.weights[row] if self.weighted else 1.0

# The entries of `totals`. One for each output follows them.
cdef enum:
    WEIGHT_TOTAL
    INVALID_ROWS
    SPREAD_TOTAL
    OUTPUT_TOTALS
