"""The proximal Newton driver: one loop for every loss, penalty, storage and step.

`approach` steps until an estimate says that a proof is worth asking for. `minimise` asks, and
goes on with more care if there is none.
"""

from libc.math cimport INFINITY, isnan, sqrt

from ogive._runtime.status cimport CONVERGED, MAX_ITER, NOT_FINITE, SEPARATED, STALLED
from ogive._runtime.vectors cimport clip
from ogive._solvers.certificate cimport Effort, rounding_floor
from ogive._solvers.gauge cimport remove_gauge, settle_gauge
from ogive._solvers.steps.step cimport Step
from ogive._solvers.subsample cimport proof_stride

cdef enum:
    IDLE_POLISHING = 2  # steps that gain nothing, after which polishing ends
    IDLE_STALLING = 10  # and after which the step has failed
    FIRST_PRODUCTS = 30  # that a proof may use; each failure allows four times as many
    MAX_PRODUCTS = 2000
    PATIENT_FAILURES = 3  # of the proof, before the step is blamed
    PLATEAU_FAILURES = 2  # and before a plateau is
    PLATEAU_STEPS = 200  # each adds 1 to a score; a value of 1e38 loses its curvature by 175

cdef double DEFAULT_TOL = 1e-7
cdef double SETTLED_MOVE = 0.01  # of a probability, by the last step, at the default tol
cdef double VANISHED = 1e-14  # of the null loss; what a separated fit leaves to gain
cdef double VANISHED_ROW = 1e-6  # the same, as the loss of the lightest row
cdef double ROUGH_NOISE = 1e-7  # of an objective from float32 products
cdef double ROUGH_REACH = 1e-10  # of the null loss; a smaller decrease needs exact slopes
cdef double LAST_STEP = 4.0  # times the aim; a step from this close may be the last, so it is exact
cdef double SURGE = 100.0  # times the lowest estimate so far
cdef double SURPRISE = 30.0  # a proof that finds so much more to gain shows up the estimate


