"""The fused passes over X. A block is read once, and used again while it is in cache.

Each leaves its sums in the sweep, laid out as coordinates: features, then intercepts.
"""

from ogive._data.sweep cimport MAX_CHUNKS, Pass
from ogive._kernels.loss cimport OUTPUT_TOTALS
from ogive._runtime.vectors cimport all_zero, clear

cdef enum:
    VECTOR_BLOCK_ROWS = 1024  # for passes that do not read X


cdef void visit_totals(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).loss.add_totals(visit.block.start, visit.block.stop, visit.sums)


cdef void visit_curvature(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).loss.store_curvature(visit.block.start, visit.block.stop)


cdef void visit_gradient(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).add_gradient(visit, (<Passes> owner).view)


cdef void visit_full_gradient(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).add_gradient(visit, (<Passes> owner).matrix)


cdef inline void add_hessian_product(Passes passes, Visit* visit) noexcept nogil:
    passes.view.load(&visit.block)
    passes.view.multiply(&visit.block, passes.vector, visit.values, False)
    passes.loss.bend(
        visit.block.start, visit.block.stop, passes.intercepts, visit.values,
        visit.sums + passes.view.n_columns * visit.block.width,
    )
    passes.view.accumulate(&visit.block, visit.values, visit.sums, False)


cdef void visit_hessian_product(void* owner, Visit* visit) noexcept nogil:
    add_hessian_product(<Passes> owner, visit)


cdef void visit_diagonal(void* owner, Visit* visit) noexcept nogil:
    (<Passes> owner).loss.diagonal(visit.block.start, visit.block.stop, visit.values)
    (<Passes> owner).add_powers(visit, (<Passes> owner).view)


cdef inline void add_moments(Passes passes, Visit* visit) noexcept nogil:
    cdef index i
    for i in range(visit.block.start, visit.block.stop):
        visit.values[i - visit.block.start] = passes.loss.weight(i)
    passes.add_powers(visit, passes.matrix)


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
        cdef Pass job = Pass(visitor, <void*> self, VECTOR_BLOCK_ROWS, width, 0, length,
                             MAX_CHUNKS, 0.5 * self.loss.row_work * self.loss.n_rows)
        if X is not None:
            job.block_rows, job.scratch_size = X.block_rows(width), X.scratch_size(width)
            job.work = self.work(X)
        return self.sweep.run(job)

    cdef int totals(self, double* out) except -1 nogil:
        cdef index length = OUTPUT_TOTALS + self.loss.n_outputs
        self.run(visit_totals, None, 0, length)
        return self.sweep.collect(out, 0, length, 1.0)

    cdef int evaluate(
        self, const double* coef, const double* intercepts, bint full
    ) except -1 nogil:
        """The loss, and the gradient for the view's columns or, if `full`, for all."""
        cdef index width = self.loss.n_outputs
        self.vector, self.intercepts = coef, intercepts
        if all_zero(coef, self.view.n_columns * width):
            self.vector = NULL
        if full:
            self.run(visit_full_gradient, self.matrix, width, (self.matrix.n_columns + 1) * width)
        else:
            self.run(visit_gradient, self.view, width, (self.view.n_columns + 1) * width)
        self.revisited = self.loss.scores != NULL
        self.curved = self.curved and self.loss.quadratic
        return 0

    cdef void add_gradient(self, Visit* visit, Matrix target) noexcept nogil:
        self.view.load(&visit.block)
        if self.vector == NULL:  # the gradient still meets every entry, and so any NaN
            clear(visit.values, (visit.block.stop - visit.block.start) * visit.block.width)
        else:
            self.view.multiply(&visit.block, self.vector, visit.values, False)
        self.loss.evaluate(
            visit.block.start, visit.block.stop, self.intercepts, visit.values,
            visit.sums + target.n_columns * visit.block.width, visit.tally, self.revisited,
        )
        if target is not self.view:
            target.load(&visit.block)
        target.accumulate(&visit.block, visit.values, visit.sums, False)

    cdef int store_curvature(self) except -1 nogil:
        if not self.curved:
            self.loss.reserve(&self.loss.curvature, self.loss.n_rows * self.loss.n_outputs)
            self.run(visit_curvature, None, 0, 0)
            self.curved = True
        return 0

    cdef int hessian_product(self, const double* vector, const double* intercepts) except -1 nogil:
        cdef index width = self.loss.n_outputs
        self.store_curvature()
        self.vector, self.intercepts = vector, intercepts
        return self.run(visit_hessian_product, self.view, width, (self.view.n_columns + 1) * width)

    cdef int diagonal(self) except -1 nogil:
        cdef index width = self.loss.n_outputs
        self.store_curvature()
        return self.run(visit_diagonal, self.view, width, 2 * (self.view.n_columns + 1) * width)

    cdef int moments(self) except -1 nogil:
        return self.run(visit_moments, self.matrix, 1, 2 * (self.matrix.n_columns + 1))

    cdef int multiply(self, const double* vector, bint square, double* out) except -1 nogil:
        """out = X @ vector, or X**2 @ vector, for which a sparse X takes NULL as ones."""
        self.vector, self.square, self.products = vector, square, out
        return self.run(visit_products, self.view, 1, 0)

    cdef void add_powers(self, Visit* visit, Matrix X) noexcept nogil:
        """Σ value·x for each coordinate, followed by Σ value·x²."""
        cdef index i, k, width = visit.block.width, features = X.n_columns * width
        cdef double* squares = visit.sums + features + width
        cdef double total
        X.load(&visit.block)
        X.accumulate(&visit.block, visit.values, visit.sums, False)
        X.accumulate(&visit.block, visit.values, squares, True)
        for k in range(width):
            total = 0.0
            for i in range(visit.block.stop - visit.block.start):
                total += visit.values[i * width + k]
            visit.sums[features + k] += total
            squares[features + k] += total
