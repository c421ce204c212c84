"""A cheap stand-in for the Hessian, for the steps that hold no matrix."""

from libc.math cimport INFINITY, fabs

from ogive._data.base cimport Data
from ogive._runtime.vectors cimport copy, largest, uniform
from ogive._solvers.gauge cimport remove_gauge
from ogive._solvers.penalty cimport Penalty

cdef enum:
    SAMPLED_COLUMNS = 256

cdef double STALE_DRIFT = 1.0  # a row's curvature has changed by a factor e
cdef double PASSES_BETWEEN_REFRESHES = 12.0  # a refresh costs about two
cdef double POOLED_PASSES = 8.0  # the most that a pooled block may cost from the start


cdef class Preconditioner(Hessian):
    """The diagonal after centring, which makes units and means irrelevant, beside an exact block
    for the few heavy columns. Or, where they pay, Gram matrices over all the features."""

    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty
        self.blocks, self.heavy_block = OutputBlocks(data, penalty), HeavyBlock(data, penalty)

    cdef int begin(self) except -1 nogil:
        self.reserve(&self.means, self.data.size)
        self.reserve(&self.diagonal, self.data.size)
        self.reserve(&self.inverses, self.data.size)
        self.ready = self.upgraded = False
        self.n_blocks = self.data.n_outputs > 1 and (
            self.blocks.work(1) < POOLED_PASSES * self.data.pass_work
        )
        return 0

    cdef double upgrade_work(self) noexcept nogil:
        """What a block for each output would cost; infinite if that is no step up."""
        # For one output the Gram step is better, unless updating its matrix outweighs a pass.
        if self.data.n_outputs == 1 and (
            self.data.sparse or self.data.size > 2 * self.data.n_rows
            or 3.0 * self.data.size**2 < self.data.pass_work
        ):
            return INFINITY
        return INFINITY if self.upgraded else self.blocks.work(self.data.n_outputs)

    cdef void upgrade(self) noexcept nogil:
        self.n_blocks, self.upgraded, self.ready = self.data.n_outputs, True, False

    cdef int keep_current(self, Point* point) except -1 nogil:
        """Refresh if the curvature or L2 has moved far, and enough passes have been made since."""
        cdef double wait = PASSES_BETWEEN_REFRESHES
        if self.n_blocks:
            wait = max(wait, 0.5 * self.blocks.work(self.n_blocks) / self.data.pass_work)
        if not self.ready or self.spent >= wait and (
            self.drift > STALE_DRIFT or fabs(self.penalty.l2 - self.l2) > 0.5 * self.l2
        ):
            self.refresh(point)
        return 0

    cdef int refresh(self, Point* point) except -1 nogil:
        cdef index i, n_features = self.data.n_selected_features
        cdef double total, curvature
        self.ready, self.l2, self.drift, self.spent = True, self.penalty.l2, 0.0, 0.0
        self.heavy, self.n_refreshes = NULL, self.n_refreshes + 1
        if self.n_blocks and self.blocks.build(self.n_blocks, self.diagonal):
            return 0
        self.n_blocks = 0
        self.data.diagonal(self.means, self.diagonal)
        cdef double level = self.spanning_level()
        for i in range(self.data.size):
            curvature = self.diagonal[i]
            if i < n_features and self.data.intercept:
                total = max(self.diagonal[n_features + self.data.group(i)], 1e-300)
                self.means[i] /= total
                curvature = max(curvature - total * self.means[i] ** 2, 1e-14 * curvature)
            curvature = max(curvature + self.penalty.l2_at(i), level * self.penalty.l2_weights[i])
            self.inverses[i] = 1.0 / curvature if curvature > 1e-300 else 0.0
        if self.heavy_block.build(self.diagonal):
            self.heavy = self.heavy_block.marks
            for i in range(self.heavy_block.count):
                self.means[self.heavy_block.places[i]] = 0.0  # the block holds the intercepts too
                self.inverses[self.heavy_block.places[i]] = 1.0
        return 0

    cdef double spanning_level(self) noexcept nogil:
        """The curvature per unit of penalty of the n-th heaviest column, for n rows.

        Those columns already span the rows, so the others add directions that only L2 curves.
        Scaling them all as L2 does gives those directions one eigenvalue, not thousands.
        """
        cdef double[SAMPLED_COLUMNS] levels
        cdef index number, i, n_features = self.data.n_selected_features
        cdef index n_scores = self.data.n_rows * self.data.n_outputs
        cdef index rank = SAMPLED_COLUMNS * n_scores // max(n_features, 1)
        if rank >= SAMPLED_COLUMNS or self.penalty.l1 > 0.0 or self.penalty.l2 == 0.0:
            return 0.0
        for number in range(SAMPLED_COLUMNS):
            i = <index> (uniform(0, number) * n_features)
            levels[number] = min(self.diagonal[i] / max(self.penalty.l2_weights[i], 1e-300), 1e300)
            levels[number] = levels[number] if levels[number] > 0.0 else 0.0
        return largest(levels, SAMPLED_COLUMNS, rank)

    cdef int solve(self, const double* right, const char* face, double* out) except -1 nogil:
        cdef index i, size = self.data.size
        cdef const double* inverses = self.inverses
        copy(out, right, size)
        if self.n_blocks:
            self.blocks.solve(out)
        else:
            self.centre_gradient(out, 1.0)
            for i in range(size):
                out[i] *= inverses[i]
            if self.heavy != NULL:
                self.heavy_block.solve(face, out)
        for i in range(size if face != NULL else 0):
            out[i] = out[i] if face[i] else 0.0
        if not self.n_blocks:
            self.uncentre_step(out, 1.0)
        remove_gauge(self.data, self.penalty, out)
        return 0
