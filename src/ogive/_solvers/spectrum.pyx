"""Newton steps for a smooth problem whose Hessian is singular, or too weak for Cholesky.

Forming the Gram matrix squares the condition number, so its small eigenvalues are noise. Its
eigenvectors still span the right space. Multiplying those by the Hessian through X itself tells
a weak direction from a dependent one as well as a QR of X would, and works on any storage.
"""

from ogive._runtime.workspace cimport index

import numpy as np

from ogive._runtime.threads import eigh

cdef double EPS = np.finfo(np.float64).eps
cdef double TRUSTED_EIGENVALUE = 1e-8  # scaled; smaller ones have lost half their digits
cdef double ROUNDING_MARGIN = 100.0  # a combination of columns this close to their rounding is zero


cdef object orthonormal(rows):
    """Rows with the same span. A column of zeros stays exactly that."""
    return np.linalg.qr(rows.T)[0].T * rows.any(axis=0)


cdef class Spectrum:
    """`root`·`root`ᵀ is the Hessian's pseudo-inverse. `null_rows` span its null space, and are
    orthonormal once the columns are divided by `null_scales`."""

    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty

    cdef object as_vector(self, const double* values):
        return np.asarray(<double[:self.data.size]> <double*> values)

    cdef object as_matrix(self, const double* values):
        return np.asarray(<double[:self.data.size, :self.data.size]> <double*> values)

    cdef object multiply(self, vector):
        cdef const double[::1] given = np.ascontiguousarray(vector)
        cdef double[::1] product = np.empty(self.data.size)
        with nogil:
            self.data.hessian_product(&given[0], &product[0])
            self.penalty.add_l2(&given[0], self.penalty.l2, &product[0])
        return product.base

    cdef object magnitudes(self, scales):
        """Each column's raw size over its spread: how far rounding in the data reaches."""
        cdef index i, count = self.data.n_selected_features, width = self.data.n_outputs
        ratios = np.ones(self.data.size)
        if self.data.intercept:
            shifts = [self.data.shift[self.data.coordinate(i) // width] for i in range(count)]
            ratios[:count] += np.abs(shifts) * scales[count:].max() / scales[:count]
        return ratios

    cdef int resolve(
        self, const double* gram, const double* diagonal, double empty
    ) except -1 with gil:
        """Columns whose `diagonal` is `empty` are all zero, and take no part."""
        matrix, used = self.as_matrix(gram), self.as_vector(diagonal) != empty
        scales = np.sqrt(np.diag(matrix))
        values, vectors = eigh((matrix / scales / scales[:, None])[np.ix_(used, used)])
        basis = np.zeros((len(values), len(scales)))
        basis[:, used] = (vectors / np.sqrt(np.maximum(values, EPS * values.max()))).T
        basis /= scales
        weak, strong = basis[values < TRUSTED_EIGENVALUE], basis[values >= TRUSTED_EIGENVALUE]
        self.root = strong.T
        if not len(weak):
            return 0
        bent = np.array([self.multiply(direction) for direction in weak])
        overlap = bent @ strong.T
        remainder = bent @ weak.T - overlap @ overlap.T
        values, vectors = eigh((remainder + remainder.T) / 2)
        weak = vectors.T @ (weak - overlap @ strong)
        rounding = EPS * np.linalg.norm(weak * scales * self.magnitudes(scales), axis=1)
        real = values > ROUNDING_MARGIN * np.maximum(
            ROUNDING_MARGIN * rounding**2, EPS * values.max()
        )
        self.root = np.vstack([strong, weak[real] / np.sqrt(values[real])[:, None]]).T
        if not real.all():
            known = [self.null_rows / self.null_scales] if self.has_null else []
            self.null_rows = orthonormal(np.vstack([*known, weak[~real]]) * scales)
            self.null_scales, self.has_null = scales, True
        return 0

    cdef double minimise(self, Point* point, double* out) except? -1 with gil:
        """Take the Newton step, and return its decrease."""
        whitened = self.as_vector(point.gradient) @ self.root
        self.as_vector(out)[:] = self.as_vector(point.coef) - self.root @ whitened
        return 0.5 * (whitened @ whitened)

    cdef int stiffen(self, double* gram, const double* diagonal) except -1 with gil:
        """Give the known null directions curvature, so that Cholesky serves from now on."""
        squares = self.as_vector(diagonal)
        directions = self.null_rows / self.null_scales * squares
        directions /= np.sqrt(directions**2 @ (1 / squares))[:, None]
        self.as_matrix(gram)[:] += directions.T @ directions
        return 0

    cdef int shorten(self, double* coef) except -1 with gil:
        """Move along the null space to the features' smallest norm."""
        cdef index count = self.data.n_selected_features
        values = self.as_vector(coef)
        rows = np.where(np.abs(self.null_rows) > 1e-12, self.null_rows, 0.0)  # the rest is rounding
        directions = (rows / self.null_scales).T
        directions /= np.maximum(np.linalg.norm(directions[:count], axis=0), 1e-300)
        values -= directions @ np.linalg.lstsq(directions[:count], values[:count], rcond=1e-8)[0]
        return 0
