"""Textbook batch gradient descent, proximal where there is L1 or a bound."""

from libc.math cimport INFINITY, fabs, sqrt

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport uniform
from ogive._runtime.workspace cimport index
from ogive._solvers.model cimport Model


cdef class Descent(Model):
    """Steps on the columns as given or, under `standardize`, on the standardised columns."""

    cdef double loss

    def begin(self, double l1, double l2):
        """Call after `restart`."""
        self.penalty.l1, self.penalty.l2 = l1, l2
        with nogil:
            self.data.select(NULL, self.data.n_coordinates)

    def evaluate(self):
        """The objective at the present coefficients."""
        with nogil:
            self.data.evaluate(self.coef, &self.loss, self.gradient)
        return self.loss + self.penalty.value(self.coef)

    def step(self, double rate):
        """w ← prox(w − rate·(gradient + l2·w)), from the point evaluated last."""
        cdef index i, j, k, p = self.data.n_features, width = self.data.n_outputs
        cdef double centre, scaled_rate, slope, intercept_slope, old, moved
        for k in range(width):
            intercept_slope = self.gradient[p * width + k] if self.data.intercept else 0.0
            moved = rate * intercept_slope
            for j in range(p):
                centre, scaled_rate = self.centre(j), rate / self.scale(j) ** 2
                i = j * width + k
                old, slope = self.coef[i], self.gradient[i] - centre * intercept_slope
                slope += self.penalty.l2_at(i) * old
                self.coef[i] = self.penalty.prox(i, old - scaled_rate * slope, scaled_rate)
                moved += centre * (self.coef[i] - old)
            if self.data.intercept:
                self.coef[p * width + k] -= moved

    def largest_eigenvalue(self, index n_iterations):
        """Of the Hessian for the descent's columns, by power iteration. One output only."""
        cdef index j, _, p = self.data.n_features, size = self.data.n_coordinates
        cdef double norm = 0.0, previous = 0.0
        cdef double* vector = self.coef
        cdef double* product = self.gradient
        self.begin(0.0, 0.0)
        for j in range(size):
            product[j] = 2.0 * uniform(0, j) - 0.5
        for _ in range(n_iterations):
            norm = sqrt(blas.dot(product, product, size))
            if not 0.0 < norm < INFINITY or fabs(norm - previous) < 1e-3 * norm:
                break
            previous = norm
            for j in range(size):
                vector[j] = product[j] / norm / (self.scale(j) if j < p else 1.0)
            for j in range(p if self.data.intercept else 0):
                vector[p] -= self.centre(j) * vector[j]
            with nogil:
                self.data.hessian_product(vector, product)
            for j in range(p):
                product[j] -= self.centre(j) * product[p] if self.data.intercept else 0.0
                product[j] /= self.scale(j)
        return norm

    cdef inline double centre(self, index j) noexcept:
        """The descent's column j is the data's, which is X − shift, less this."""
        return self.means[j] if self.standardize else -self.data.shift[j]

    cdef inline double scale(self, index j) noexcept:
        return sqrt(self.variances[j]) if self.standardize else 1.0
