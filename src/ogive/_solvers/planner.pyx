"""Chooses the way to step, by counted work and never by the clock.

How hard a problem is shows only while it is solved. So a cheap way goes first, with a budget
of about what the dearer way would cost, and hands over if it can't finish within that.

    smooth      (dual sweeps) → L-BFGS → L-BFGS with Gram blocks → conjugate gradients → Gram
    L1, bounds  coordinate descent or conjugate gradients → Gram, or each in turn
"""

from libc.math cimport INFINITY

from ogive._data.base cimport WHOLE, GramPlan
from ogive._solvers.gram_plan cimport FIRST_ROWS, MAX_GRAM_SIZE, plan_gram, total_gram_work

from ogive._solvers.conjugate_gradient import ConjugateGradientStep
from ogive._solvers.coordinate import CoordinateStep
from ogive._solvers.dual import DualStep
from ogive._solvers.quasi_newton import QuasiNewtonStep

# Memory stays of the order of the data: beyond a small matrix, a few entries for each of X.
cdef double FREE_GRAM_ENTRIES = 1e5
cdef double GRAM_ENTRIES_PER_WORK = 40.0

cdef double TRIVIAL_WORK = 200_000.0  # a Gram matrix this cheap is always worth having
cdef double SMOOTH_GRAM_PASSES = 8.0  # L-BFGS needs this many passes more even at its best
cdef double FACE_GRAM_PASSES = 30.0  # the same for coordinate descent, with its copy
cdef double PATH_REUSE = 4.0  # a path's Gram matrix serves many strengths
cdef double TARGET_PASSES = 15.0  # what a target costs that has no Gram matrix from another
cdef double QUASI_NEWTON_PASSES = 40.0  # on harder problems conjugate gradients do better
cdef double FACE_PASSES = 500.0  # a way that needs more has met its weakness
cdef double FORECAST_SHORTFALL = 3.0  # L-BFGS with one block for many outputs slows as it goes
cdef double DUAL_ROWS_PER_COLUMN = 4.0  # taller data is better served by threaded passes


