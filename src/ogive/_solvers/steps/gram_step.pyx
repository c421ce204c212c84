"""Steps from a Gram matrix, which is kept until a new one would pay for itself."""

from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY, log, sqrt

from ogive._data.base cimport Data, GramPlan, step_curvature
from ogive._runtime.vectors cimport clip, copy
from ogive._solvers.linalg.gram cimport DOUBLE, EXACT
from ogive._solvers.linalg.gram_plan cimport total_gram_work
from ogive._solvers.penalty cimport Penalty

cdef double LEAST_USE = 0.3  # of a matrix's cost, to be spent on passes before it is replaced
cdef double REBUILD_MARGIN = 1.3  # BFGS speeds up as it goes, which the forecast ignores
cdef double SLOWEST = 0.9  # contraction that a forecast assumes, since one slow step proves little
cdef double LONG_STEP = 0.03  # the share of the objective that it gains
cdef double FAR_OFF = 1e-3  # the same, for a step that changes the curvature and the face
cdef double CRAWL = 0.5  # the least share of the last step's gain
cdef double IMBALANCED_LOSS = 0.45  # a null model below it has rare, badly misclassified rows
cdef double CAUTIOUS_FLOOR = 0.15  # of the curvature: no row then asks for a step of more than 7
cdef double NOISY_DECREASE = 1e-17  # of the objective; so small a step teaches BFGS rounding
cdef double FIRST_DAMPING = 1e-22  # of the diagonal; holds back a direction that X lacks
cdef double DAMPING_CUT = 1e-3
cdef double FLOAT32_DISTANCE = 300.0  # times the aim; from closer, one step may get there


