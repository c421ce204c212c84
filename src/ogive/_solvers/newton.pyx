"""The proximal Newton driver: one loop for every loss, penalty, storage and step.

It stops when its bound on P − P* is at most tol·P and the last step moved no score far.
The second test catches a row whose curvature is fading, such as a gross outlier or a
separated one: while it dominates the Hessian, the predicted decrease is tiny and wrong.
"""

from libc.math cimport INFINITY, exp, isfinite

from ogive._runtime cimport blas
from ogive._runtime.status cimport CONVERGED, MAX_ITER, NOT_FINITE, SEPARATED, STALLED
from ogive._runtime.vectors cimport clip

cdef enum:
    MAX_BACKTRACKS = 60
    SEPARATED_STEPS = 3
    MAX_SETBACKS = 2  # polishing ends after this many steps that gain nothing

cdef double ROUNDING = 1e-14  # of the objective
cdef double NULL_ROUNDING = 1e-26  # of the null objective: what is left of a perfect fit
cdef double POLISHED = 1e-20  # coefficients then have ten digits
# A row whose curvature fades moves by 1 in each exact step, and by less in a stale one.
cdef double SETTLED_REACH = 0.3
cdef double STALE_SETTLED_REACH = 0.03
# Of the null objective. An outlier's plateau lies above these; a face's damping needs more.
cdef double SEPARATED_GAP = 1e-14
cdef double FACE_SEPARATED_GAP = 1e-11
cdef double SUFFICIENT_DECREASE = 1e-4  # Armijo's share of the slope
cdef double STRAIGHT_DECREASE = 0.9  # and Goldstein's; a lower one would bisect more often
cdef double EXACT_REFINEMENT = 1e-10  # of the target; least squares gets there in one more step
cdef double REFINEMENT_SHARE = 1e-3  # of the objective; an exact step this small needs no test
cdef double NOISY_GAP = 1e-10  # of the objective; below it, a failed step is put down to rounding


