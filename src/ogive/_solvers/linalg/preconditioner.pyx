"""A cheap stand-in for the Hessian, for the steps that hold no matrix."""

from libc.math cimport INFINITY, fabs

from ogive._data.base cimport Data
from ogive._runtime.long_vectors cimport add_product, assign
from ogive._solvers.gauge cimport remove_gauge
from ogive._solvers.penalty cimport Penalty

cdef double STALE_DRIFT = 1.0  # a row's curvature has changed by a factor e
cdef double PASSES_BETWEEN_REFRESHES = 12.0  # a refresh costs about two
cdef double FIRST_WAIT = 2.0  # passes, for a pooled block, whose refreshes are cheap and gain most
# Of the diagonal, beside L2. It overrates wide data's curvature, since most directions have none.
cdef double DIAGONAL_SHARE = 0.07
cdef double POOLED_PASSES = 16.0  # the most that a pooled block and ten solves may cost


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
            self.blocks.work(1) + 0.5 * self.data.size**2 / self.data.n_outputs
            < POOLED_PASSES * self.data.pass_work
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
        if self.upgraded or self.ready and self.heavy != NULL:  # a block would lose those columns
            return INFINITY
        return self.blocks.work(self.data.n_outputs)

    cdef void upgrade(self) noexcept nogil:
        self.n_blocks, self.upgraded, self.ready = self.data.n_outputs, True, False

    cdef int keep_current(self, Point* point) except -1 nogil:
        """Refresh if the curvature or L2 has moved far, and enough passes have been made since."""
        cdef bint has_new_l2 = fabs(self.penalty.l2 - self.l2) > 0.5 * self.l2
        if self.ready and (self.spent < self.wait or not (self.drift > STALE_DRIFT or has_new_l2)):
            return 0
        if not (self.ready and self.n_blocks and self.blocks.can_rescale and self.recentre()):
            self.refresh(point)
        self.l2, self.drift, self.spent = self.penalty.l2, 0.0, 0.0
        self.n_refreshes += 1
        return 0

    cdef int refresh(self, Point* point) except -1 nogil:
        cdef index i, n_features = self.data.n_selected_features
        cdef double curvature, share = DIAGONAL_SHARE * self.penalty.smooth or 1.0
        self.ready, self.heavy, self.wait = True, NULL, PASSES_BETWEEN_REFRESHES
        self.centred = not (self.n_blocks and self.blocks.build(self.n_blocks, self.diagonal))
        if not self.centred:
            self.wait = FIRST_WAIT if self.blocks.can_rescale else max(
                self.wait, 0.5 * self.blocks.work(self.n_blocks) / self.data.pass_work
            )
            return 0
        self.n_blocks = 0
        self.data.diagonal(self.means, self.diagonal)
        self.take_means()
        cdef double level = self.spanning_level()
        for i in range(self.data.size):
            curvature = self.diagonal[i]
            if i < n_features and self.data.intercept:
                curvature -= self.diagonal[n_features + self.data.group(i)] * self.means[i] ** 2
                curvature = max(curvature, 1e-14 * self.diagonal[i])
            curvature = max(curvature, level * self.penalty.l2_weights[i])
            if self.penalty.l2_at(i) > 0.0:
                curvature = share * curvature + self.penalty.l2_at(i)
            elif self.penalty.l2 > 0.0 and not self.data.has_gauge:
                curvature *= share  # or it would become a slow direction as the curvature fades
            self.inverses[i] = 1.0 / curvature if curvature > 1e-300 else 0.0
        if self.heavy_block.build(self.diagonal):
            self.heavy = self.heavy_block.marks
            for i in range(self.heavy_block.count):
                self.means[self.heavy_block.places[i]] = 0.0  # the block holds the intercepts too
                self.inverses[self.heavy_block.places[i]] = 1.0 / share
        return 0

    cdef bint is_weak(self) noexcept nogil:
        """Whether the last refresh met a direction that float32 passes would blur."""
        if self.heavy != NULL:
            return self.heavy_block.n_weak > 0
        return self.n_blocks > 0 and self.blocks.is_weak

    cdef void take_means(self) noexcept nogil:
        """Divide the features' sums, in `means`, by those of their intercepts."""
        cdef index i, n_features = self.data.n_selected_features
        for i in range(n_features if self.data.intercept else 0):
            self.means[i] /= max(self.means[n_features + self.data.group(i)], 1e-300)

    cdef int recentre(self) except -1 nogil:
        """Keep the pooled block's covariance, but give each class its own mean and intercept.
        A class's curvature lies in its own rows, and this is most of how that differs."""
        cdef index k, n_features = self.data.n_selected_features
        cdef double total = 0.0
        self.data.diagonal(self.means, NULL)
        self.take_means()
        for k in range(n_features, self.data.size):
            total += self.means[k]
            self.inverses[k] = 1.0 / self.means[k] if self.means[k] > 1e-300 else 0.0
        self.centred, self.wait = True, min(3.0 * self.wait, 1.5 * PASSES_BETWEEN_REFRESHES)
        return self.blocks.rescale(total / (self.data.n_outputs - 1), self.diagonal)

    cdef int solve(self, const double* right, const char* face, double* out) except -1 nogil:
        cdef index i, size = self.data.size
        cdef index first = self.data.n_selected_features if self.n_blocks else 0
        assign(self.data.team, out, right, size)
        if self.centred:
            self.centre_gradient(out, 1.0)
        if self.n_blocks:
            self.blocks.solve(out)
        if self.centred:
            add_product(
                self.data.team, out + first, NULL, 1.0, self.inverses + first, out + first,
                size - first,
            )
        if self.heavy != NULL:
            self.heavy_block.solve(face, out)
        for i in range(size if face != NULL else 0):
            out[i] = out[i] if face[i] else 0.0
        if self.centred:
            self.uncentre_step(out, 1.0)
        remove_gauge(self.data, self.penalty, out)
        return 0
