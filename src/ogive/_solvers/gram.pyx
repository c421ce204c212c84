"""Steps from a Hessian that is held as a matrix.

Gradients are exact, so the matrix need not be. It is built from a sample of rows, in float32
where that is safe, then kept and corrected by BFGS until a new one would pay for itself.
"""

from libc.math cimport INFINITY, isfinite, isnan, log, sqrt

from ogive._data.base cimport WHOLE
from ogive._runtime cimport blas
from ogive._runtime.vectors cimport all_finite, clip, copy
from ogive._solvers.gram_plan cimport FIRST_ROWS, plan_gram, total_gram_work
from ogive._solvers.step cimport (
    WILD_DRIFT, centre_gradient, is_nearly_perfect, remove_gauge, starts_gauge, uncentre_step,
)

cdef enum:
    PATIENT_FINISHES = 4  # stale steps for a row to settle; then it gets fresh curvature each step

cdef double FIRST_CONTRACTION = 0.25  # of the decrease by a step, until one is measured
cdef double UNTESTED_DOUBT = 4.0  # widens the gap at a guess; each step from there halves it
cdef double LEAST_USE = 0.3  # of a matrix's cost, to be spent on passes before it is replaced
cdef double ROWS_GROWTH = 1.5  # at each rebuild, since later steps need more precision
cdef double REBUILD_MARGIN = 1.3  # BFGS speeds up as it goes, which the forecast ignores
cdef double CAUTIOUS_PROGRESS = 0.03  # a step that gains this share of the objective is a long one
cdef double IMBALANCED_LOSS = 0.45  # a null model below it has rare, badly misclassified rows
cdef double SINGLE_WEAKEST = 2e-5  # a smaller scaled eigenvalue drowns in float32 rounding
cdef double DOUBLE_WEAKEST = 1e-12  # the same for float64; then the spectrum takes over
cdef double UNREFINED_WEAKEST = 1e-4  # from here one solve gives twelve digits
cdef double SMOOTH_DAMPING = 1e-15  # of the diagonal: about its rounding
cdef double FACE_DAMPING = 1e-14  # a face can have more coordinates than the data has rows
cdef double DAMPED_SHORTFALL = 1e3  # how many damped steps a flat direction is assumed to need
cdef double EMPTY_COLUMN = 1e-200  # stands in for the curvature of an all-zero column
cdef double NOISY_DECREASE = 1e-17  # of the objective; so small a step teaches BFGS rounding
cdef double THINNED_DRIFT = 3.5  # a thinned row counted up to 32 times, which is e to this power
cdef double TRUSTED_DRIFT = 1.0  # of the scores, where nothing but the loss holds a coefficient


