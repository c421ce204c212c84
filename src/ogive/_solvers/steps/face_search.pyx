"""Minimises the true quadratic model by conjugate gradients, a face at a time.

A face is the set of coordinates that are not held at a kink: at a bound, or at zero under L1.
"""

from libc.math cimport INFINITY, fabs, log, sqrt

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport clip, copy
from ogive._solvers.gauge cimport hold_one_class

cdef enum:
    MAX_PRODUCTS = 1000  # in one solve; the next starts from a true gradient
    MAX_FACE_PRODUCTS = 25  # a face is a guess, so it is not worth an exact solve
    FORECAST_PRODUCTS = 16  # fewer show no rate
    MAX_FACES = 10  # in one step; by then a true gradient is worth more
    MAX_FRUITLESS = 3  # faces in a row; the choice of face then repeats itself
    MAX_HALVINGS = 10
    BISECTIONS = 60

cdef double FORECAST_SHARE = 0.2  # of the allowance, spent before a forecast is believed
cdef double REFINEMENT = 1e-7  # of the decrease found, as the error left after a matrix's help


cdef double forcing(Data data, double decrease, double objective, double needed) noexcept nogil:
    """The share of its error that an inner solve may leave: no less than the quadratic model's
    own error, nor than the share that is `needed` to end the fit."""
    cdef double model_error = 0.0 if data.quadratic else 0.1 * sqrt(decrease / objective)
    return clip(max(model_error, 0.3 * needed), 1e-12, 0.1)


