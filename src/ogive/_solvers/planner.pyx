"""Chooses the way to step, by counted work and never by the clock.

How hard a problem is shows only while it is solved. So a cheap way goes first, with a budget
of about what the dearer way would cost, and hands over if it can't finish within that.

    smooth      L-BFGS → L-BFGS with Gram blocks → conjugate gradients → Gram
    ridge       the same, but conjugate gradients go first: they read X once a step, not twice
    L1, bounds  coordinate descent or conjugate gradients → Gram
"""

from libc.math cimport INFINITY

from ogive._data.base cimport WHOLE
from ogive._solvers.linalg.gram cimport EXACT
from ogive._solvers.linalg.gram_plan cimport (
    FIRST_ROWS, LAST_RESORT_SIZE, MAX_GRAM_SIZE, plan_gram, total_gram_work,
)
from ogive._solvers.steps.face_search cimport FaceSearch
from ogive._solvers.steps.matrix_free cimport MatrixFreeStep

from ogive._solvers.steps.coordinate import CoordinateStep
from ogive._solvers.steps.quasi_newton import QuasiNewtonStep

# Memory stays of the order of the data: beyond a small matrix, a few entries for each of X.
cdef double FREE_GRAM_ENTRIES = 1e5
cdef double GRAM_ENTRIES_PER_WORK = 40.0

cdef double TRIVIAL_WORK = 200_000.0  # a Gram matrix this cheap is always worth having
cdef double SMOOTH_GRAM_PASSES = 8.0  # L-BFGS needs this many passes more even at its best
cdef double FACE_GRAM_PASSES = 30.0  # the same for coordinate descent, with its copy
cdef double SQUARES_GRAM_PASSES = 24.0  # one matrix ends least squares, however correlated X is
cdef double PATH_REUSE = 4.0  # a path's Gram matrix serves many strengths
cdef double FRESH_PROOF_PASSES = 3.0  # what a proof takes with a new Gram matrix
cdef double QUASI_NEWTON_PASSES = 1000.0  # on harder problems conjugate gradients are safer
cdef double PATIENCE = 2.0  # times the work of a dearer way, that a cheap one may spend first
cdef double WEAK_GRAM_WORK = 8.0  # times as much: a weak direction needs an exact matrix each step
cdef double SUBSAMPLE_DRIFT = 10.0  # a sampled row counted many times, so its matrix proves nothing
cdef double POLISHED_SIZE = 1000.0  # coordinates
cdef double SQUARES_POLISH = 1e-17  # with a full Gram matrix least squares gets there in a step


