"""Newton steps by preconditioned conjugate gradients, which need only Hessian products."""

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport clear, clip, copy
from ogive._runtime.workspace cimport index
from ogive._solvers.matrix_free cimport MatrixFreeStep
from ogive._solvers.step cimport Point

cdef enum:
    MAX_PRODUCTS = 1000  # in one solve; the next starts from a true gradient
    MAX_FACE_PRODUCTS = 25  # the face is a guess, so it is not worth an exact solve
    MAX_FACES = 10  # in one step; by then a true gradient is worth more
    MAX_HALVINGS = 20


cdef class ConjugateGradientStep(MatrixFreeStep):
    """With L1 or bounds, it solves on the present face and stops coordinates at their kinks."""

    cdef double* residual
    cdef double* search
    cdef double* bent
    cdef double* direction
    cdef double* slope
    cdef double* trial
    cdef char* free

    cdef int begin(self) except -1 nogil:
        self.exhausted = False
        self.reserve(&self.residual, self.data.size)
        self.reserve(&self.search, self.data.size)
        return self.reserve(&self.bent, self.data.size)

    cdef int multiply(self, const double* vector, double* out) except -1 nogil:
        self.data.hessian_product(vector, out)
        self.penalty.add_l2(vector, self.penalty.l2, out)
        self.spend(1.0)
        return 0

    cdef int propose(self, Point* point, double target, double* candidate) except -1 nogil:
        cdef index i
        self.preconditioner.keep_current(point)
        copy(candidate, point.coef, self.data.size)
        if not self.penalty.smooth:
            return self.search_faces(point, target, candidate)
        for i in range(self.data.size):
            self.residual[i] = -point.gradient[i]
        return self.solve(point, target, NULL, candidate)

    cdef int solve(self, Point* point, double target, const char* free, double* x) except -1 nogil:
        """x += H⁻¹·residual on the free coordinates, as closely as this step deserves."""
        cdef index i, _, size = self.data.size
        cdef double* search = self.search
        cdef double* bent = self.bent
        cdef double length, curvature, previous, ratio, decrease = 0.0
        self.preconditioner.apply(self.residual, free, search)
        cdef double first = blas.dot(self.residual, search, size), error = first
        for _ in range(MAX_PRODUCTS if free == NULL else MAX_FACE_PRODUCTS):
            self.multiply(search, bent)
            curvature = blas.dot(search, bent, size)
            if not (curvature > 0.0 and error > 0.0):
                break
            length = error / curvature
            blas.add_scaled(x, length, search, size)
            blas.add_scaled(self.residual, -length, bent, size)
            decrease += 0.5 * length * error
            self.preconditioner.note_amplification(max(length, 2.0 * decrease / first))
            self.preconditioner.apply(self.residual, free, bent)
            previous, error = error, blas.dot(self.residual, bent, size)
            if self.exhausted or error <= first * self.preconditioner.forcing(
                decrease, point.objective, target / self.gap
            ):
                break
            ratio = error / previous
            for i in range(size):
                search[i] = bent[i] + ratio * search[i]
        return 0

    cdef int search_faces(self, Point* point, double target, double* x) except -1 nogil:
        cdef index i, _, size = self.data.size
        cdef double gain, total = 0.0
        self.reserve(&self.direction, size)
        self.reserve(&self.slope, size)
        self.reserve(&self.trial, size)
        self.reserve_bytes(<void**> &self.free, size)
        copy(self.slope, point.gradient, size)
        for _ in range(MAX_FACES):
            for i in range(size):
                self.residual[i] = -self.penalty.slope(i, x[i], self.slope[i])
                self.free[i] = self.residual[i] != 0.0 or not self.penalty.on_kink(i, x[i])
            clear(self.direction, size)
            self.solve(point, target, self.free, self.direction)
            gain = self.project(x)
            total += gain
            if gain <= 0.25 * total:
                break
        return 0

    cdef double project(self, double* x) except? -1 nogil:
        """Move x along `direction`, halving it until the model falls. Returns the fall."""
        cdef index i, _, size = self.data.size
        cdef double move, kink, change, length = 1.0
        for _ in range(MAX_HALVINGS):
            for i in range(size):
                move = length * self.direction[i]
                if self.penalty.on_kink(i, x[i]):
                    move *= move * self.penalty.slope(i, x[i], self.slope[i]) < 0.0
                kink = self.penalty.next_kink(i, x[i], move)
                self.trial[i] = clip(x[i] + move, min(x[i], kink), max(x[i], kink))
                self.search[i] = self.trial[i] - x[i]
            self.multiply(self.search, self.bent)
            change = blas.dot(self.search, self.slope, size) + self.penalty.l1_change(x, self.trial)
            change += 0.5 * blas.dot(self.search, self.bent, size)
            if change <= 0.0:
                copy(x, self.trial, size)
                blas.add_scaled(self.slope, 1.0, self.bent, size)
                return -change
            length *= 0.5
        return 0.0
