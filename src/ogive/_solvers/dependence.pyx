"""Takes dependent columns out of a fit, where nothing penalises them.

One column for each direction that X does not have is pinned at zero, so that Newton's method and
the proof see a problem with one solution. That is then moved to the smallest norm.
"""

from libc.float cimport DBL_EPSILON

from ogive._data.base cimport POOLED, ULPS, exact_plan, step_curvature
from ogive._kernels.loss cimport Curvature
from ogive._runtime.factorise cimport factorise
from ogive._solvers.linalg.gram_plan cimport MAX_GRAM_SIZE

import numpy as np

from ogive._solvers.linalg.null_space import find_null_space

cdef double CLEAR_EIGENVALUE = 1e-11  # scaled; a Gram matrix shows a larger one beyond doubt
cdef double SATURATED = 1e-14  # a probability; only a smaller one can balance such an outlier
cdef double CLEAR_SLOPE = 1e-5  # of a column's size; far above the rounding of float32
cdef double SAMPLED_ROWS = 50.0  # for each column, in the first look


cdef class Dependence(Workspace):
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty

    cdef void forget(self) noexcept nogil:
        self.count = 0

    cdef int pin(self, double* coef) except -1 nogil:
        """Changes the data's selection, and moves `coef` to an equivalent point."""
        cdef index i, size = 0, width = self.data.n_outputs
        self.reserve_indices(&self.coordinates, self.penalty.size)
        for i in range(self.penalty.size):
            self.coordinates[size] = i
            size += self.penalty.is_free(i) and self.penalty.is_smooth_at(i)
        if not self.data.intercept * width < size <= MAX_GRAM_SIZE * width:
            return 0
        self.data.curvature.uniform = True
        self.data.select(self.coordinates if size < self.penalty.size else NULL, size)
        cdef index stride = <index> (self.data.n_rows / max(SAMPLED_ROWS * size / width, 2000.0))
        if not (stride > 1 and self.measure(min(stride, 64)) or self.measure(1)):
            self.resolve(coef)
        self.data.curvature = step_curvature()
        return 0

    cdef int measure(self, index stride) except -1 nogil:
        """Whether one row in `stride` shows that every direction is well above its rounding."""
        cdef index j, width = self.data.n_outputs, size = self.data.size // width
        cdef double shift, unit = (ULPS * (self.data.epsilon + 2.0 * DBL_EPSILON)) ** 2
        if stride > 1 and not self.data.thin(stride):
            return False
        self.reserve(&self.gram, size * size)
        self.reserve(&self.roundings, size)
        self.data.gram(exact_plan(POOLED), self.gram)
        if stride > 1:
            self.data.thin(1)
        cdef const double* ones = self.gram + (size - 1) * size
        for j in range(size):
            self.roundings[j] = 0.0
            if j * width < self.data.n_selected_features:
                shift = self.data.shift[self.data.coordinate(j * width) // width]
                self.roundings[j] = self.gram[j * size + j]
                if shift:
                    self.roundings[j] += shift * (2.0 * ones[j] + shift * ones[size - 1])
                self.roundings[j] *= unit
        for j in range(size):
            self.gram[j * size + j] *= 1.0 - CLEAR_EIGENVALUE
            self.gram[j * size + j] -= stride * self.roundings[j]
        return factorise(self.data.team, self.gram, size, size)

    cdef int resolve(self, double* coef) except -1 with gil:
        cdef index j, k, width = self.data.n_outputs, size = self.data.size // width
        with nogil:
            self.data.gram(exact_plan(POOLED), self.gram)
        gram = np.asarray(<double[:size, :size]> self.gram)
        if not np.isfinite(gram).all():
            return 0  # the first pass reports it
        features = np.asarray(<index[:self.data.size]> self.coordinates)[::width] // width
        self.null_space = find_null_space(
            gram, np.asarray(<double[:size]> self.roundings), features, self.data.n_features,
            lambda vector: multiply(self.data, vector),
        )
        if self.data.epsilon > DBL_EPSILON:
            self.null_space = self.null_space.absent_from_rows(
                gram.diagonal(), lambda direction: row_leaks(self.data, direction)
            )
        self.count = len(self.null_space.pinned)
        self.null_space.clear_pinned(
            np.asarray(<double[:self.penalty.size]> coef).reshape(-1, width)
        )
        for j in self.null_space.pinned:
            for k in range(width):
                self.penalty.pin(j * width + k)
        return 0

    cdef int is_refuted(self, const double* gradient) except -1 with gil:
        """Gross outliers in one row make their columns look alike. At a classifier's solution that
        row may be saturated, and the loss's `gradient` then shows what the other rows see."""
        cdef index i, width = self.data.n_outputs, p = self.data.n_features
        cdef double[::1] sums = np.empty(self.data.size), squares = np.empty(self.data.size)
        cdef double[::1] sizes = np.zeros(self.penalty.size)
        self.data.curvature = Curvature(0.0, SATURATED, True, 0.0)
        with nogil:
            self.data.diagonal(&sums[0], &squares[0])
        self.data.curvature = step_curvature()
        for i in range(self.data.size):
            sizes[self.data.coordinate(i)] = squares[i] ** 0.5
        for i in range(p * width):
            sizes[i] += abs(self.data.shift[i // width])
        return self.null_space.has_slope(
            np.asarray(<double[:self.penalty.size]> <double*> gradient).reshape(-1, width),
            CLEAR_SLOPE * sizes.base.reshape(-1, width),
        )

    cdef int shorten(self, double* coef, double* intercepts) except -1 with gil:
        """Move a result, in the user's units, to the smallest norm."""
        cdef index width = self.data.n_outputs, p = self.data.n_features
        self.null_space.shorten(
            np.asarray(<double[:width, :p]> coef), np.asarray(<double[:width]> intercepts),
            np.asarray(<double[:p]> <double*> self.data.shift), self.data.null_loss**0.5,
        )
        return 0


cdef tuple row_leaks(Data data, const double[::1] direction):
    cdef double[2] means
    with nogil:
        data.row_leaks(&direction[0], means)
    return means[0], means[1]


cdef object multiply(Data data, const double[::1] vector):
    """The pooled Gram matrix's product with a vector over the features, made through X."""
    cdef index width = data.n_outputs
    cdef double[::1] spread = np.zeros(data.size), product = np.empty(data.size)
    spread[::width] = vector
    with nogil:
        data.hessian_product(&spread[0], &product[0])
    return product.base[::width] * (1.0 if width == 1 else width / (width - 1.0))