cdef class Planner:
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty
        self.gram_step = GramStep(data, penalty, FaceSearch(data, penalty))

    cdef double gram_work(self, bint last_resort) noexcept nogil:
        """Infinite if the matrix is too large."""
        cdef double most = max(FREE_GRAM_ENTRIES, GRAM_ENTRIES_PER_WORK * self.data.full_pass_work)
        if self.data.size > LAST_RESORT_SIZE or not last_resort and (
            self.data.size > MAX_GRAM_SIZE or self.data.size**2 > most
        ):
            return INFINITY
        return total_gram_work(self.data, plan_gram(self.data, FIRST_ROWS, WHOLE))

    cdef bint uses_gram(self) noexcept nogil:
        return self.current == <void*> self.gram_step

    cdef double polish(self, double wanted) noexcept nogil:
        """The share of the objective to go on to, where that is next to free."""
        if self.data.quadratic and self.uses_gram() and self.gram_step.gram.ready:
            return wanted if self.gram_step.gram.plan.n_rows else min(wanted, SQUARES_POLISH)
        if self.data.size > POLISHED_SIZE and not (self.penalty.smooth or self.uses_gram()):
            return 1.0  # a pass is cheap, but it would take thousands
        return wanted

    cdef void charge_proof(self, double passes) noexcept nogil:
        """Along a path, renew a Gram matrix once its age has cost the proofs as much."""
        if not (self.for_path and self.uses_gram() and self.gram_step.gram.drift > 0.0):
            return
        self.proof_work += max(passes - FRESH_PROOF_PASSES, 0.0) * self.data.pass_work
        if self.proof_work > self.gram_work(True):
            self.gram_step.gram.ready, self.proof_work = False, 0.0

    cdef bint prefers_gram(self, double gram_work) noexcept nogil:
        cdef double passes = SMOOTH_GRAM_PASSES if self.penalty.smooth else FACE_GRAM_PASSES
        if self.penalty.smooth and self.data.quadratic:
            passes = SQUARES_GRAM_PASSES
        passes *= PATH_REUSE if self.for_path else 1.0
        if self.data.holds_gram or gram_work < max(passes * self.data.pass_work, TRIVIAL_WORK):
            return True
        if self.was_hard and not self.penalty.smooth:  # the next working set will be no easier
            return gram_work < INFINITY
        if self.penalty.smooth:  # with no penalty at all, the proof must solve every slope
            return gram_work < INFINITY and self.penalty.l2 == 0.0 and (
                self.data.size <= self.data.n_rows * self.data.n_outputs  # or the loss can vanish
            )
        return gram_work < INFINITY and self.data.n_outputs == 1 and not self.data.offers_columns()

    cdef int begin(self) except -1 nogil:
        """Choose for the data's present selection."""
        cdef double gram_work = self.gram_work(False), pass_work = self.data.pass_work
        if self.is_ill_conditioned and self.gram_work(True) < INFINITY:
            self.use(self.gram_step, INFINITY)
            self.gram_step.gram.precision = EXACT
            return 0
        if self.prefers_gram(gram_work):
            return self.use(self.gram_step, INFINITY)
        if self.preconditioner is None:
            self.make_matrix_free_steps()
        self.preconditioner.begin()
        cdef double upgrade_work = self.preconditioner.upgrade_work()
        if self.penalty.smooth and not self.data.quadratic:
            return self.use(self.quasi_newton, min(
                PATIENCE * min(gram_work, upgrade_work) + SMOOTH_GRAM_PASSES * pass_work,
                QUASI_NEWTON_PASSES * pass_work,
            ))
        cdef double budget = PATIENCE * min(self.gram_work(True), upgrade_work)
        if self.data.offers_columns() and not self.penalty.smooth:
            return self.use(self.coordinate, budget)
        return self.use(self.conjugate_gradient, budget)

    cdef int resume(self, bint same_rows) except -1 nogil:
        """Go on with the same selection. A Gram matrix is kept; other rows get a new choice."""
        if not same_rows and not self.uses_gram():
            return self.begin()
        if not same_rows:
            self.gram_step.gram.drift = SUBSAMPLE_DRIFT
        (<Step> self.current).resume()
        return 0

    cdef int escalate(self) except -1 nogil:
        """Replace an exhausted step. Returns false if there is nothing stronger."""
        if self.uses_gram():
            return False
        cdef double dearer = WEAK_GRAM_WORK if self.preconditioner.is_weak() else 1.0
        cdef double gram_work = dearer * self.gram_work(False)
        cdef double last_work = dearer * self.gram_work(True)
        cdef double upgrade_work = self.preconditioner.upgrade_work()
        cdef double forecast = (<Step> self.current).forecast
        if upgrade_work < min(forecast, 1.01 * gram_work):
            self.preconditioner.upgrade()
            self.use(self.quasi_newton, QUASI_NEWTON_PASSES * self.data.pass_work)
        elif self.current == <void*> self.quasi_newton and not 1.5 * gram_work < forecast:
            self.use(self.conjugate_gradient, PATIENCE * min(last_work, upgrade_work))
        elif last_work < INFINITY:
            self.was_hard = True
            self.use(self.gram_step, INFINITY)
        else:
            return False
        return True

    cdef int use(self, Step step, double budget) except -1 nogil:
        self.current, step.budget, step.forecast = <void*> step, budget, INFINITY
        return step.begin()

    cdef int make_matrix_free_steps(self) except -1 with gil:
        preconditioner = Preconditioner(self.data, self.penalty)
        shared = self.data, self.penalty, preconditioner, self.gram_step.faces
        self.quasi_newton, self.coordinate = QuasiNewtonStep(*shared), CoordinateStep(*shared)
        self.conjugate_gradient, self.preconditioner = MatrixFreeStep(*shared), preconditioner
        return 0
