"""A cheap stand-in for the Hessian, for the steps that hold no matrix, and their gap."""

from libc.math cimport INFINITY, sqrt
from libc.stdlib cimport atof, getenv

from ogive._data.base cimport GramPlan
from ogive._runtime cimport blas
from ogive._runtime.vectors cimport clip, copy
from ogive._solvers.gram cimport plan_gram, total_gram_work
from ogive._solvers.step cimport centre_gradient, remove_gauge, uncentre_step

cdef enum:
    MAX_POOLED_FEATURES = 2500

cdef double STALE_DRIFT = 1.0  # a change of scores that alters the curvature by a factor e
cdef double POOLED_PASSES = 15.0  # the most that a pooled matrix may cost
cdef double POOLED_ROWS_PER_FEATURE = 12.0
# The smallest eigenvalue assumed of the Hessian scaled to a unit diagonal, where L2 gives none.
cdef double SMOOTH_WEAKEST = 1e-5
cdef double FACE_WEAKEST = 1e-2


cdef double knob(const char* name, double default) noexcept nogil:
    return atof(getenv(name)) if getenv(name) != NULL else default


cdef class Preconditioner(Workspace):
    """The Hessian's diagonal after centring, which makes units and means irrelevant.

    With several outputs and few enough features it is `pooled` instead: one Gram matrix of the
    features, shared by all outputs, which also undoes their correlation.
    `amplification` is the most by which a true decrease has exceeded this model's.
    """

    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty

    cdef int begin(self) except -1 nogil:
        self.reserve(&self.means, self.data.size)
        self.reserve(&self.curvatures, self.data.size)
        self.reserve(&self.inverses, self.data.size)
        self.reserve(&self.scratch, self.data.size)
        self.ready, self.amplification = False, 1.0
        self.pooled = (
            self.data.n_outputs > 1 and self.penalty.smooth and self.data.coordinates == NULL
            and self.data.n_features <= MAX_POOLED_FEATURES
            and total_gram_work(self.data, plan_gram(self.data, POOLED_ROWS_PER_FEATURE, True))
            < POOLED_PASSES * self.data.pass_work
        )
        return 0

    cdef int keep_current(self) except -1 nogil:
        """Refresh if the scores or L2 have moved far, and enough passes have been made since."""
        cdef bint moved = self.drift > STALE_DRIFT or not 0.5 * self.l2 <= self.penalty.l2 <= 2 * self.l2
        if not self.ready or moved and self.spent >= knob("SP", 4):
            self.refresh()
        return 0

    cdef int refresh(self) except -1 nogil:
        cdef index i, n_features = self.data.n_selected_features
        cdef double square, total, theta = knob("THETA", 1.0)
        self.data.diagonal(self.means, self.curvatures)
        for i in range(n_features):
            square, total = self.curvatures[i], self.curvatures[n_features + self.data.group(i)] if self.data.intercept else 0.0
            self.means[i] = self.means[i] / total if total > 0.0 else 0.0
            self.curvatures[i] = max(square - total * self.means[i] ** 2, 1e-14 * square)
        for i in range(self.data.size):
            total = theta * self.curvatures[i] + self.penalty.l2_at(i)
            self.inverses[i] = 1.0 / total if total > 1e-300 else 0.0
        if self.pooled:
            self.factor_pooled()
        self.ready, self.drift, self.spent, self.l2 = True, 0.0, 0.0, self.penalty.l2
        return 0

    cdef int factor_pooled(self) except -1 nogil:
        cdef index j, size = self.data.size // self.data.n_outputs
        cdef GramPlan plan = plan_gram(self.data, POOLED_ROWS_PER_FEATURE, True)
        cdef double damping, diagonal
        self.reserve(&self.factor, size * size)
        while True:
            self.data.gram(plan, self.factor)
            damping = 1e-5 if plan.single else 1e-9
            for j in range(size):
                diagonal = self.factor[j * size + j] * (1.0 + damping)
                diagonal += self.penalty.l2_at(j * self.data.n_outputs)
                self.factor[j * size + j] = diagonal if diagonal != 0.0 else 1.0
            self.pooled = blas.factorise(self.factor, size, size)
            if self.pooled or not plan.single:
                return 0
            plan.single = False

    cdef void apply(self, const double* residual, const char* free, double* out) noexcept nogil:
        """out = M⁻¹·residual on the `free` coordinates, which are all if that is NULL."""
        cdef index i, size = self.data.size
        copy(out, residual, size)
        if self.pooled:
            blas.solve_columns(self.factor, size // self.data.n_outputs, out, self.data.n_outputs)
            return
        centre_gradient(self.data, self.means, out, 1.0)
        for i in range(size):
            out[i] *= self.inverses[i]
        for i in range(size if free != NULL else 0):
            out[i] = out[i] if free[i] else 0.0
        uncentre_step(self.data, self.means, out, 1.0)
        remove_gauge(self.data, self.penalty, out)

    cdef double gap(self, Point* point) noexcept nogil:
        """Σ slope²/(2·curvature), with the least curvature that each coordinate can have.

        Where that is the L2 strength, this is the duality gap.
        """
        cdef index i, size = self.data.size, n_features = self.data.n_selected_features
        cdef double least, slope, total = 0.0, pooled_total = INFINITY
        cdef double weakest = min(
            SMOOTH_WEAKEST if self.penalty.smooth else FACE_WEAKEST, 0.1 / self.amplification
        )
        if self.pooled:
            self.apply(point.gradient, NULL, self.scratch)
            pooled_total = max(10.0 * self.amplification, 50.0) * blas.dot(point.gradient, self.scratch, size)
        copy(self.scratch, point.gradient, size)
        centre_gradient(self.data, self.means, self.scratch, 1.0)
        for i in range(size):
            slope = self.scratch[i]
            if not self.penalty.smooth:
                slope = self.penalty.slope(i, point.coef[i], slope)
            least = max(self.penalty.l2_at(i), (weakest if i < n_features else 0.1) * self.curvatures[i])
            total += slope * slope / max(least, 1e-300)
        return 0.5 * min(total, pooled_total)

    cdef double forcing(self, double decrease, double objective, double needed) noexcept nogil:
        """The share of its error that an inner solve may leave.

        No less than the quadratic model's own error, nor than the `needed` fall of the gap.
        """
        cdef double model_error = 0.0 if self.data.quadratic else knob("FC", 0.1) * sqrt(decrease / objective)
        return clip(max(model_error, 0.3 * needed), 1e-12, 0.1)
