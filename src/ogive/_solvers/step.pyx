"""The interface of a way to take a step, and the changes of variables that the ways share."""

from ogive._runtime cimport blas


cdef class Step(Workspace):
    """Minimises a quadratic model of the smooth part, plus the L1 term, within the bounds.

    `exact` says that the last proposal used the true Hessian. A step asks to
    be replaced by becoming `exhausted`: when it fails, or would spend more than its `budget`.
    `drift` bounds how far any score has moved since its curvature was measured. A `certified`
    gap is a duality gap, and needs no such check.
    """

    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty

    cdef int begin(self) except -1 nogil:
        """Start afresh on the data's present selection."""
        return 0

    cdef void resume(self, bint same_rows) noexcept nogil:
        """Go on from another point, with other strengths or rows but the same selection."""

    cdef double estimate(self, Point* point, double target) except -1 nogil:
        """How far the objective is above the optimum. It must be reliable below `target`."""
        raise NotImplementedError

    cdef int propose(self, Point* point, double target, double* candidate) except -1 nogil:
        """The model's minimiser, for the point just estimated."""
        raise NotImplementedError

    cdef bint predict(self, Point* point, Point* candidate) noexcept nogil:
        """If the model is the objective itself, fill in the candidate's gradient and value."""
        return False

    cdef bint foresee(
        self, Point* point, double* move, double* change, double* candidate
    ) except -1 nogil:
        """`propose`, by a model in which the gradient changes by `change`, unless that is NaN,
        over `move`. It may overwrite both, or return false if it would cost a pass."""
        return False

    cdef int learn(self, Point* old, Point* new, double reach) except -1 nogil:
        return 0

    cdef bint distrust(self) noexcept nogil:
        """Use exact curvature next. False if the last step already did."""
        return False

    cdef int finish(self, double* coef) except -1 nogil:
        """Where the optimum is not unique, move to the one with the smallest norm."""
        return 0


# Centring takes `means` from the features, so that they no longer pull on their intercept.
# A sign of −1 gives the inverse.

cdef void centre_gradient(
    Data data, const double* means, double* gradient, double sign
) noexcept nogil:
    cdef index place, n_features = data.n_selected_features
    if data.intercept and data.n_outputs == 1:
        blas.add_scaled(gradient, -sign * gradient[n_features], means, n_features)
    elif data.intercept:
        for place in range(n_features):
            gradient[place] -= sign * means[place] * gradient[n_features + data.groups[place]]


cdef void uncentre_step(Data data, const double* means, double* step, double sign) noexcept nogil:
    cdef index place, n_features = data.n_selected_features
    if data.intercept and data.n_outputs == 1:
        step[n_features] -= sign * blas.dot(means, step, n_features)
    elif data.intercept:
        for place in range(n_features):
            step[n_features + data.groups[place]] -= sign * means[place] * step[place]


# Adding one number to all of a feature's outputs changes no probability. Under a smooth
# penalty the outputs of an optimum add up to zero, so the solvers keep them that way.

cdef bint starts_gauge(Data data, Penalty penalty, index place) noexcept nogil:
    """Whether all outputs of one feature stand from `place` on, with a smooth penalty."""
    cdef index last = place + data.n_outputs - 1
    return (
        place < last < data.size
        and data.groups[place] == 0
        and data.coordinate(last) - data.coordinate(place) == last - place
        and penalty.is_smooth_at(place)
    )


cdef void remove_gauge(Data data, Penalty penalty, double* vector) noexcept nogil:
    cdef index k, place = 0, width = data.n_outputs
    cdef double mean
    while width > 1 and place < data.size:
        if not starts_gauge(data, penalty, place):
            place += 1
            continue
        mean = 0.0
        for k in range(width):
            mean += vector[place + k]
        mean /= width
        for k in range(width):
            vector[place + k] -= mean
        place += width