cdef class FaceSearch(Workspace):
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty, self.solver = data, penalty, ConjugateGradients(data, penalty)
        self.allowance = INFINITY

    cdef bint be_patient(self) noexcept nogil:
        """Solve each face further from now on. False at the limit."""
        if self.patience * MAX_FACE_PRODUCTS > MAX_PRODUCTS:
            return False
        self.patience *= 4
        return True

    cdef double improve(
        self, Point* point, Hessian hessian, double needed, double* x, bint moved
    ) except? -1 nogil:
        """Move x, which is `point` unless it has `moved`. Returns how far the model fell.

        `needed` is as in `forcing` or, after a matrix's own step, the decrease of that step.
        """
        cdef index i, turn, n_fruitless = 0, size = self.data.size
        cdef double gain, total = 0.0
        # A matrix is only refined along weak directions, which a shortcut would step off.
        cdef bint admits = not hessian.is_matrix
        self.n_products, self.overran = 0, False
        self.reserve(&self.slope, 2 * size)
        self.trial = self.slope + size
        self.reserve_bytes(<void**> &self.face, size)
        for i in range(size if moved else 0):
            self.trial[i] = x[i] - point.coef[i]
        if moved:
            self.multiply(self.trial, self.slope)
        for i in range(size):
            self.slope[i] = point.gradient[i] + (self.slope[i] if moved else 0.0)
        for turn in range(MAX_FACES * self.patience + (size if hessian.is_matrix else 0)):
            self.choose_face(x, hessian, admits, turn > 0)
            self.solve(point, hessian, needed)
            if self.penalty.smooth:
                blas.add_scaled(x, 1.0, self.solver.solution, size)
                return self.solver.decrease
            gain = self.follow(x, not hessian.is_matrix)
            total += gain
            if admits and gain <= 0.25 * total and self.solver.decrease <= total:
                break
            n_fruitless = 0 if gain > 0.0 else n_fruitless + 1
            if n_fruitless == MAX_FRUITLESS:
                break
            if total > point.objective:  # the model is no guide this far out
                break
            admits = not hessian.is_matrix or not 0.0 < gain < 0.99 * self.solver.decrease
        return total

    cdef int choose_face(
        self, const double* x, Hessian hessian, bint admits, bint again
    ) except -1 nogil:
        """If it `admits` any, a coordinate may leave its kink, unless the last solve pushed it
        the wrong way."""
        cdef index i
        cdef double slope
        for i in range(self.data.size):
            slope = self.penalty.slope(i, x[i], self.slope[i])
            self.face[i] = self.penalty.smooth or not self.penalty.on_kink(i, x[i]) or (
                admits and slope != 0.0 and not (again and slope * self.solver.solution[i] > 0.0)
            )
            self.trial[i] = -slope
        hold_one_class(self.data, self.penalty, x, hessian.diagonal, self.face)
        self.solver.reset(0)
        copy(self.solver.residual, self.trial, self.data.size)
        return 0

    cdef int solve(self, Point* point, Hessian hessian, double needed) except -1 nogil:
        cdef index _
        self.solver.damping = self.damping * hessian.is_matrix
        self.solver.start(hessian, NULL if self.penalty.smooth else self.face)
        cdef double share, target, first = self.solver.error
        self.lowest = self.halfway = first
        cdef bint is_plain = self.penalty.smooth and not hessian.is_matrix
        for _ in range(MAX_PRODUCTS if is_plain else self.patience * MAX_FACE_PRODUCTS):
            self.n_products += 1
            if not self.solver.advance() or (
                hessian.is_matrix and self.solver.decrease > point.objective
            ):
                break
            self.solver.turn()
            share = forcing(self.data, self.solver.decrease, point.objective, needed)
            target = (
                REFINEMENT * (needed + self.solver.decrease) if hessian.is_matrix
                else first * share / self.patience**4
            )
            if self.solver.error <= target:
                break
            if is_plain and self.overruns(target):
                break
        return 0

    cdef bint overruns(self, double target) noexcept nogil:
        """Whether the rest would take more than `allowance` products, at the rate of the last
        half. Judged each time that their number has doubled."""
        cdef index count = self.n_products
        self.lowest = min(self.lowest, self.solver.error)
        if count & (count - 1) == 0:
            self.overran = count >= max(FORECAST_PRODUCTS, FORECAST_SHARE * self.allowance) and (
                0.5 * count * log(self.lowest / target)
                > self.allowance * log(self.halfway / self.lowest)
            )
            self.halfway = self.lowest
        return self.overran

    cdef double follow(self, double* x, bint may_project) except? -1 nogil:
        """Move x along the solution: straight to the lowest point, through any kinks of L1, or
        further if stopping each coordinate at its kink gains more. Returns the gain."""
        cdef index i, _, size = self.data.size
        cdef const double* direction = self.solver.solution
        cdef double* line_product = self.solver.image
        cdef double* product = self.solver.product
        cdef double move, kink
        self.penalty.add_l2(direction, self.penalty.l2, line_product)
        cdef double best = self.best_length(x, line_product)
        for i in range(size):
            move, kink = best * direction[i], self.penalty.next_kink(i, x[i], direction[i])
            self.trial[i] = self.penalty.feasible(i, x[i] + move)
            if fabs(x[i] + move - kink) <= 1e-9 * fabs(move):
                self.trial[i] = kink
            line_product[i] *= best
        cdef double fall, line_fall = -self.change(x, line_product)
        cdef double length = min(1.0, 64.0 * best) if best > 0.0 else 1.0
        cdef double* line_end = self.solver.residual
        copy(line_end, self.trial, size)
        may_project &= line_fall < 0.9 * self.solver.decrease
        for _ in range(MAX_HALVINGS if may_project else 0):
            for i in range(size):
                move = length * direction[i]
                if self.penalty.on_kink(i, x[i]):
                    move *= move * self.penalty.slope(i, x[i], self.slope[i]) < 0.0
                kink = self.penalty.next_kink(i, x[i], move)
                self.trial[i] = clip(x[i] + move, min(x[i], kink), max(x[i], kink))
                self.solver.search[i] = self.trial[i] - x[i]
            self.multiply(self.solver.search, product)
            fall = -self.change(x, product)
            if fall > max(line_fall, 0.0):
                line_end, line_product, line_fall = self.trial, product, fall
                break
            length *= 0.5
            if length < 2.0 * best:
                break
        if not line_fall > 0.0:
            return 0.0
        copy(x, line_end, size)
        blas.add_scaled(self.slope, 1.0, line_product, size)
        return line_fall

    cdef double best_length(self, const double* x, const double* product) noexcept nogil:
        """Where the model is lowest along the solution, up to its end or the first bound."""
        cdef index i, _, size = self.data.size
        cdef const double* direction = self.solver.solution
        cdef double slope, middle, move, low = 0.0, high = 1.0
        cdef double smooth = blas.dot(self.slope, direction, size)
        cdef double curvature = blas.dot(direction, product, size)
        for i in range(size if self.penalty.lower != NULL else 0):
            move = direction[i]
            if move != 0.0:
                middle = self.penalty.upper[i] if move > 0.0 else self.penalty.lower[i]
                high = min(high, (middle - x[i]) / move)
        middle = high
        for _ in range(BISECTIONS):
            slope = smooth + middle * curvature
            for i in range(size if self.penalty.l1 > 0.0 else 0):
                move = direction[i]
                slope += self.penalty.l1_at(i) * (move if x[i] + middle * move > 0.0 else -move)
            if slope <= 1e-3 * curvature * (middle == 1.0):
                low = middle
            else:
                high = middle
            if high - low <= 1e-10 * high:
                break
            middle = 0.5 * (low + high) if low else 0.25 * high
        return low

    cdef double change(self, const double* x, const double* product) noexcept nogil:
        """Of the model, from x to `trial`, given the Hessian's product with that move."""
        cdef index i
        cdef double total = self.penalty.l1_change(x, self.trial)
        for i in range(self.data.size):
            total += (self.trial[i] - x[i]) * (self.slope[i] + 0.5 * product[i])
        return total if total < INFINITY else INFINITY

    cdef int multiply(self, const double* vector, double* out) except -1 nogil:
        self.data.hessian_product(vector, out)
        self.penalty.add_l2(vector, self.penalty.l2, out)
        self.n_products += 1
        return 0
