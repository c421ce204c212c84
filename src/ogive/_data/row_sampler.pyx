"""Which rows a sampled Gram matrix takes."""

from ogive._data.sweep cimport MAX_CHUNKS, Pass

cdef enum:
    MAX_RATE_TRIALS = 8  # each scans the rows; a sample that is too small only slows the steps


cdef void visit_column_scales(void* owner, Visit* visit) noexcept nogil:
    if visit.number % (<RowSampler> owner).skip == 0:
        (<RowSampler> owner).pool_curvature(visit)
        (<RowSampler> owner).passes.add_powers(visit, (<RowSampler> owner).passes.view, True)


cdef void visit_leverages(void* owner, Visit* visit) noexcept nogil:
    cdef double total = 0.0
    cdef index i
    (<RowSampler> owner).pool_curvature(visit)
    for i in range(visit.block.stop - visit.block.start):
        total += (<RowSampler> owner).chance(visit.block.start + i, visit.values[i])
    visit.tally.total += total


cdef class RowSampler(Workspace):
    """Picks a row by its curvature times its squared length, with columns scaled alike.

    That estimates its leverage, so outliers and the rows of a rare column are always taken.
    """

    def __init__(self, Passes passes):
        self.passes = passes

    cdef int aim(self, double n_rows) except -1 nogil:
        """Set `rate`, so that min(1, rate · curvature · size) adds up to about `n_rows`."""
        cdef index j, _, p = self.passes.view.n_columns
        cdef double shortfall
        if not self.sized:
            self.reserve(&self.column_scales, p + 1)
            self.reserve(&self.row_sizes, self.passes.loss.n_rows)
            # Rough scales will do. A column that they miss makes its rows certain.
            self.skip = 8 if self.passes.view.block_rows(1) * 64 < self.passes.loss.n_rows else 1
            self.run(visit_column_scales, 2 * (p + 1), True)
            self.passes.sweep.collect(self.column_scales, p + 1, p + 1, self.skip)
            for j in range(p + 1):
                self.column_scales[j] = 1.0 / max(self.column_scales[j], 1e-300)
            self.intercept_scale = self.column_scales[p]
            self.passes.multiply(self.column_scales, True, self.row_sizes)
            self.sized = True
        self.rate = n_rows / (p + 1)  # each column's leverages add up to about 1
        for _ in range(MAX_RATE_TRIALS):  # rows that are certain use less than their share
            self.run(visit_leverages, 0, False)
            shortfall = n_rows / max(self.passes.sweep.tally.total, 1.0)
            self.rate *= shortfall
            if shortfall < 2.0:
                break
        return 0

    cdef int run(self, Visitor visitor, index length, bint reads_matrix) except -1 nogil:
        cdef Pass job = Pass(
            visitor, <void*> self, SCAN_ROWS, self.passes.loss.n_outputs, 0, length, MAX_CHUNKS,
            self.passes.loss.row_work * self.passes.loss.n_rows,
        )
        if reads_matrix:
            job.block_rows = self.passes.view.block_rows(1)
            job.work = self.passes.work(self.passes.view)
        return self.passes.sweep.run(job)

    cdef void pool_curvature(self, Visit* visit) noexcept nogil:
        """One curvature for each row of the block, in `values`: `output`'s, or the mean."""
        cdef index i, width = self.passes.loss.n_outputs
        self.passes.loss.diagonal(visit.block.start, visit.block.stop, visit.values)
        visit.block.width = 1
        for i in range(visit.block.stop - visit.block.start if width > 1 else 0):
            visit.values[i] = self.curvature(visit.values + i * width)

    cdef double curvature(self, const double* diagonal) noexcept nogil:
        cdef index k, width = self.passes.loss.n_outputs
        cdef double total = 0.0
        if self.output >= 0:
            return diagonal[self.output]
        for k in range(width):
            total += diagonal[k]
        return total / (width - 1)
