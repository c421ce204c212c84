"""The interface of a stand-in for the Hessian."""

from ogive._runtime.long_vectors cimport combine, dot, over
from ogive._runtime.vectors cimport largest, uniform

cdef enum:
    SAMPLED_COLUMNS = 256  # a rough quantile will do

cdef struct Centring:
    double* gradient
    const double* means
    const int* groups
    index n_features
    double sign


cdef double centre_range(void* context, index first, index last) noexcept nogil:
    cdef Centring of = (<Centring*> context)[0]
    cdef index i
    for i in range(first, last):
        of.gradient[i] -= of.sign * of.means[i] * of.gradient[of.n_features + of.groups[i]]
    return 0.0


cdef class Hessian(Workspace):
    """M ≈ the Hessian of the loss and the L2 term. A poor one costs time, and never accuracy."""

    cdef int refresh(self, Point* point) except -1 nogil:
        """Measure the curvature at `point`, which was evaluated last, and become `ready`."""
        raise NotImplementedError

    cdef int solve(self, const double* right, const char* face, double* out) except -1 nogil:
        """out = M⁻¹·right on the coordinates that `face` marks, or on all if that is NULL."""
        raise NotImplementedError

    cdef void age(self, double drift) noexcept nogil:
        self.drift += drift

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

    # Centring takes `means` from the features, so that they no longer pull on their intercept.
    # A sign of −1 gives the inverse.

    cdef void centre_gradient(self, double* gradient, double sign) noexcept nogil:
        cdef index count = self.data.n_selected_features
        cdef Centring centring = Centring(gradient, self.means, self.data.groups, count, sign)
        if self.data.intercept and self.data.n_outputs == 1:
            combine(self.data.team, gradient, gradient, -sign * gradient[count], self.means, count)
        elif self.data.intercept:
            over(self.data.team, centre_range, &centring, count, 1)

    cdef void uncentre_step(self, double* step, double sign) noexcept nogil:
        cdef index place, count = self.data.n_selected_features
        cdef const int* groups = self.data.groups
        if self.data.intercept and self.data.n_outputs == 1:
            step[count] -= sign * dot(self.data.team, self.means, step, count)
        elif self.data.intercept:
            for place in range(count):
                step[count + groups[place]] -= sign * self.means[place] * step[place]
