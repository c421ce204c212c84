"""The scores along a line of coefficients, which make a line search free of X."""

from ogive._runtime cimport blas
from ogive._runtime.workspace cimport index


cdef void visit_store(void* line, Visit* visit) noexcept nogil:
    (<Line> line).store_block(visit)


cdef void visit_length(void* line, Visit* visit) noexcept nogil:
    (<Line> line).visit_block(visit)


cdef class Line(Workspace):
    """At a length t the scores are `scores` + t·`moves`, with their intercepts."""

    def __init__(self, Passes passes):
        self.passes = passes

    cdef int store(self, float** target) except -1 nogil:
        """The scores of what the passes aim at."""
        cdef index width = self.passes.loss.n_outputs
        self.reserve_bytes(<void**> target, self.passes.loss.n_rows * width * sizeof(float))
        self.target = target[0]
        return self.passes.run_for(<void*> self, visit_store, self.passes.view, width, 0)

    cdef void store_block(self, Visit* visit) noexcept nogil:
        cdef index i, k, width = visit.block.width
        cdef const double* intercepts = self.passes.intercepts
        cdef float* out = self.target + visit.block.start * width
        if self.passes.vector != NULL:
            self.passes.view.load(&visit.block)
        self.passes.find_scores(visit, self.passes.vector, visit.values)
        for i in range(visit.block.stop - visit.block.start):
            for k in range(width):
                out[i * width + k] = visit.values[i * width + k] + intercepts[k]

    cdef int visit(self, double length, const double* no_intercepts, bint ends) except -1 nogil:
        """Leaves the loss in the tally. If it `ends` the line, the sums are the gradient, and the
        loss keeps these residuals. Otherwise the sum after the intercepts' is the slope."""
        cdef index width = self.passes.loss.n_outputs
        cdef double* residuals = self.passes.loss.residuals
        self.length, self.no_intercepts, self.ends = length, no_intercepts, ends
        if ends:
            self.passes.target = <void*> self.passes.view
            return self.passes.run_for(
                <void*> self, visit_length, self.passes.view, width,
                (self.passes.view.n_columns + 1) * width,
            )
        self.passes.loss.keep_residuals(NULL)
        try:
            return self.passes.run_for(<void*> self, visit_length, None, width, width + 1)
        finally:
            self.passes.loss.keep_residuals(residuals)

    cdef void visit_block(self, Visit* visit) noexcept nogil:
        cdef index i, start = visit.block.start, width = visit.block.width
        cdef index count = (visit.block.stop - start) * width
        cdef float* scores = self.scores + start * width
        cdef const float* moves = self.moves + start * width
        cdef double* values = visit.values
        cdef double length = self.length
        for i in range(count):
            values[i] = scores[i] + length * moves[i]
        for i in range(count if self.ends else 0):
            scores[i] = values[i]
        self.passes.loss.evaluate(
            start, visit.block.stop, self.no_intercepts, values,
            visit.sums + self.ends * self.passes.view.n_columns * width, visit.tally,
            self.ends and self.passes.revisited,
        )
        if self.ends:
            self.passes.view.load(&visit.block)
            self.passes.add_to_target(visit)
            return
        for i in range(count):
            values[count + i] = moves[i]
        visit.sums[width] += blas.dot(values, values + count, count)
