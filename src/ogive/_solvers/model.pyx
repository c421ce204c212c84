"""A problem's coefficients and penalty, and their conversion to and from the user's units."""

from libc.math cimport INFINITY

from ogive._data.base cimport ULPS
from ogive._runtime.status cimport CONVERGED
from ogive._runtime.vectors cimport clear

import numpy as np

from ogive._runtime import blas


cdef inline const double* first_or_null(const double[::1] values) noexcept nogil:
    if values is None:
        return NULL
    return &values[0]


cdef class Model(Workspace):
    """The base of the solvers. `factors` and the bounds have one entry a feature, or are None."""

    def __init__(self, Data data, factors=None, lower=None, upper=None, bint standardize=False):
        self.data, self.penalty, self.standardize = data, Penalty(data.team), standardize
        self.factors, self.lower, self.upper = factors, lower, upper
        for array in (factors, lower, upper):
            if array is not None and len(array) != data.n_features:
                raise ValueError("Penalty factors and bounds need one entry for each feature.")
        if (lower is None) != (upper is None):
            raise ValueError("Give both bounds or neither.")
        self.reserve(&self.coef, data.n_coordinates)
        self.reserve(&self.gradient, data.n_coordinates)
        blas.load()

    cdef Status prepare(self) except RAISED nogil:
        """Get ready for what the data now holds, and start at the null model."""
        cdef index j, p = self.data.n_features
        cdef Status status = self.data.prepare()
        if status != CONVERGED:
            return status
        if self.standardize:
            self.reserve(&self.means, p)
            self.reserve(&self.variances, p)
            self.data.column_moments(self.means, self.variances)
            for j in range(p):
                self.variances[j] = self.variance_above_rounding(j) or 1.0
        self.define_penalty()
        self.start_at_null()
        return CONVERGED

    cdef double variance_above_rounding(self, index j) noexcept nogil:
        """0 for a column that is constant up to a few ulps of its entries."""
        cdef double rounding = ULPS * self.data.epsilon * (self.means[j] + self.data.shift[j])
        return 0.0 if self.variances[j] <= rounding * rounding else self.variances[j]

    cdef int define_penalty(self) except -1 nogil:
        return self.penalty.define(
            self.data.n_features, self.data.n_outputs, self.data.intercept,
            first_or_null(self.factors), self.variances if self.standardize else NULL,
            first_or_null(self.lower), first_or_null(self.upper),
        )

    cdef void start_at_null(self) noexcept nogil:
        cdef index i, width = self.data.n_outputs, n_features = self.data.n_features * width
        clear(self.coef, n_features)
        for i in range(width if self.data.intercept else 0):
            self.coef[n_features + i] = self.data.null_intercepts[i]
        for i in range(n_features if self.penalty.lower != NULL else 0):
            self.coef[i] = self.penalty.feasible(i, 0.0)

    cdef void write(self, const double* coef, const double* intercepts) noexcept nogil:
        """Start from (n_outputs, n_features) coefficients in raw units, moved into the bounds."""
        cdef index j, k, width = self.data.n_outputs, p = self.data.n_features
        cdef double intercept
        for k in range(width):
            intercept = intercepts[k] - self.data.baseline
            for j in range(p):
                self.coef[j * width + k] = self.penalty.feasible(j * width + k, coef[k * p + j])
                intercept += self.data.shift[j] * coef[k * p + j]
            if self.data.intercept:
                self.coef[p * width + k] = intercept

    cdef void read(self, double* coef, double* intercepts) noexcept nogil:
        """The inverse of `write`. Several outputs' intercepts add up to zero."""
        cdef index j, k, width = self.data.n_outputs, p = self.data.n_features
        cdef double mean = 0.0
        clear(intercepts, width)
        for j in range(p):
            for k in range(width):
                coef[k * p + j] = self.coef[j * width + k] + 0.0  # never −0
                if coef[k * p + j] != 0.0 and self.data.shift[j] != 0.0:
                    intercepts[k] -= self.data.shift[j] * coef[k * p + j]
        for k in range(width if self.data.intercept else 0):
            intercepts[k] = (intercepts[k] + self.data.baseline) + self.coef[p * width + k]
            mean += intercepts[k] / width
        for k in range(width if self.data.has_gauge else 0):
            intercepts[k] -= mean

    cdef int centre_on_medians(self, double* coef) except -1 nogil:
        """For a result. Under L1 alone, a feature's coefficients for an even number of classes
        can shift together at no cost. Of those optima, report the one whose median is zero."""
        cdef index j, k, width = self.data.n_outputs, p = self.data.n_features
        cdef index n_above, n_below
        cdef double value, lowest_above, highest_below, median
        for j in range(p if width % 2 == 0 and self.penalty.l2 == 0.0 else 0):
            if self.penalty.l1_at(j * width) == 0.0 or (
                self.penalty.lower_at(j * width) > -INFINITY
                or self.penalty.upper_at(j * width) < INFINITY
            ):
                continue
            n_above, n_below, lowest_above, highest_below = 0, 0, INFINITY, -INFINITY
            for k in range(width):
                value = coef[k * p + j]
                n_above, n_below = n_above + (value > 0.0), n_below + (value < 0.0)
                lowest_above = min(lowest_above, value) if value > 0.0 else lowest_above
                highest_below = max(highest_below, value) if value < 0.0 else highest_below
            median = 0.5 * lowest_above if 2 * n_above == width else 0.0
            median += 0.5 * highest_below if 2 * n_below == width else 0.0
            for k in range(width if median else 0):
                coef[k * p + j] -= median
        return 0

    def restart(self):
        """`prepare`, for Python. Returns the status."""
        cdef Status status
        with nogil:
            status = self.prepare()
        return <int> status

    def start_from(self, const double[:, ::1] coef, const double[::1] intercepts):
        self.check_shape(coef.shape[0], coef.shape[1], intercepts.shape[0])
        self.write(&coef[0, 0], &intercepts[0])

    def read_into(self, double[:, ::1] coef, double[::1] intercepts):
        self.check_shape(coef.shape[0], coef.shape[1], intercepts.shape[0])
        self.read(&coef[0, 0], &intercepts[0])

    cdef int check_shape(self, index n_outputs, index n_features, index n_intercepts) except -1:
        cdef index width = self.data.n_outputs
        if not n_outputs == n_intercepts == width or n_features != self.data.n_features:
            raise ValueError("The coefficients' shape does not match the data.")
        return 0

    def column_variances(self):
        """The weighted variance of each column."""
        cdef index j, p = self.data.n_features
        self.reserve(&self.means, p)
        self.reserve(&self.variances, p)
        with nogil:
            self.data.column_moments(self.means, self.variances)
        cdef double[::1] variances = np.empty(p)
        for j in range(p):
            variances[j] = self.variance_above_rounding(j)
            self.variances[j] = variances[j] or 1.0
        return variances.base