cdef class Newton(Workspace):
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty, self.planner = data, penalty, Planner(data, penalty)

    cdef int resize(self) except -1 nogil:
        """Make room for the data's present selection."""
        cdef index size = self.data.size
        self.reserve(&self.direction, 5 * size)
        self.point.coef, self.point.gradient = self.direction + size, self.direction + 2 * size
        self.trial.coef, self.trial.gradient = self.direction + 3 * size, self.direction + 4 * size
        return 0

    cdef int evaluate(self, Point* point) except -1 nogil:
        self.data.evaluate(point.coef, &point.loss, point.gradient)
        self.penalty.add_l2(point.coef, self.penalty.l2, point.gradient)
        point.objective = point.loss + self.penalty.value(point.coef)
        return 0

    cdef Status minimise(self, Goal goal) except RAISED nogil:
        """Improve `point`, which has been evaluated."""
        cdef double target, aim, start = self.point.objective, best_gap = INFINITY
        cdef index setbacks = 0, runaways = 0
        while True:
            target = max(goal.tol, ROUNDING) * self.point.objective
            target = max(target, NULL_ROUNDING * self.data.null_loss)
            aim = self.aim(goal, target, start - self.point.objective)
            self.gap = (<Step> self.planner.current).estimate(&self.point, aim)
            if not self.gap < INFINITY:
                if self.planner.escalate():
                    continue
                return STALLED if self.data.stride > 1 else NOT_FINITE
            runaways = runaways + 1 if self.is_running_away() else 0
            if runaways == SEPARATED_STEPS or runaways and self.gap == 0.0:
                return SEPARATED
            if self.gap <= aim and not runaways and (goal.share > 0.0 or self.is_settled()):
                return CONVERGED
            setbacks += 0.5 * best_gap < self.gap <= target and self.is_settled()
            best_gap = min(best_gap, self.gap)
            if setbacks >= MAX_SETBACKS or self.n_iter >= goal.max_iter:
                if self.gap <= target and (runaways or not self.is_settled()):
                    self.gap = self.point.objective  # all that is sure: P* ≥ 0
                return CONVERGED if self.gap <= target else MAX_ITER
            if not self.take_step(<Step> self.planner.current, goal, aim):
                if self.gap <= max(target, ROUNDING * self.data.null_loss):
                    return SEPARATED if runaways else CONVERGED
                if not (<Step> self.planner.current).distrust() and not self.planner.escalate():
                    return STALLED
            if (<Step> self.planner.current).exhausted:
                self.planner.escalate()

    cdef double aim(self, Goal goal, double target, double decrease) noexcept nogil:
        """The gap to stop at: above the target in a loose round, below it where that is cheap."""
        if goal.share > 0.0:
            target = max(target, goal.share * decrease)
        elif goal.polish:
            target = 0.0 if self.data.quadratic else POLISHED * self.point.objective
        elif self.data.quadratic and not goal.trust_model and self.planner.has_full_gram():
            target *= EXACT_REFINEMENT
        return max(target, 1e-300)

    cdef bint is_settled(self) noexcept nogil:
        return (
            self.reach < max(SETTLED_REACH * exp(-self.drift), STALE_SETTLED_REACH)
            or self.gap == 0.0 or (<Step> self.planner.current).certified
        )

    cdef bint is_running_away(self) noexcept nogil:
        """The objective has all but stopped falling, yet unpenalised scores still run on."""
        cdef double vanished = SEPARATED_GAP if self.penalty.smooth else FACE_SEPARATED_GAP
        vanished *= self.data.null_loss
        return self.penalty.has_free and not self.data.quadratic and (
            self.point.objective < vanished
            or self.gap < vanished and SETTLED_REACH < self.reach < INFINITY
        )

    cdef int take_step(self, Step step, Goal goal, double aim) except -1 nogil:
        """Returns false, with `point` as it was, if no decrease was found."""
        step.propose(&self.point, aim, self.trial.coef)
        if goal.trust_model and step.predict(&self.point, &self.trial):
            self.trial.loss = self.trial.objective - self.penalty.value(self.trial.coef)
            self.reach = 0.0
        elif not self.search_line(step):
            self.evaluate(&self.point)
            return False
        self.drift = step.drift  # of the curvature that this step used
        step.learn(&self.point, &self.trial, self.reach)
        self.point, self.trial = self.trial, self.point
        self.n_iter += 1
        if self.observer != NULL:
            self.observer(self.observer_context)
        self.data.team.poll()
        return True

    cdef int search_line(self, Step step) except -1 nogil:
        """Backtrack from the proposal in `trial` until the objective falls enough.

        If it then still falls in a straight line, a row without curvature bars the way farther
        on. Bisect up to that row, or every later step would be as blind to it.
        """
        cdef index i, _, size = self.data.size
        cdef double rise, shrink, length = 1.0, farthest = 0.0, too_short = 0.0, too_long = 1.0
        cdef double noise = NOISY_GAP * self.point.objective
        for i in range(size):
            self.direction[i] = self.trial.coef[i] - self.point.coef[i]
        cdef double slope = blas.dot(self.point.gradient, self.direction, size)
        slope = min(slope + self.penalty.l1_change(self.point.coef, self.trial.coef), 0.0)
        self.evaluate(&self.trial)
        self.reach = farthest = self.data.reach
        if step.exact and self.data.quadratic and -slope < REFINEMENT_SHARE * self.point.objective:
            return isfinite(self.trial.objective)  # a refinement, below the objective's noise
        for _ in range(MAX_BACKTRACKS):
            rise = self.trial.objective - self.point.objective
            if rise <= SUFFICIENT_DECREASE * length * slope + ROUNDING * self.point.objective:
                if length == 1.0 or rise > min(STRAIGHT_DECREASE * length * slope, -noise):
                    return True
                too_short = length
            elif self.gap <= noise and farthest < SETTLED_REACH:
                break
            else:
                too_long = length
            if too_short:
                length = 0.5 * (too_short + too_long)
            else:
                shrink = -0.5 * length * slope / (rise - length * slope)  # a parabola's minimum
                length *= clip(shrink, 0.01, 0.5) if isfinite(shrink) else 0.01
            self.try_length(length)
            self.reach = max(length * farthest, 0.0 if self.data.quadratic else SETTLED_REACH)
        if too_short:
            self.try_length(too_short)
        return too_short > 0.0

    cdef int try_length(self, double length) except -1 nogil:
        cdef index i
        for i in range(self.data.size):
            self.trial.coef[i] = self.penalty.feasible(
                i, self.point.coef[i] + length * self.direction[i]
            )
        return self.evaluate(&self.trial)
