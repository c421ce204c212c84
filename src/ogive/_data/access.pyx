"""A data object's methods for Python, on arrays: for a chunk's worker and for the tests."""

from ogive._data.base cimport WHOLE, Data, GramPlan, exact_plan
from ogive._data.memory cimport InMemory
from ogive._kernels.loss cimport OUTPUT_TOTALS
from ogive._runtime.status cimport Status
from ogive._runtime.vectors cimport copy
from ogive._runtime.workspace cimport index

import numpy as np

from ogive._runtime import blas


cdef class Access:
    """Call `prepare`, then `select`, then `evaluate`, and then whatever needs curvature."""

    cdef Data data
    cdef const index[::1] coordinates

    def __init__(self, Data data):
        self.data = data
        blas.load()

    def prepare(self):
        cdef Status status
        with nogil:
            status = self.data.prepare()
        return <int> status

    @property
    def extremes(self):
        """The data's `move`, `drift` and `fall`."""
        return self.data.move, self.data.drift, self.data.fall

    def set_curvature(self, kind):
        """`kind` is a dict of the fields of `Curvature` in loss.pxd."""
        self.data.curvature = kind

    def shift(self):
        return np.array(<double[:self.data.n_features]> <double*> self.data.shift)

    def select(self, coordinates=None):
        if coordinates is None:
            self.data.select(NULL, self.data.n_coordinates)
            return
        chosen = np.array(coordinates, np.intp)
        intercepts = np.arange(self.data.n_features * self.data.n_outputs, self.data.n_coordinates)
        if not (
            len(chosen) and (np.diff(chosen, prepend=-1, append=self.data.n_coordinates) > 0).all()
            and np.isin(intercepts, chosen).all()
        ):
            raise ValueError("Coordinates must increase within range, and include the intercepts.")
        self.coordinates = chosen
        self.data.select(&self.coordinates[0], self.coordinates.shape[0])

    cdef const double* checked(self, const double[::1] vector) except NULL:
        if vector.shape[0] != self.data.size or self.data.size == 0:
            raise ValueError("The vector does not match the selection.")
        return &vector[0]

    def evaluate(self, const double[::1] coef):
        """The loss and the selection's gradient."""
        cdef const double* given = self.checked(coef)
        cdef double[::1] gradient = np.empty(self.data.size)
        cdef double loss
        with nogil:
            self.data.evaluate(given, &loss, &gradient[0])
        return loss, gradient.base

    def full_gradient(self, const double[::1] coef, const double[::1] direction=None):
        cdef const double* given = self.checked(coef)
        cdef const double* change = NULL
        if direction is not None:
            change = self.checked(direction)
        cdef double[::1] gradient = np.empty(self.data.n_coordinates)
        with nogil:
            self.data.full_gradient(given, change, &gradient[0])
        return gradient.base

    def column_moments(self):
        """Means and variances, as two rows."""
        cdef double[:, ::1] moments = np.empty((2, self.data.n_features))
        with nogil:
            self.data.column_moments(&moments[0, 0], &moments[1, 0])
        return moments.base

    def diagonal(self):
        """Sums and squares, as two rows."""
        cdef double[:, ::1] powers = np.empty((2, self.data.size))
        with nogil:
            self.data.diagonal(&powers[0, 0], &powers[1, 0])
        return powers.base

    def hessian_product(self, const double[::1] vector):
        cdef const double* given = self.checked(vector)
        cdef double[::1] product = np.empty(self.data.size)
        with nogil:
            self.data.hessian_product(given, &product[0])
        return product.base

    def passes_per_gram(self):
        """What the selection's exact Gram matrix would cost."""
        return self.data.gram_work(exact_plan(WHOLE)) / self.data.pass_work

    def margins(self, const double[::1] direction):
        cdef const double* given = self.checked(direction)
        cdef double rise, fall
        cdef bint falls_clearly
        with nogil:
            falls_clearly = self.data.margins(given, &rise, &fall)
        return rise, fall, falls_clearly

    def leaking_share(self, const double[::1] direction):
        cdef double share
        if direction.shape[0] != self.data.n_features + 1:
            raise ValueError("The direction needs an entry for each feature, and one more.")
        with nogil:
            share = self.data.leaking_share(&direction[0])
        return share

    def gram(self, double n_rows=0.0, bint single=False, index part=WHOLE):
        """`part` is −1 for the whole matrix, −2 for the pooled block, or an output's number."""
        cdef GramPlan plan = GramPlan(n_rows, single, part, NULL, 0)
        cdef index size = self.data.gram_size(plan)
        cdef double[:, ::1] matrix = np.empty((size, size))
        with nogil:
            self.data.gram(plan, &matrix[0, 0])
        return matrix.base


cdef class ChunkAccess(Access):
    """One chunk of larger data. Its results are sums over its rows, not means."""

    cdef InMemory chunk

    def __init__(self, InMemory chunk):
        super().__init__(chunk)
        self.chunk = chunk

    def suggest_origin(self):
        """A (shift, baseline) that suits this chunk, which must have weight."""
        self.chunk.matrix.centre(self.chunk.loss)
        return self.shift(), self.chunk.loss.target(self.chunk.loss.sample_row(0.5))

    def adopt_origin(self, const double[::1] shift, double baseline):
        """In place of `prepare`: use the shift and the baseline that all chunks share."""
        if shift.shape[0] != self.chunk.n_features:
            raise ValueError("The shift needs one entry for each feature.")
        copy(self.chunk.matrix.shift, &shift[0], shift.shape[0])
        self.chunk.matrix.shifted = np.any(shift)
        self.chunk.baseline = self.chunk.loss.baseline = baseline
        self.chunk.total_weight = 1.0
        self.chunk.loss.prepare()

    def totals(self):
        """What the null model needs. Entry 0 is the weight, and entry 1 counts invalid rows."""
        cdef double[::1] totals = np.empty(OUTPUT_TOTALS + self.chunk.n_outputs)
        with nogil:
            self.chunk.passes.totals(&totals[0])
        return totals.base

    def column_powers(self):
        """Σ weight·x and Σ weight·x² for the columns of X − shift, as two rows."""
        cdef index p = self.chunk.n_features
        cdef double[:, ::1] powers = np.empty((2, p))
        with nogil:
            self.chunk.passes.moments()
            self.chunk.passes.sweep.collect(&powers[0, 0], 0, p, 1.0)
            self.chunk.passes.sweep.collect(&powers[1, 0], p + 1, p, 1.0)
        return powers.base