cdef class GramStep(Step):
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty, self.model = data, penalty, Quadratic(penalty, data.team)
        self.spectrum = Spectrum(data, penalty)

    cdef int begin(self) except -1 nogil:
        self.built = self.needs_exact = self.needs_double = self.spectrum.has_null = False
        self.exhausted, self.shared, self.n_finishes = False, False, 0
        self.rows_per_coordinate = FIRST_ROWS
        self.last_decrease, self.contraction = INFINITY, FIRST_CONTRACTION
        self.reserve(&self.means, 3 * self.data.size)
        self.step, self.change = self.means + self.data.size, self.means + 2 * self.data.size
        return 0

    cdef int begin_shared(self) except -1 nogil:
        """Least squares on one X has one Hessian, so keep an earlier target's. Every step comes
        out as it would from a new one."""
        cdef bint kept = self.shared and self.built and self.exact and not self.spectrum.has_null
        self.begin()
        self.built = kept and not self.rooted and self.l2 == self.penalty.l2
        self.built &= self.centred != self.penalty.smooth
        self.shared = self.needs_exact = self.needs_double = True
        if self.centred:
            self.model.cholesky.valid, self.model.cholesky.damping = False, FACE_DAMPING
        return 0

    cdef int serve(self, Data data, Penalty penalty) except -1:
        """Move to another target's data and penalty."""
        self.data, self.model.team = data, data.team
        self.penalty = self.model.penalty = penalty
        self.shared &= not self.spectrum.has_null
        self.spectrum = Spectrum(data, penalty)
        return 0

    cdef void resume(self, bint same_rows) noexcept nogil:
        cdef index i, size = self.data.size
        cdef double added
        cdef double* H = self.model.hessian
        cdef double* scales = self.model.scales
        self.last_decrease, self.n_finishes = INFINITY, 0
        if not (same_rows and self.data.quadratic):
            self.exact, self.age = False, self.age + 1
            self.drift += self.data.reach if same_rows else THINNED_DRIFT
        if self.penalty.l2 == self.l2 and self.centred != self.penalty.smooth:
            return
        self.spectrum.has_null = False
        self.built &= not self.rooted and self.centred != self.penalty.smooth
        # Taking most of the L2 term away again would leave mostly its rounding and corrections.
        self.built &= self.penalty.l2 > (1e-4 if self.exact else 0.05) * self.largest_l2
        for i in range(size if self.built else 0):
            added = (self.penalty.l2 - self.l2) * self.penalty.l2_weights[i]
            H[i * size + i] += added
            scales[i] += added
            self.built &= H[i * size + i] > 0.0
        self.l2, self.model.cholesky.valid = self.penalty.l2, False

    cdef double estimate(self, Point* point, double target) except -1 nogil:
        """P − P* is at most twice the decrease that an exact Hessian predicts. An inexact one
        is off by the factor by which the last step fell short."""
        if not self.built or not self.exact and (self.rooted or self.misses_a_column(point)):
            self.build(point)
        self.solve(point)
        if not self.exact and self.worth_rebuilding(point, target):
            self.build(point)
            self.solve(point)
        if self.exhausted or not self.decrease < INFINITY:
            return INFINITY
        if self.exact:
            return 2.0 * self.decrease + self.held_back(point)
        cdef double shortfall = max(self.doubt, 1.0) / (1.0 - sqrt(self.contraction))
        return 2.0 * shortfall * self.decrease + self.held_back(point)

    cdef bint misses_a_column(self, Point* point) noexcept nogil:
        """Whether a column that the matrix takes for empty has a gradient."""
        cdef index i
        for i in range(self.data.size):
            if self.model.scales[i] == EMPTY_COLUMN and point.gradient[i] != 0.0:
                return True
        return False

    cdef double held_back(self, Point* point) noexcept nogil:
        """What may lie along a direction so flat that the damping set the step's length."""
        if not self.centred:
            return 0.0
        return DAMPED_SHORTFALL * self.model.cholesky.damping * self.squared_length(point)

    cdef double squared_length(self, Point* point) noexcept nogil:
        """Of the model's step, with each column scaled to unit curvature."""
        cdef double total = 0.0
        cdef index i
        for i in range(self.data.size):
            total += self.model.scales[i] * (self.model.x[i] - point.coef[i]) ** 2
        return total

    cdef bint worth_rebuilding(self, Point* point, double target) noexcept nogil:
        """Compare the passes still needed at the present rate with those after a rebuild."""
        if self.cautious and self.decrease < 1e-3 * CAUTIOUS_PROGRESS * point.objective:
            self.last_decrease = min(self.last_decrease, self.decrease)
            return not self.exhausted
        if self.age == 0 or self.exhausted:
            return False
        if 0.0 < self.last_decrease < INFINITY:
            self.contraction = clip(self.decrease / self.last_decrease, 1e-4, 0.9)
        if 2.0 * self.decrease <= target * (1.0 - sqrt(self.contraction)):
            self.n_finishes += 1  # if the driver goes on, some row's score has not settled
            return self.n_finishes > PATIENT_FINISHES or self.drift > (
                TRUSTED_DRIFT if self.penalty.has_free else WILD_DRIFT
            )
        self.n_finishes = 0
        cdef GramPlan plan = self.next_plan()
        cdef double cost = REBUILD_MARGIN * total_gram_work(self.data, plan)
        cdef double iteration = self.data.pass_work + 2.0 * self.model.work + self.data.size**2
        cdef double sampling = self.data.size / plan.n_rows if plan.n_rows else 0.0
        cdef double progress = 0.0 if self.data.quadratic else self.decrease / point.objective
        # A new matrix errs by its sampling, and by the change of curvature over a long step.
        cdef double rebuilt = clip(max(sampling, 0.5 * sqrt(progress)), 1e-4, 0.2)
        cdef double distance = max(log(self.decrease / target), 1.0)
        cdef double saved = distance / -log(self.contraction) - distance / -log(rebuilt)
        self.spent += iteration
        return saved * iteration > cost and self.spent > LEAST_USE * cost

    cdef GramPlan next_plan(self) noexcept nogil:
        cdef GramPlan plan = plan_gram(self.data, self.rows_per_coordinate, WHOLE)
        if self.needs_exact:
            plan.n_rows = 0.0
        plan.single &= not self.needs_double
        return plan

    cdef int build(self, Point* point) except -1 nogil:
        cdef index i, size = self.data.size
        self.plan = self.next_plan()
        self.model.resize(size)
        self.cautious = not (self.data.quadratic or self.needs_exact) and (
            self.last_decrease > CAUTIOUS_PROGRESS * point.objective
            if self.last_decrease < INFINITY
            else 0.999 * self.data.null_loss < point.loss < IMBALANCED_LOSS
        )
        self.cautious = self.data.set_caution(self.cautious)
        self.data.gram(self.plan, self.model.hessian)
        self.data.set_caution(False)
        if self.plan.n_rows or self.plan.single:
            self.restore_missed_columns(point)
        self.centred = not self.penalty.smooth
        self.l2 = self.largest_l2 = self.penalty.l2
        self.built_loss, self.doubt = point.loss, 1.0
        for i in range(size):
            self.model.scales[i] = self.model.hessian[i * size + i] + self.penalty.l2_at(i)
        if self.centred and self.data.intercept:
            self.centre()
        for i in range(size):
            self.model.hessian[i * size + i] = (
                max(self.model.hessian[i * size + i], 0.0) + self.penalty.l2_at(i)
            )
            if self.model.scales[i] == 0.0:
                self.model.hessian[i * size + i] = self.model.scales[i] = EMPTY_COLUMN
        self.fix_gauge()
        if self.spectrum.has_null:
            self.spectrum.stiffen(self.model.hessian, self.model.scales)
        self.model.cholesky.damping = FACE_DAMPING if self.centred else SMOOTH_DAMPING
        self.exact = not (self.plan.n_rows or self.plan.single or self.cautious)
        self.built, self.rooted, self.age, self.drift, self.spent = True, False, 0, 0.0, 0.0
        self.contraction = size / self.plan.n_rows if self.plan.n_rows else 0.01
        self.rows_per_coordinate *= ROWS_GROWTH
        return 0

    cdef int restore_missed_columns(self, Point* point) except -1 nogil:
        """A column with a gradient but no curvature in the sample gets its exact diagonal."""
        cdef index i, size = self.data.size
        cdef double* H = self.model.hessian
        cdef bint missed = False
        for i in range(size):
            if H[i * size + i] == 0.0:
                missed |= point.gradient[i] != self.penalty.l2_at(i) * point.coef[i]
        if missed:
            self.data.diagonal(self.step, self.change)
            for i in range(size):
                H[i * size + i] = H[i * size + i] or self.change[i]
        return 0

    cdef void centre(self) noexcept nogil:
        """Coordinate descent crawls unless the features are centred under this curvature."""
        cdef index i, intercept, size = self.data.size, n_features = self.data.n_selected_features
        cdef double* H = self.model.hessian
        for i in range(n_features):
            intercept = (n_features + self.data.group(i)) * size
            self.means[i] = H[intercept + i] / max(H[intercept + intercept // size], EMPTY_COLUMN)
            blas.add_scaled(H + i * size, -self.means[i], H + intercept, size)
        for i in range(size):
            centre_gradient(self.data, self.means, H + i * size, 1.0)

    cdef void fix_gauge(self) noexcept nogil:
        """Give curvature to the directions that change no probability."""
        cdef index place, a, b, size = self.data.size, width = self.data.n_outputs
        cdef double curvature
        cdef double* H = self.model.hessian
        for place in range(size if width > 1 else 0):
            if starts_gauge(self.data, self.penalty, place):
                curvature = INFINITY
                for a in range(place, place + width):
                    curvature = min(curvature, self.model.scales[a])
                for a in range(place, place + width):
                    for b in range(place, place + width):
                        H[a * size + b] += curvature / width

    cdef int solve(self, Point* point) except -1 nogil:
        """Minimise the model, moving to a more exact matrix for as long as that fails."""
        while not self.solve_once(point):
            if self.plan.single or self.age > 0 and not self.exact:
                self.needs_double |= self.age == 0
                self.build(point)
            elif not all_finite(self.model.scales, self.data.size):
                self.decrease = INFINITY
                self.exhausted = True
                break
            elif self.centred:
                self.model.cholesky.damping *= 100.0
                self.exhausted = self.model.cholesky.damping > 1.0
                if self.exhausted:
                    break
            elif self.data.stride > 1:
                self.exhausted = True
                break
            elif not self.exact:
                self.needs_exact = True
                self.build(point)
            else:
                self.spectrum.resolve(self.model.hessian, self.model.scales, EMPTY_COLUMN)
                self.rooted = self.needs_exact = self.needs_double = True
        return 0

    cdef int solve_once(self, Point* point) except -1 nogil:
        if self.rooted:
            self.decrease = self.spectrum.minimise(point, self.model.x)
            return True
        copy(self.change, point.gradient, self.data.size)
        if self.centred:
            centre_gradient(self.data, self.means, self.change, 1.0)
        if not (
            all_finite(self.model.scales, self.data.size)
            and self.model.minimise(point.coef, self.change) and isfinite(self.model.decrease)
        ):
            return False
        self.decrease = max(self.model.decrease, 0.0)
        if self.plan.single:
            return self.model.cholesky.weakest > SINGLE_WEAKEST
        return self.centred or self.model.cholesky.weakest > DOUBLE_WEAKEST

    cdef int propose(self, Point* point, double target, double* candidate) except -1 nogil:
        cdef index i
        copy(candidate, self.model.x, self.data.size)
        if self.centred and self.data.intercept:
            for i in range(self.data.size):
                self.step[i] = candidate[i] - point.coef[i]
            uncentre_step(self.data, self.means, self.step, 1.0)
            for i in range(self.data.n_selected_features, self.data.size):
                candidate[i] = point.coef[i] + self.step[i]
        remove_gauge(self.data, self.penalty, candidate)
        return 0

    cdef bint predict(self, Point* point, Point* candidate) noexcept nogil:
        if not (self.exact and self.data.quadratic) or self.rooted:
            return False
        if (  # its rounding would show
            self.squared_length(point) > 1e4 * point.objective
            or is_nearly_perfect(self.data, point.objective - self.decrease)
            or self.shared and self.model.cholesky.weakest < UNREFINED_WEAKEST
        ):
            return False
        copy(candidate.gradient, self.model.slope, self.data.size)
        if self.centred:
            centre_gradient(self.data, self.means, candidate.gradient, -1.0)
        candidate.objective = point.objective - self.decrease
        return True

    cdef bint foresee(
        self, Point* point, double* move, double* change, double* candidate
    ) except -1 nogil:
        cdef index i
        cdef Point adjusted = Point(point.coef, change, point.loss, point.objective)
        if not self.built or self.misses_a_column(point):
            self.build(point)
        if self.rooted:
            return False
        # No step will have tested the matrix at the guess, and curvature fades with the loss.
        self.doubt = UNTESTED_DOUBT * max(self.built_loss / point.loss, 1.0) ** 2
        if self.centred:
            uncentre_step(self.data, self.means, move, -1.0)
        self.model.multiply(move, self.step)
        if self.centred:
            centre_gradient(self.data, self.means, self.step, -1.0)
        for i in range(self.data.size):
            change[i] = point.gradient[i] + (0.0 if isnan(change[i]) else change[i] - self.step[i])
        if not self.solve_once(&adjusted):
            return False
        self.propose(point, 0.0, candidate)
        return True

    cdef int learn(self, Point* old, Point* new, double reach) except -1 nogil:
        cdef index i
        self.last_decrease, self.doubt = self.decrease, 0.5 * self.doubt
        if self.exact and self.data.quadratic:
            return 0
        self.exact, self.age, self.drift = False, self.age + 1, self.drift + reach
        for i in range(self.data.size):
            self.step[i] = new.coef[i] - old.coef[i]
            self.change[i] = new.gradient[i] - old.gradient[i]
        if self.centred:
            uncentre_step(self.data, self.means, self.step, -1.0)
            centre_gradient(self.data, self.means, self.change, 1.0)
        if not self.rooted and self.decrease > NOISY_DECREASE * new.objective:
            self.model.update(self.step, self.change)
        return 0

    cdef bint distrust(self) noexcept nogil:
        if self.exact:
            return False
        if self.age == 0:
            self.needs_exact = self.needs_double = True
        self.built = False
        return True

    cdef int finish(self, double* coef) except -1 nogil:
        return self.spectrum.shorten(coef) if self.spectrum.has_null else 0
