"""The fused passes over X. A block is read once, and used again while it is in cache.

Each leaves its sums in the sweep, laid out as coordinates: features, then intercepts.
"""

from ogive._data.sweep cimport MAX_CHUNKS, Pass
from ogive._kernels.loss cimport OUTPUT_TOTALS, Tally
from ogive._runtime.vectors cimport all_zero, clear, copy

cdef enum:
    VECTOR_BLOCK_ENTRIES = 1024  # for passes that do not read X

cdef double LEAK = 1e-3  # of a score's terms; no rounding leaves so much


cdef double leak(const double* coef, index width) noexcept nogil:
    """The square of what a feature's coefficients may leave in a margin, for a value of 1."""
    cdef index k
    cdef double largest = coef[0] ** 2 if width == 1 else 0.0
    for k in range(1, width):
        largest = max(largest, (coef[k] - coef[0]) ** 2)
    return LEAK ** 2 * largest


cdef void visit_totals(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).loss.add_totals(visit.block.start, visit.block.stop, visit.sums)


cdef void visit_curvature(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).loss.store_curvature(visit.block.start, visit.block.stop)


cdef void visit_gradient(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).add_gradient(visit)


cdef void visit_hessian_product(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).add_hessian_product(visit)


cdef void visit_margins(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).add_margins(visit)


cdef void visit_leaks(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).add_leaks(visit)


cdef void visit_diagonal(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).loss.diagonal(visit.block.start, visit.block.stop, visit.values)
    (<Passes> owner).add_powers(visit, (<Passes> owner).view, (<Passes> owner).square)


cdef inline void add_moments(Passes passes, Visit* visit) noexcept nogil:
    cdef index i
    for i in range(visit.block.start, visit.block.stop):
        visit.values[i - visit.block.start] = passes.loss.weight(i)
    passes.add_powers(visit, passes.matrix, True)


cdef void visit_moments(void* owner, Visit* visit) noexcept nogil:
    add_moments(<Passes> owner, visit)


cdef void visit_products(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).view.multiply(
        &visit.block, (<Passes> owner).vector, (<Passes> owner).products + visit.block.start,
        (<Passes> owner).square,
    )