cdef class Newton(Workspace):
    def __init__(self, Data data, Penalty penalty, Planner planner):
        self.data, self.penalty, self.planner = data, penalty, planner
        self.line_search, self.certificate = LineSearch(data, penalty), Certificate(data, penalty)
        self.separation = Separation(data, penalty)

    cdef int begin(self, Observer observer, void* context, bint afresh) except -1 nogil:
        """Start counting for a new fit, which may follow the last along a path."""
        self.observer, self.observer_context, self.n_iter = observer, context, 0
        self.plateau_steps = 0
        if afresh:
            self.may_sample = self.may_be_rough = True
            self.planner.was_hard = False
        return self.data.set_rough(self.may_be_rough and self.data.n_outputs > 1)

    cdef int place(self, const double* coef, const double* gradient) except -1 nogil:
        """Move to the data's present selection of `coef`. `gradient`, of the loss for all
        coordinates, saves a pass if this is the point evaluated last."""
        cdef index i, size = self.data.size
        self.reserve(&self.storage, 4 * size)
        self.point.coef, self.point.gradient = self.storage, self.storage + size
        self.trial.coef, self.trial.gradient = self.storage + 2 * size, self.storage + 3 * size
        for i in range(size):
            self.point.coef[i] = coef[self.data.coordinate(i)]
        self.move, self.floor = INFINITY, 0.0
        if gradient != NULL:
            for i in range(size):
                self.point.gradient[i] = gradient[self.data.coordinate(i)]
            self.penalty.add_l2(self.point.coef, self.penalty.l2, self.point.gradient)
            return 0
        remove_gauge(self.data, self.penalty, self.point.coef)
        self.line_search.evaluate(&self.point)
        return 0 if self.point.objective < INFINITY else self.leave_float32(True)

    cdef void store(self, double* coef) noexcept nogil:
        cdef index i
        for i in range(self.data.size):
            coef[self.data.coordinate(i)] = self.point.coef[i]

    cdef void change_strengths(self, double l1, double l2) noexcept nogil:
        self.penalty.add_l2(self.point.coef, l2 - self.penalty.l2, self.point.gradient)
        self.penalty.set_strengths(l1, l2, self.data.n_selected_features)
        self.point.objective = self.point.loss + self.penalty.value(self.point.coef)
        self.move = INFINITY

    cdef int full_gradient(self, double* out, bint of_proof) except -1 nogil:
        """Of the loss, for all coordinates; or the slopes of the last proof's dual point.
        Returns whether it is the true gradient."""
        cdef index i
        if of_proof and self.certificate.corrected:
            self.certificate.full_slopes(out)
            return False
        if self.data.coordinates != NULL:
            self.data.full_gradient(self.point.coef, NULL, out)
        for i in range(0 if self.data.coordinates != NULL else self.data.size):
            out[i] = self.point.gradient[i] - self.penalty.l2_at(i) * self.point.coef[i]
        return True

    cdef int notify(self) except -1 nogil:
        if self.observer != NULL:
            self.observer(self.observer_context)
        return 0

    cdef int prove_start(self, Goal goal) except -1 nogil:
        """For a start that should be the solution: whether it is, without building a Hessian."""
        self.leave_float32(False)
        (<Step> self.planner.current).decrease = INFINITY
        return self.prove(goal.tol * self.point.objective, FIRST_PRODUCTS)

    cdef Status minimise(self, Goal goal) except RAISED nogil:
        """Improve `point` until it is proved, on the data's present selection."""
        cdef index n_failures = 0, n_products = FIRST_PRODUCTS
        cdef bint arrived, proved
        self.strictness, self.plateau_steps = 1.0, 0
        while True:
            arrived = self.approach(goal, n_failures > 0)
            self.leave_float32(False)
            if not arrived and self.n_iter < goal.max_iter:
                n_products = MAX_PRODUCTS
            proved = self.prove(goal.tol * self.point.objective, n_products)
            if isnan(self.floor) or not (proved or self.n_iter or self.estimate < INFINITY):
                return NOT_FINITE
            if self.may_separate() and self.separation.find(
                &self.point, (<Step> self.planner.current).hessian, self.largest_stride(), proved
            ):
                return SEPARATED
            if proved:
                self.planner.charge_proof(
                    (n_products - self.certificate.effort.n_products)
                    / <double> self.certificate.effort.stride
                )
                return CONVERGED
            n_failures, n_products = n_failures + 1, min(4 * n_products, <index> MAX_PRODUCTS)
            if self.n_iter >= goal.max_iter or not self.react(arrived, n_failures):
                self.prove(SURPRISE * self.estimate, FIRST_PRODUCTS)  # for a useful `gap`
                return MAX_ITER if self.n_iter >= goal.max_iter else STALLED

    cdef int approach(self, Goal goal, bint must_step) except -1 nogil:
        """Step until the estimate meets the goal. False if steps fail or run out before that."""
        cdef double aim, start = self.point.objective, lowest = INFINITY, last = INFINITY
        cdef index n_idle = 0
        cdef bint is_close
        self.strictness = self.strictness if must_step else 1.0
        while True:
            if self.has_vanished() and self.strictness == 1.0 and not must_step:
                self.estimate = self.point.objective
                return True
            aim = self.aim(goal, start - self.point.objective)
            (<Step> self.planner.current).for_proof = goal.share == 0.0
            self.estimate = (<Step> self.planner.current).estimate(&self.point, aim)
            if not self.estimate < INFINITY:
                if self.leave_float32(True) or self.planner.escalate():
                    continue
                return False
            self.estimate = min(self.estimate, self.point.objective)
            if self.estimate < 1e-6 * self.data.null_loss and (
                (<Step> self.planner.current).hessian.ready
            ):
                self.floor = rounding_floor(
                    self.data, &self.point, (<Step> self.planner.current).hessian.diagonal
                )
            if self.estimate < 0.5 * lowest or self.point.objective < last - self.floor - (
                ROUGH_NOISE * self.point.objective if self.point.rough else 0.0
            ):
                n_idle = 0
            else:
                n_idle += 1
            lowest, last = min(lowest, self.estimate), self.point.objective
            is_close = lowest <= self.strictness * max(
                0.5 * goal.tol * self.point.objective, self.floor
            )
            if not must_step and (
                self.estimate <= aim and self.is_settled(goal)
                or is_close and (n_idle >= IDLE_POLISHING or self.point.objective <= self.floor)
                or self.may_run_away(goal, lowest)
            ):
                return True
            if self.n_iter >= goal.max_iter or self.data.noise > goal.tol * self.point.objective:
                return False
            if n_idle < IDLE_STALLING and self.take_step(aim):
                must_step = self.stays_on_plateau()
                n_idle *= not must_step
            elif self.leave_float32(True):
                n_idle = 0
            elif is_close:
                return not must_step
            elif (<Step> self.planner.current).distrust() or self.planner.escalate():
                n_idle = IDLE_STALLING // 2
            else:
                return False
            if (<Step> self.planner.current).exhausted:
                self.planner.escalate()

    cdef double aim(self, Goal goal, double decrease_made) noexcept nogil:
        """The estimate to stop at. A proof from a sample of rows needs room to spare."""
        cdef double aim = goal.tol * self.point.objective
        if goal.share > 0.0:
            return max(aim, goal.share * decrease_made, 1e-300)
        aim *= 0.4 / min(self.largest_stride(), 4) if self.planner.uses_gram() else 0.9
        aim = min(aim, self.planner.polish(goal.polish) * self.point.objective)
        return max(aim * self.strictness, 1e-300)

    cdef bint may_run_away(self, Goal goal, double lowest) noexcept nogil:
        """Saturated rows leave a separating direction with no curvature, so rounding can promise
        much along it. When the estimate surges, look for separation before stepping."""
        return self.may_separate() and goal.share == 0.0 and (
            self.estimate > max(SURGE * lowest, goal.tol * self.point.objective, 2.0 * self.floor)
        )

    cdef bint may_separate(self) noexcept nogil:
        return self.penalty.has_free and not self.data.quadratic

    cdef bint has_vanished(self) noexcept nogil:
        """Whether every row is fitted so well that the classes must be separated."""
        return self.may_separate() and self.point.objective < max(
            VANISHED * self.data.null_loss, VANISHED_ROW * self.data.least_share
        )

    cdef bint is_settled(self, Goal goal) noexcept nogil:
        """A light row hardly shows in the objective, so its probability must have come to rest.
        Pinsker's inequality says when the estimate alone implies that. Nor does a coefficient
        that is only just entering, so a start with one gets a step."""
        cdef index i
        cdef double move = SETTLED_MOVE * sqrt(max(goal.tol / DEFAULT_TOL, 1.0))
        for i in range(0 if self.n_iter or self.penalty.smooth else self.data.size):
            if self.point.coef[i] == 0.0 and self.penalty.l1_at(i) > 0.0:
                if self.penalty.slope(i, 0.0, self.point.gradient[i]) != 0.0:
                    return False
        return (
            self.data.quadratic or goal.share > 0.0 or self.move <= move
            or self.estimate <= 2.0 * self.data.least_share * move * move
        )

    cdef index largest_stride(self) noexcept nogil:
        return proof_stride(self.data, self.penalty.l2 > 0.0) if self.may_sample else 1

    cdef int take_step(self, double aim) except -1 nogil:
        """Returns false, with `point` as it was, if no decrease was found."""
        cdef double noise = max(self.floor, 1e-14 * self.point.objective) + self.data.noise
        if (<Step> self.planner.current).wants_float32 and self.penalty.smooth:  # for products
            self.data.set_rough(self.may_be_rough)
        (<Step> self.planner.current).propose(&self.point, aim, self.trial.coef)
        settle_gauge(self.data, self.penalty, self.trial.coef)
        cdef bint was_rough = self.data.rough
        cdef bint is_lower, is_rough = self.may_be_rough and self.estimate > LAST_STEP * aim and (
            (<Step> self.planner.current).decrease > ROUGH_REACH * self.data.null_loss
        )
        self.data.set_rough(is_rough and (<Step> self.planner.current).wants_float32)
        is_rough &= (<Step> self.planner.current).wants_line
        if self.point.rough or self.data.rough or is_rough:
            noise += ROUGH_NOISE * self.point.objective
        if is_rough:
            is_lower = self.line_search.minimise(&self.point, &self.trial, noise)
        else:
            is_lower = self.line_search.search(&self.point, &self.trial, noise)
        if not is_lower:
            self.line_search.evaluate(&self.point)
            self.point.rough |= is_rough or was_rough  # so that the next try is exact
            return False
        self.move = self.line_search.move
        (<Step> self.planner.current).hessian.age(self.line_search.drift)
        (<Step> self.planner.current).learn(&self.point, &self.trial)
        self.point, self.trial = self.trial, self.point
        self.n_iter += 1
        self.notify()
        self.data.team.poll()
        return True

    cdef bint stays_on_plateau(self) noexcept nogil:
        """A gross outlier can hold its coefficient back long after its loss is below rounding.
        While some row's curvature fades, step on, each time with a new Hessian."""
        if self.plateau_steps == 0 or not self.line_search.changed_curvature():
            return False
        self.plateau_steps -= 1
        (<Step> self.planner.current).hessian.ready = False
        return True

    cdef int leave_float32(self, bint for_good) except -1 nogil:
        """Make `point` exact. Returns whether it was not."""
        self.data.set_rough(False)
        if not self.point.rough:
            return False
        self.may_be_rough &= not for_good
        self.line_search.evaluate(&self.point)
        return True

    cdef int prove(self, double target, index n_products) except -1 nogil:
        """The bound from one row in k is about k times the true excess."""
        cdef double room = 0.4 * target / (<Step> self.planner.current).decrease
        cdef index stride = <index> clip(room, 1.0, self.largest_stride()) if room > 1.0 else 1
        cdef Effort effort = Effort(target, stride, n_products, n_products > FIRST_PRODUCTS)
        cdef bint proved = self.certificate.prove(
            &self.point, (<Step> self.planner.current).hessian, effort
        )
        self.gap, self.floor = self.certificate.gap, self.certificate.floor
        return proved

    cdef int react(self, bint arrived, index n_failures) except -1 nogil:
        """After a failed proof, aim lower and mend the likely cause. False if nothing is left."""
        cdef bint surprised = self.certificate.decrease > SURPRISE * self.estimate
        cdef bint misjudged = surprised or not arrived or n_failures >= PATIENT_FAILURES
        if self.data.noise > self.certificate.effort.target:
            return False
        self.strictness *= 0.01 if self.certificate.infeasible else 0.1
        if n_failures == PLATEAU_FAILURES:
            self.plateau_steps = PLATEAU_STEPS
        if self.certificate.effort.stride > 1:
            self.may_sample = arrived and n_failures == 1 and (
                self.certificate.effort.n_products > 0 and not surprised
            )
        elif self.certificate.infeasible and arrived and not surprised:
            (<Step> self.planner.current).hessian.ready = False  # some row's curvature is fading
        elif misjudged:
            return (<Step> self.planner.current).distrust() or self.planner.escalate() or arrived
        return True
