"""A cheap stand-in for the Hessian, for the steps that hold no matrix, and their gap."""

from libc.math cimport INFINITY, fabs, sqrt

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport clip, copy
from ogive._solvers.step cimport centre_gradient, remove_gauge, uncentre_step

cdef double STALE_DRIFT = 1.0  # a change of scores that alters the curvature by a factor e
cdef double PASSES_BETWEEN_REFRESHES = 12.0  # a refresh costs about two
cdef double POOLED_PASSES = 8.0  # the most that a pooled block may cost from the start
# The smallest eigenvalue assumed, where L2 guarantees none, relative to the preconditioner.
cdef double SMOOTH_WEAKEST = 1e-9
cdef double FACE_WEAKEST = 1e-4
cdef double BLOCK_WEAKEST = 2e-2
cdef double INTERCEPT_WEAKEST = 1e-2


cdef class Preconditioner(Workspace):
    """The Hessian's diagonal after centring, which makes units and means irrelevant, or blocks.

    `amplification` is the most by which a true decrease has exceeded this model's.
    """

    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty, self.blocks = data, penalty, OutputBlocks(data, penalty)

    cdef int begin(self) except -1 nogil:
        self.reserve(&self.means, self.data.size)
        self.reserve(&self.curvatures, self.data.size)
        self.reserve(&self.inverses, self.data.size)
        self.reserve(&self.scratch, self.data.size)
        self.ready, self.upgraded, self.amplification = False, False, 1.0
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

    cdef int upgrade(self) except -1 nogil:
        self.n_blocks, self.upgraded, self.amplification = self.data.n_outputs, True, 1.0
        self.ready = False
        return 0

    cdef int keep_current(self, Point* point) except -1 nogil:
        """Refresh if the scores or L2 have moved far, and enough passes have been made since."""
        cdef double wait = PASSES_BETWEEN_REFRESHES
        if self.n_blocks:
            wait = max(wait, 0.5 * self.blocks.work(self.n_blocks) / self.data.pass_work)
        if not self.ready or self.spent >= wait and (
            self.drift > STALE_DRIFT or fabs(self.penalty.l2 - self.l2) > 0.5 * self.l2
        ):
            self.refresh(point)
        return 0

    cdef int refresh(self, Point* point) except -1 nogil:
        if self.n_blocks and not self.blocks.build(self.n_blocks):
            self.n_blocks = 0
        self.refresh_diagonal()
        self.ready, self.l2 = True, self.penalty.l2
        self.drift, self.spent, self.loss = 0.0, 0.0, point.loss
        return 0

    cdef int refresh_diagonal(self) except -1 nogil:
        cdef index i, n_features = self.data.n_selected_features
        cdef double total
        cdef double* means = self.means
        cdef double* curvatures = self.curvatures
        self.data.diagonal(means, curvatures)
        for i in range(n_features if self.data.intercept else 0):
            total = max(curvatures[n_features + self.data.group(i)], 1e-300)
            means[i] /= total
            curvatures[i] = max(curvatures[i] - total * means[i] ** 2, 1e-14 * curvatures[i])
        for i in range(self.data.size):
            total = curvatures[i] + self.penalty.l2_at(i)
            self.inverses[i] = 1.0 / total if total > 1e-300 else 0.0
        return 0

    cdef int apply(self, const double* residual, const char* free, double* out) except -1 nogil:
        """out = M⁻¹·residual on the `free` coordinates, which are all if that is NULL."""
        cdef index i, size = self.data.size
        cdef const double* inverses = self.inverses
        copy(out, residual, size)
        if self.n_blocks:
            self.blocks.solve(out)
        else:
            centre_gradient(self.data, self.means, out, 1.0)
            for i in range(size):
                out[i] *= inverses[i]
            for i in range(size if free != NULL else 0):
                out[i] = out[i] if free[i] else 0.0
            uncentre_step(self.data, self.means, out, 1.0)
        remove_gauge(self.data, self.penalty, out)
        return 0

    cdef double gap(self, Point* point) except -1 nogil:
        """Σ slope²/(2·curvature), with the least curvature that each coordinate can have.

        Where that is the L2 strength, this is the duality gap.
        """
        cdef index i, size = self.data.size, n_features = self.data.n_selected_features
        cdef double least, total = 0.0, by_blocks = INFINITY, l2 = self.penalty.l2
        cdef double weakest = SMOOTH_WEAKEST if self.penalty.smooth else FACE_WEAKEST
        cdef double* slopes = self.scratch
        # Where classes come apart, the curvature fades about as fast as the loss.
        cdef double fading = 1.0
        if point.loss < self.loss and not self.data.quadratic:
            fading = max(point.loss / self.loss, 1e-100)
        if self.n_blocks:
            self.apply(point.gradient, NULL, slopes)
            by_blocks = fabs(blas.dot(point.gradient, slopes, size))
            by_blocks /= min(BLOCK_WEAKEST, 0.1 / self.amplification)
            by_blocks /= fading * (min(l2 / self.l2, 1.0) if l2 > 0.0 else 1.0)
        weakest = min(weakest, 0.1 / self.amplification)
        copy(slopes, point.gradient, size)
        centre_gradient(self.data, self.means, slopes, 1.0)
        for i in range(0 if self.penalty.smooth else size):
            slopes[i] = self.penalty.slope(i, point.coef[i], slopes[i])
        for i in range(size):
            least = (weakest if i < n_features else INTERCEPT_WEAKEST) * fading * self.curvatures[i]
            total += slopes[i] * slopes[i] / max(l2 * self.penalty.l2_weights[i], least, 1e-300)
        return 0.5 * min(total, by_blocks)

    cdef double forcing(self, double decrease, double objective, double needed) noexcept nogil:
        """The share of its error that an inner solve may leave.

        No less than the quadratic model's own error, nor than the `needed` fall of the gap.
        """
        cdef double model_error = 0.1 * sqrt(decrease / objective)
        return clip(max(0.0 if self.data.quadratic else model_error, 0.3 * needed), 1e-12, 0.1)