cdef class Planner:
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty, self.gram = data, penalty, GramStep(data, penalty)

    cdef double gram_work(self, bint last_resort) noexcept nogil:
        """Infinite if the matrix is too large."""
        cdef double most = max(FREE_GRAM_ENTRIES, GRAM_ENTRIES_PER_WORK * self.data.full_pass_work)
        if self.data.size > MAX_GRAM_SIZE or self.data.size**2 > most and not last_resort:
            return INFINITY
        return total_gram_work(self.data, plan_gram(self.data, FIRST_ROWS, WHOLE))

    cdef bint has_full_gram(self) noexcept nogil:
        """Whether steps come from a Gram matrix of all rows."""
        return self.current == <void*> self.gram and self.gram.built and not self.gram.plan.n_rows

    cdef bint shares_gram(self) noexcept nogil:
        """Whether an exact matrix of all coordinates pays, over all the targets."""
        if self.n_targets < 2 or not self.data.quadratic or self.data.coordinates != NULL:
            return False
        cdef double work = total_gram_work(self.data, GramPlan(0.0, False, WHOLE))
        return self.gram_work(False) < INFINITY and (
            TRIVIAL_WORK < work < self.n_targets * TARGET_PASSES * self.data.pass_work
        )

    cdef bint prefers_gram(self, double gram_work) noexcept nogil:
        cdef double passes = SMOOTH_GRAM_PASSES if self.penalty.smooth else FACE_GRAM_PASSES
        passes *= PATH_REUSE if self.for_path else 1.0
        if gram_work < max(passes * self.data.pass_work, TRIVIAL_WORK):
            return True
        if self.penalty.smooth:  # only a matrix finds dependent columns
            return gram_work < INFINITY and self.penalty.has_free
        return gram_work < INFINITY and self.data.n_outputs == 1 and not self.data.offers_columns()

    cdef int begin(self) except -1 nogil:
        """Choose for the data's present selection."""
        cdef double gram_work = self.gram_work(False), pass_work = self.data.pass_work
        if self.shares_gram():
            self.current = <void*> self.gram
            return self.gram.begin_shared()
        if self.prefers_gram(gram_work):
            self.use(self.gram, INFINITY)
            if self.for_path and self.data.quadratic and self.data.coordinates == NULL:
                self.gram.needs_exact = self.gram.needs_double = True  # then no pass is needed
            return 0
        if self.preconditioner is None:
            self.make_matrix_free_steps()
        self.preconditioner.begin()
        if self.penalty.smooth:
            return self.use(self.quasi_newton, min(
                2.0 * min(gram_work, self.preconditioner.upgrade_work())
                + SMOOTH_GRAM_PASSES * pass_work,
                QUASI_NEWTON_PASSES * pass_work,
            ))
        cdef double budget = min(3.0 * gram_work, FACE_PASSES * pass_work)
        if gram_work == INFINITY > self.gram_work(True):  # spare the memory if at all possible
            budget = 20.0 * self.gram_work(True)
        if self.data.offers_columns():
            return self.use(self.coordinate, budget)
        return self.use(self.conjugate_gradient, budget)

    cdef int begin_at_null(self) except -1 nogil:
        """Plain L2 on wide sparse rows starts in the dual."""
        cdef index j
        self.begin()
        if not (
            self.current == <void*> self.quasi_newton and self.penalty.l2 > 0.0
            and self.data.offers_rows()
            and self.data.n_rows < DUAL_ROWS_PER_COLUMN * self.data.n_features
        ):
            return 0
        for j in range(self.data.n_features):
            if self.penalty.l2_weights[j] != 1.0:
                return 0
        with gil:
            self.dual = DualStep(self.data, self.penalty)
        return self.use(self.dual, INFINITY)

    cdef int resume(self, bint same_rows) except -1 nogil:
        """Go on with the same selection. A Gram matrix is kept; other rows get a new choice."""
        if not same_rows and self.current != <void*> self.gram:
            return self.begin()
        (<Step> self.current).resume(same_rows)
        return 0

    cdef int escalate(self) except -1 nogil:
        """Replace an exhausted step. Returns false if there is nothing stronger."""
        if self.current == <void*> self.gram:
            return False
        if self.current == <void*> self.dual:
            self.current = <void*> self.quasi_newton  # it has begun, and was held back
            return True
        return self.escalate_smooth() if self.penalty.smooth else self.escalate_on_face()

    cdef int escalate_smooth(self) except -1 nogil:
        cdef double gram_work = self.gram_work(False)
        cdef double upgrade_work = self.preconditioner.upgrade_work()
        cdef double forecast = (<Step> self.current).forecast
        if upgrade_work < min(FORECAST_SHORTFALL * forecast, 1.01 * gram_work):
            self.preconditioner.upgrade()
            self.use(self.quasi_newton, QUASI_NEWTON_PASSES * self.data.pass_work)
        elif 1.5 * gram_work < forecast:
            self.use(self.gram, INFINITY)
        elif self.current != <void*> self.conjugate_gradient:
            self.use(self.conjugate_gradient, 2.0 * min(gram_work, upgrade_work))
        else:
            return False
        return True

    cdef int escalate_on_face(self) except -1 nogil:
        """Coordinate descent crawls on nearly equal columns, and conjugate gradients on a face
        that keeps changing. A Gram matrix minds neither."""
        cdef double budget = FACE_PASSES * self.data.pass_work
        if self.gram_work(True) < INFINITY:
            self.use(self.gram, INFINITY)
        elif self.current == <void*> self.coordinate:
            self.use(self.conjugate_gradient, 0.5 * budget)
        elif not (<Step> self.current).exhausted:  # it has failed, not run out
            return False
        elif self.data.offers_columns():
            self.use(self.coordinate, budget)
        else:
            self.use(self.conjugate_gradient, INFINITY)
        return True

    cdef int use(self, Step step, double budget) except -1 nogil:
        self.current, step.budget, step.forecast = <void*> step, budget, INFINITY
        return step.begin()

    cdef int make_matrix_free_steps(self) except -1 with gil:
        preconditioner = Preconditioner(self.data, self.penalty)
        self.quasi_newton = QuasiNewtonStep(self.data, self.penalty, preconditioner)
        self.conjugate_gradient = ConjugateGradientStep(self.data, self.penalty, preconditioner)
        self.coordinate = CoordinateStep(self.data, self.penalty, preconditioner)
        self.preconditioner = preconditioner
        return 0
