"""Takes dependent columns out of a fit, where nothing penalises them.

One column for each direction that X does not have is pinned at zero, so that Newton's method and
the proof see a problem with one solution. That is then moved to the smallest norm.

Columns that only seem dependent, since a huge code swamps the rest of each, are never pinned.
"""

from libc.float cimport DBL_EPSILON

from ogive._data.base cimport POOLED, ULPS, WHOLE, GramPlan, exact_plan, step_curvature
from ogive._kernels.loss cimport Curvature
from ogive._runtime.factorise cimport factorise
from ogive._solvers.linalg.gram_plan cimport MAX_GRAM_SIZE

import numpy as np

from ogive._solvers.linalg import null_space

cdef enum:
    SWAMPED_COLUMNS = 16  # the heaviest; any two that share a code will show it

cdef double CLEAR_EIGENVALUE = 1e-11  # scaled; a Gram matrix shows a larger one beyond doubt
cdef double SATURATED = 1e-14  # a probability; only a smaller one can balance such an outlier
cdef double HUGE_SQUARE = null_space.HUGE_SQUARE
cdef double SWAMPED_SHARE = 1e-13  # of its terms; a smaller direction's slope is lost in rounding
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
        cdef double unit = self.rounding_unit()
        if stride > 1 and not self.data.thin(stride):
            return False
        self.reserve(&self.gram, size * size)
        self.reserve(&self.sizes, size)
        self.data.gram(exact_plan(POOLED), self.gram)
        if stride > 1:
            self.data.thin(1)
        for j in range(size):
            self.sizes[j] = self.raw_square(self.gram, size, j, j * width)
        for j in range(size):
            self.gram[j * size + j] *= 1.0 - CLEAR_EIGENVALUE
            self.gram[j * size + j] -= stride * unit * self.sizes[j]
        return factorise(self.data.team, self.gram, size, size)

    cdef double rounding_unit(self) noexcept nogil:
        return (ULPS * (self.data.epsilon + 2.0 * DBL_EPSILON)) ** 2

    cdef double raw_square(
        self, const double* gram, index size, index j, index place
    ) noexcept nogil:
        """Entry j of the diagonal, for that place of the selection, had X not been shifted."""
        cdef const double* ones = gram + (size - 1) * size
        cdef double shift = 0.0
        if place < self.data.n_selected_features:
            shift = self.data.shift[self.data.coordinate(place) // self.data.n_outputs]
        if shift == 0.0:
            return gram[j * size + j]
        return max(gram[j * size + j] + shift * (2.0 * ones[j] + shift * ones[size - 1]), 0.0)

    cdef int resolve(self, double* coef) except -1 with gil:
        cdef index j, k, width = self.data.n_outputs, size = self.data.size // width
        with nogil:
            self.data.gram(exact_plan(POOLED), self.gram)
        gram = np.asarray(<double[:size, :size]> self.gram)
        if not np.isfinite(gram).all():
            return 0  # the first pass reports it
        self.null_space, seen = self.analyse(
            gram, np.asarray(<double[:size]> self.sizes), np.arange(size) * width,
            self.rounding_unit(), 1.0 if width == 1 else width / (width - 1.0),
        )
        self.null_space = self.null_space.without(seen)
        self.count = len(self.null_space.pinned)
        self.null_space.clear_pinned(
            np.asarray(<double[:self.penalty.size]> coef).reshape(-1, width)
        )
        for j in self.null_space.pinned:
            for k in range(width):
                self.penalty.pin(j * width + k)
        return 0

    cdef tuple analyse(self, gram, sizes, places, double unit, double scale):
        """The directions among those places whose mean square is at most `unit` of their terms',
        and which of them some rows see all the same. `gram` is `scale` times the Hessian."""
        cdef index p = self.data.n_features
        features = np.array([self.data.coordinate(place) for place in places])
        features //= self.data.n_outputs
        found = null_space.find_null_space(
            gram, unit * sizes * (features < p), features, p,
            lambda vector: scale * multiply(self.data, places, vector),
        )
        if self.data.holds_gram:
            return found, np.zeros(len(found.pinned), bool)
        return found, found.seen_by_rows(
            np.asarray(<double[:p]> <double*> self.data.shift), sizes,
            lambda direction: leaking_share(self.data, direction),
        )

    cdef int is_swamped(self, const double* diagonal) except -1 nogil:
        """Whether huge values in the same rows hide how columns differ in the others. Each slope
        is then within its own rounding though their differences are not, so a proof is void."""
        cdef index place, count = 0
        for place in range(0 if self.data.holds_gram else self.data.n_selected_features):
            count += diagonal[place] > HUGE_SQUARE
        return count > 1 and self.hides_a_direction(diagonal)

    cdef int hides_a_direction(self, const double* diagonal) except -1 with gil:
        """Among the heaviest columns of one output, on the rows that are not saturated."""
        cdef index j, count = self.data.n_selected_features
        squares = np.asarray(<double[:count]> <double*> diagonal)
        order = np.argsort(-squares, kind="stable")[:np.count_nonzero(squares > HUGE_SQUARE)]
        cdef index group = self.data.group(order[0])
        chosen = sorted([j for j in order if self.data.group(j) == group][:SWAMPED_COLUMNS])
        cdef index[::1] places = np.array([*chosen, *range(count, self.data.size)], np.intp)
        cdef double[:, ::1] gram = np.empty((len(places), len(places)))
        self.data.curvature = Curvature(0.0, SATURATED, True, 0.0)
        with nogil:
            self.data.gram(GramPlan(0.0, False, WHOLE, &places[0], places.shape[0]), &gram[0, 0])
        own = [j for j in range(len(places)) if self.data.group(places[j]) == group]
        gram, places = gram.base[np.ix_(own, own)].copy(), places.base[own]
        cdef index size = len(own)
        sizes = np.array([self.raw_square(&gram[0, 0], size, j, places[j]) for j in range(size)])
        cdef bint hides = np.isfinite(sizes).all() and (
            self.analyse(gram.base, sizes, places.base, SWAMPED_SHARE**2, 1.0)[1].any()
        )
        self.data.curvature = step_curvature()
        return hides

    cdef int shorten(self, double* coef, double* intercepts) except -1 with gil:
        """Move a result, in the user's units, to the smallest norm."""
        cdef index width = self.data.n_outputs, p = self.data.n_features
        self.null_space.shorten(
            np.asarray(<double[:width, :p]> coef), np.asarray(<double[:width]> intercepts),
            np.asarray(<double[:p]> <double*> self.data.shift), self.data.null_loss**0.5,
        )
        return 0


cdef double leaking_share(Data data, const double[::1] direction) except -1:
    with nogil:
        return data.leaking_share(&direction[0])


cdef object multiply(Data data, places, vector):
    """The Hessian's product with a vector on those places of the selection, made through X."""
    cdef double[::1] spread = np.zeros(data.size), product = np.empty(data.size)
    spread.base[places] = vector
    with nogil:
        data.hessian_product(&spread[0], &product[0])
    return product.base[places]