cdef class GramStep(Step):
    """If even an exact matrix is too coarse, the step `refines` its solution through X."""

    def __init__(self, Data data, Penalty penalty, FaceSearch faces):
        self.data, self.penalty, self.faces = data, penalty, faces
        self.hessian = self.gram = Gram(data, penalty)

    cdef int begin(self) except -1 nogil:
        self.exhausted, self.refines, self.last_decrease = False, False, INFINITY
        self.faces.patience, self.faces.damping = 1, FIRST_DAMPING
        self.reserve(&self.minimiser, self.data.size)
        return self.gram.begin()

    cdef void resume(self) noexcept nogil:
        self.last_decrease = INFINITY
        if not (self.data.quadratic and self.gram.exact):
            self.gram.exact, self.age = False, self.age + 1
        self.gram.follow_penalty()

    cdef double estimate(self, Point* point, double aim) except -1 nogil:
        """The model's decrease, over the share of the way that the last steps went."""
        self.gram.model.rough_above = (
            INFINITY if self.data.quadratic else max(FAR_OFF * point.objective, aim)
        )
        if not self.gram.ready or not self.gram.exact and self.gram.misses_a_column(point):
            self.rebuild(point)
        self.solve(point)
        if not (self.gram.exact or self.exhausted) and self.worth_rebuilding(point, aim):
            self.rebuild(point)
            self.solve(point)
        if self.exhausted or point.rough and self.gram.is_weak():
            return INFINITY  # along a weak direction, a rough gradient's noise would set the step
        self.wants_float32 = not self.gram.is_weak() and (
            self.data.n_outputs > 1  # with one, there are too few passes to repay a copy of X
            or self.data.epsilon == FLT_EPSILON and self.decrease > FLOAT32_DISTANCE * aim
        )
        if self.refines or self.gram.is_weak() and self.is_crawling(point):
            self.data.set_rough(False)
            self.decrease += self.faces.improve(
                point, self.gram, self.decrease, self.minimiser, True
            )
        self.decrease /= 1.0 if self.gram.exact else 1.0 - sqrt(self.contraction)
        return self.decrease

    cdef bint is_crawling(self, Point* point) noexcept nogil:
        """Along a weak direction the damping sets the step, and each gains as little as the last.
        A face is often singular for a while, so there that must show first."""
        return self.penalty.smooth or (
            CRAWL * self.last_decrease < self.decrease < LONG_STEP * point.objective
        )

    cdef int rebuild(self, Point* point) except -1 nogil:
        """Far from the optimum, a cautious matrix keeps misclassified rows from asking too much."""
        self.cautious = not (self.data.quadratic or self.gram.precision == EXACT) and (
            self.last_decrease > LONG_STEP * point.objective
            if self.last_decrease < INFINITY
            else 0.999 * self.data.null_loss < point.loss < IMBALANCED_LOSS
        ) and self.data.offers_floors
        if self.cautious:
            self.data.curvature.floor = CAUTIOUS_FLOOR
        self.gram.refresh(point)
        self.data.curvature = step_curvature()
        self.gram.exact &= not self.cautious
        self.age, self.spent = 0, 0.0
        self.contraction = self.data.size / self.gram.plan.n_rows if self.gram.plan.n_rows else 0.01
        return 0

    cdef int solve(self, Point* point) except -1 nogil:
        """Minimise the model, moving to a more exact matrix for as long as that fails."""
        cdef bint solved
        while True:
            solved = self.gram.minimise(point.coef, point.gradient, self.minimiser)
            self.decrease = max(self.gram.model.decrease, 0.0)
            if solved and not (
                self.gram.is_weak() and (self.gram.plan.single or self.penalty.smooth)
            ):
                return 0
            if self.gram.exact or self.age == 0 and self.gram.precision == EXACT:
                self.exhausted = not solved
                return 0
            if self.age == 0:
                self.gram.precision = DOUBLE if self.gram.plan.single else EXACT
            self.rebuild(point)

    cdef bint worth_rebuilding(self, Point* point, double aim) noexcept nogil:
        """Compare the passes still needed at the present rate with those after a rebuild."""
        if self.cautious and self.decrease < 1e-3 * LONG_STEP * point.objective:
            self.last_decrease = min(self.last_decrease, self.decrease)
            return True
        if self.age == 0 or self.decrease > point.objective:  # which no true model promises
            return self.age > 0
        if 0.0 < self.last_decrease < INFINITY:
            self.contraction = clip(self.decrease / self.last_decrease, 1e-4, SLOWEST)
        if self.decrease <= aim * (1.0 - sqrt(self.contraction)):
            return False
        cdef GramPlan plan = self.gram.next_plan()
        cdef double cost = REBUILD_MARGIN * total_gram_work(self.data, plan)
        cdef double iteration = self.data.pass_work + 2.0 * self.gram.model.work + self.data.size**2
        cdef double sampling = self.data.size / plan.n_rows if plan.n_rows else 0.0
        cdef double progress = 0.0 if self.data.quadratic else self.decrease / point.objective
        # A new matrix errs by its sampling, and by the change of curvature over a long step.
        cdef double rebuilt = clip(max(sampling, 0.5 * sqrt(progress)), 1e-4, 0.2)
        cdef double distance = max(log(self.decrease / aim), 1.0)
        cdef double saved = distance / -log(self.contraction) - distance / -log(rebuilt)
        self.spent += iteration
        if self.contraction == SLOWEST and self.spent > cost:  # the forecast may be far too short
            return True
        return saved * iteration > cost and self.spent > LEAST_USE * cost

    cdef int propose(self, Point* point, double aim, double* candidate) except -1 nogil:
        copy(candidate, self.minimiser, self.data.size)
        return 0

    cdef int learn(self, Point* old, Point* new) except -1 nogil:
        # Where the damping alone set its length, a step gains just twice what was promised.
        if 1.5 * self.decrease < old.objective - new.objective < 2.1 * self.decrease:
            self.faces.damping *= DAMPING_CUT if self.gram.is_weak() else 1.0
        self.last_decrease = self.gram.model.decrease
        if not (self.gram.exact and self.data.quadratic):
            self.gram.exact, self.age = False, self.age + 1
            if self.last_decrease > NOISY_DECREASE * new.objective and not self.refines:
                self.gram.update(old, new)
        return 0

    cdef bint distrust(self) noexcept nogil:
        if self.gram.exact and self.refines:
            return self.faces.be_patient()
        self.refines = self.gram.precision == EXACT or self.gram.exact
        if self.age <= 1:
            self.gram.precision = EXACT
        self.gram.ready = self.gram.ready and self.gram.exact
        return True
