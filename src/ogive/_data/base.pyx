"""What a solver may ask of the data: sums over all rows, never a row.

Coordinate j·n_outputs + k is feature j's coefficient for output k. The intercepts, if any,
come last, and belong to the columns X − shift and the target y − baseline. Vectors hold the
selected coordinates only; all others are zero. Sums are divided by the total weight, and
curvature is that of the point evaluated last, of the kind that `curvature` says.
"""

from libc.math cimport INFINITY, isfinite

from ogive._kernels.loss cimport INVALID_ROWS, WEIGHT_TOTAL
from ogive._runtime.status cimport BAD_TARGET, CONVERGED, NO_WEIGHT, ONE_CLASS


cpdef double weight_scale(double typical) noexcept nogil:
    """What to multiply sample weights of this size by, to keep float32 products in range."""
    return 1.0 if 1e-6 < typical < 1e6 or not 0.0 < typical < INFINITY else 1 / max(typical, 1e-300)


cdef class Data(Workspace):
    cdef int set_shape(
        self, index n_rows, index n_features, index n_outputs, bint intercept
    ) except -1:
        self.n_rows, self.n_features, self.n_outputs = n_rows, n_features, n_outputs
        self.intercept, self.stride, self.curvature = intercept, 1, step_curvature()
        self.has_gauge = n_outputs > 1
        self.n_coordinates = (n_features + intercept) * n_outputs
        return self.reserve(&self.null_intercepts, n_outputs)

    cdef Status prepare(self) except RAISED nogil:
        """Check y and the weights, and find the shift and the null model."""
        return CONVERGED

    cdef Status take_totals(self, const double* totals) noexcept nogil:
        self.total_weight = totals[WEIGHT_TOTAL]
        if totals[INVALID_ROWS] > 0.0:
            return BAD_TARGET
        return CONVERGED if 0.0 < self.total_weight < INFINITY else NO_WEIGHT

    cdef Status find_null_model(self, Loss loss, const double* totals) noexcept nogil:
        self.null_loss = loss.null_model(totals, self.null_intercepts)
        if self.quadratic and not self.intercept:
            self.null_loss += 0.5 * self.null_intercepts[0] ** 2
        return CONVERGED if isfinite(self.null_loss) else ONE_CLASS

    cdef int select(self, const index* coordinates, index size) except -1 nogil:
        """Work on these increasing coordinates, intercepts included; NULL means all."""
        cdef index place
        self.coordinates, self.size = coordinates, size
        self.n_selected_features = size - self.intercept * self.n_outputs
        if self.n_outputs > 1:
            self.reserve_ints(&self.groups, size)
            for place in range(size):
                if coordinates != NULL or place < self.n_outputs:
                    self.groups[place] = self.coordinate(place) % self.n_outputs
                else:
                    self.groups[place] = self.groups[place - self.n_outputs]
        return 0

    cdef int thin(self, index stride) except -1 nogil:
        """Use one row in `stride` from now on. Returns whether any are left out."""
        return False

    cdef index sample(self, index stride) noexcept nogil:
        """From now on estimate Hessian products and diagonals from one row in `stride`, counting
        each `stride` times. Returns the stride that applies, which may be 1."""
        return 1

    cdef int set_rough(self, bint rough) except -1 nogil:
        """Allow or forbid passes in float32. Returns whether they are in use."""
        return False

    cdef int evaluate(self, const double* coef, double* loss, double* gradient) except -1 nogil:
        """The mean loss and its gradient. Since the last evaluation, no probability has changed
        by more than `move`, and no row's curvature by more than a factor exp(`drift`)."""
        raise NotImplementedError

    cdef int draw_line(self, const double* coef, const double* direction) except -1 nogil:
        """Store the scores of `coef`, which was evaluated last, and of `direction`, in float32."""
        raise NotImplementedError

    cdef int along(
        self, double length, double* loss, double* slope, double* gradient
    ) except -1 nogil:
        """The mean loss at that length of the line, and its slope there, without reading X.
        Given a `gradient` to fill, this is a rough `evaluate`, and ends the line."""
        raise NotImplementedError

    cdef int full_gradient(
        self, const double* coef, const double* direction, double* out
    ) except -1 nogil:
        """For all coordinates: the gradient at `coef`, which was evaluated last, plus the
        Hessian's product with `direction` unless that is NULL."""
        raise NotImplementedError

    cdef int column_moments(self, double* means, double* variances) except -1 nogil:
        """Of each column of X − shift, under the sample weights."""
        raise NotImplementedError

    cdef int diagonal(self, double* sums, double* squares) except -1 nogil:
        """The Hessian's intercept row and its diagonal, for which `squares` may be NULL:
        Σ curvature·x and Σ curvature·x²."""
        raise NotImplementedError

    cdef int hessian_product(self, const double* vector, double* out) except -1 nogil:
        """out = X'VX vector, for the rows' Hessians V. VX vector is a change of the fitted
        means, and `fall` becomes the largest share of a probability that it takes away."""
        raise NotImplementedError

    cdef int intercept_product(self, const double* vector, double* out) except -1 nogil:
        """`hessian_product` for a vector whose features are zero, and for the intercepts' entries
        of `out` alone. A storage may spare itself the reading of X."""
        return self.hessian_product(vector, out)

    cdef int margins(self, const double* direction, double* rise, double* fall) except -1 nogil:
        """The most by which `direction` raises, and lowers, a row's own class against another.
        Returns whether it lowers some row by more than the rounding of that row's own terms."""
        raise NotImplementedError

    cdef double leaking_share(self, const double* direction) except -1 nogil:
        """The weight of the rows whose score is more than the rounding of their own terms, for
        a direction over all columns of X, not shifted, and then an intercept."""
        raise NotImplementedError

    cdef int gram(self, GramPlan plan, double* out) except -1 nogil:
        """The Hessian, or the estimate of it that `plan` allows, as a full square matrix."""
        raise NotImplementedError

    cdef double gram_work(self, GramPlan plan) noexcept nogil:
        """What `gram` would cost, in the unit of `pass_work`."""
        return INFINITY

    cdef bint offers_columns(self) noexcept nogil:
        """Whether `columns` and `row_curvature` are there, for coordinate descent."""
        return False

    cdef bint has_cheap_gram(self) noexcept nogil:
        """Whether this is sparse data whose rows give a Gram matrix cheaply."""
        return False

    cdef tuple columns(self):
        """The selected features, as from a matrix's `copy_by_columns`."""
        raise NotImplementedError

    cdef const double* row_curvature(self) except NULL nogil:
        """Each row's weighted curvature, not divided by the total weight."""
        with gil:
            raise NotImplementedError