cdef class Passes(Workspace):
    """`view` is `matrix`, or a copy of some of its columns."""

    def __init__(self, Matrix matrix, Loss loss, Sweep sweep):
        self.matrix = self.view = matrix
        self.loss, self.sweep = loss, sweep

    cdef double work(self, Matrix X) noexcept nogil:
        """Of one gradient pass. More outputs share the reading of X."""
        cdef double outputs = 1.0 if self.loss.n_outputs == 1 else 1.5 + 0.25 * self.loss.n_outputs
        cdef double row_work = self.loss.row_work + (8.0 if X.sparse else 1.5)
        return 2 * X.entry_work * X.n_entries * outputs + X.n_rows * row_work

    cdef int run(self, Visitor visitor, Matrix X, index width, index length) except -1 nogil:
        return self.run_for(<void*> self, visitor, X, width, length)

    cdef int run_for(
        self, void* owner, Visitor visitor, Matrix X, index width, index length
    ) except -1 nogil:
        """A pass over X or, given None, over the rows' vectors alone."""
        cdef Pass job = Pass(
            visitor, owner, VECTOR_BLOCK_ENTRIES // max(width, 1), width, 0, length,
            MAX_CHUNKS, 0.5 * self.loss.row_work * self.loss.n_rows,
        )
        if X is not None:
            job.block_rows, job.scratch_size = X.block_rows(width), X.scratch_size(width)
            job.work = self.work(X)
        return self.sweep.run(job)

    cdef int totals(self, double* out) except -1 nogil:
        cdef index length = OUTPUT_TOTALS + self.loss.n_outputs
        self.run(visit_totals, None, 0, length)
        return self.sweep.collect(out, 0, length, 1.0)

    cdef void aim(self, const double* vector, const double* intercepts) noexcept nogil:
        """Set the coefficients, over the view's columns, that the next pass multiplies X by."""
        self.vector, self.intercepts = vector, intercepts
        if vector != NULL and all_zero(vector, self.view.n_columns * self.loss.n_outputs):
            self.vector = NULL

    cdef int evaluate(self, Matrix target) except -1 nogil:
        """The loss, and the gradient for the columns of `target`: the view or the matrix. If
        `direction` is set, the gradient includes the Hessian's product with it."""
        cdef index width = self.loss.n_outputs
        self.target = <void*> target
        self.run(visit_gradient, target, width, (target.n_columns + 1) * width)
        self.revisited = self.loss.residuals != NULL
        return 0

    cdef void find_scores(self, Visit* visit, const double* vector, double* out) noexcept nogil:
        if vector == NULL:  # a gradient still meets every entry, and so any NaN
            clear(out, (visit.block.stop - visit.block.start) * visit.block.width)
        else:
            self.view.multiply(&visit.block, vector, out, False)

    cdef void add_gradient(self, Visit* visit) noexcept nogil:
        cdef index i, start = visit.block.start, stop = visit.block.stop
        cdef index count = (stop - start) * visit.block.width
        cdef double* sums = visit.sums + (<Matrix> self.target).n_columns * visit.block.width
        cdef double* change = visit.values + count
        self.view.load(&visit.block)
        self.find_scores(visit, self.vector, visit.values)
        self.loss.evaluate(
            start, stop, self.intercepts, visit.values, sums, visit.tally, self.revisited
        )
        if self.direction != NULL:
            self.find_scores(visit, self.direction, change)
            self.loss.apply_curvature(
                start, stop, self.direction_intercepts, change, sums, visit.tally
            )
            for i in range(count):
                visit.values[i] += change[i]
        self.add_to_target(visit)

    cdef void add_hessian_product(self, Visit* visit) noexcept nogil:
        cdef index n_columns = 0 if self.target == NULL else (<Matrix> self.target).n_columns
        if self.target != NULL:
            self.view.load(&visit.block)
        self.find_scores(visit, self.vector, visit.values)
        self.loss.apply_curvature(
            visit.block.start, visit.block.stop, self.intercepts, visit.values,
            visit.sums + n_columns * visit.block.width, visit.tally,
        )
        if self.target != NULL:
            self.add_to_target(visit)

    cdef void add_to_target(self, Visit* visit) noexcept nogil:
        if self.target != <void*> self.view:
            (<Matrix> self.target).load(&visit.block)
        (<Matrix> self.target).accumulate(&visit.block, visit.values, visit.sums, False)

    cdef int store_curvature(self) except -1 nogil:
        """For the rows that the sweep visits, unless what is stored will do."""
        cdef Curvature stored = self.loss.kind
        if (self.curved_stride == 1 or self.curved_stride == self.sweep.stride) and (
            self.loss.quadratic or stored.floor == self.kind.floor
            and stored.cutoff == self.kind.cutoff and stored.uniform == self.kind.uniform
            and stored.trace == self.kind.trace
        ):
            return 0
        self.loss.kind, self.curved_stride = self.kind, 0
        self.loss.reserve_curvature()
        self.run(visit_curvature, None, 0, 0)
        self.curved_stride = self.sweep.stride
        return 0

    cdef int hessian_product(self, Matrix target) except -1 nogil:
        """For the columns of `target`. With None and no vector, for the intercepts alone."""
        cdef index width = self.loss.n_outputs, n_columns = 0
        self.store_curvature()
        self.target = NULL
        if target is not None:
            self.target, n_columns = <void*> target, target.n_columns
        return self.run(visit_hessian_product, target, width, (n_columns + 1) * width)

    cdef int margins(self) except -1 nogil:
        """The tally's total is positive if some row falls by more than its own rounding."""
        cdef index j, p = self.view.n_columns, width = self.loss.n_outputs
        self.reserve(&self.tolerances, p + 1)
        for j in range(p):
            self.tolerances[j] = leak(self.vector + j * width, width) if self.vector else 0.0
        self.tolerances[p] = leak(self.intercepts, width)
        return self.run(visit_margins, self.view, self.loss.n_outputs, 0)

    cdef void add_margins(self, Visit* visit) noexcept nogil:
        cdef index i, start = visit.block.start, stop = visit.block.stop, width = visit.block.width
        cdef double* tolerated = visit.values + (stop - start) * width
        cdef Tally row
        self.view.load(&visit.block)
        self.find_scores(visit, self.vector, visit.values)
        self.loss.margins(start, stop, self.intercepts, visit.values, visit.tally)
        if visit.tally.total > 0.0 or visit.tally.fall == 0.0:
            return
        visit.block.width = 1
        self.view.multiply(&visit.block, self.tolerances, tolerated, True)
        visit.block.width = width
        for i in range(stop - start):
            row = Tally(0.0, 0.0, 0.0)
            self.loss.margins(
                start + i, start + i + 1, self.intercepts, visit.values + i * width, &row
            )
            if row.fall ** 2 > max(tolerated[i], 0.0) + self.tolerances[self.view.n_columns]:
                visit.tally.total = 1.0

    cdef int find_leaks(self, const double* direction) except -1 nogil:
        """Without the shift, which may itself be a code that hides the other values."""
        cdef index j, p = self.matrix.n_columns
        cdef bint shifted = self.matrix.shifted
        self.reserve(&self.tolerances, 2 * p)
        for j in range(p):
            self.tolerances[j] = (LEAK * direction[j]) ** 2
        copy(self.tolerances + p, self.matrix.shift, p)
        self.matrix.clear_shift()
        self.vector = direction
        try:
            return self.run(visit_leaks, self.matrix, 1, 1)
        finally:
            copy(self.matrix.shift, self.tolerances + p, p)
            self.matrix.shifted = shifted

    cdef void add_leaks(self, Visit* visit) noexcept nogil:
        cdef index i, start = visit.block.start, count = visit.block.stop - start
        cdef double intercept = self.vector[self.matrix.n_columns]
        cdef double* tolerated = visit.values + count
        self.matrix.load(&visit.block)
        self.matrix.multiply(&visit.block, self.vector, visit.values, False)
        self.matrix.multiply(&visit.block, self.tolerances, tolerated, True)
        for i in range(count):
            if (visit.values[i] + intercept) ** 2 > tolerated[i] + (LEAK * intercept) ** 2:
                visit.sums[0] += self.loss.weight(start + i)

    cdef int diagonal(self, bint square) except -1 nogil:
        cdef index width = self.loss.n_outputs
        self.store_curvature()
        self.square = square
        return self.run(visit_diagonal, self.view, width, 2 * (self.view.n_columns + 1) * width)

    cdef int moments(self) except -1 nogil:
        return self.run(visit_moments, self.matrix, 1, 2 * (self.matrix.n_columns + 1))

    cdef int multiply(self, const double* vector, bint square, double* out) except -1 nogil:
        """out = X @ vector, or X**2 @ vector."""
        self.vector, self.square, self.products = vector, square, out
        return self.run(visit_products, self.view, 1, 0)

    cdef void add_powers(self, Visit* visit, Matrix X, bint square) noexcept nogil:
        """Σ value·x for each coordinate and then, if `square`, Σ value·x²."""
        cdef index i, k, width = visit.block.width, features = X.n_columns * width
        cdef double* squares = visit.sums + features + width
        cdef double total
        X.load(&visit.block)
        X.accumulate(&visit.block, visit.values, visit.sums, False)
        if square:
            X.accumulate(&visit.block, visit.values, squares, True)
        for k in range(width):
            total = 0.0
            for i in range(visit.block.stop - visit.block.start):
                total += visit.values[i * width + k]
            visit.sums[features + k] += total
            squares[features + k] += total
