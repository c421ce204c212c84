"""The interface of a stand-in for the Hessian."""

from ogive._runtime cimport blas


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

    # Centring takes `means` from the features, so that they no longer pull on their intercept.
    # A sign of −1 gives the inverse.

    cdef void centre_gradient(self, double* gradient, double sign) noexcept nogil:
        cdef index place, count = self.data.n_selected_features
        cdef const int* groups = self.data.groups
        if self.data.intercept and self.data.n_outputs == 1:
            blas.add_scaled(gradient, -sign * gradient[count], self.means, count)
        elif self.data.intercept:
            for place in range(count):
                gradient[place] -= sign * self.means[place] * gradient[count + groups[place]]

    cdef void uncentre_step(self, double* step, double sign) noexcept nogil:
        cdef index place, count = self.data.n_selected_features
        cdef const int* groups = self.data.groups
        if self.data.intercept and self.data.n_outputs == 1:
            step[count] -= sign * blas.dot(self.means, step, count)
        elif self.data.intercept:
            for place in range(count):
                step[count + groups[place]] -= sign * self.means[place] * step[place]
