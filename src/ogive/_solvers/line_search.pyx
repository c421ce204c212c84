"""Shortens or lengthens a proposed step. Every length that it tries costs a pass."""

from libc.math cimport INFINITY, isfinite

from ogive._runtime cimport blas
from ogive._runtime.vectors cimport clip
from ogive._runtime.workspace cimport index

cdef enum:
    MAX_TRIALS = 60

cdef double SUFFICIENT_DECREASE = 1e-4  # Armijo's share of the slope
cdef double STRAIGHT_DECREASE = 0.9  # and Goldstein's; a lower one would bisect more often
cdef double PLATEAU_GAIN = 1e-6  # of the objective; a step that gains more is not on a plateau
cdef double PLATEAU_DRIFT = 0.5  # a Newton step on a plateau has a drift of 1
cdef double PLATEAU_SLOPE = 0.25  # and leaves 1/e of its slope


cdef class LineSearch(Workspace):
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty

    cdef int evaluate(self, Point* point) except -1 nogil:
        self.data.evaluate(point.coef, &point.loss, point.gradient)
        self.penalty.add_l2(point.coef, self.penalty.l2, point.gradient)
        point.objective, point.rough = point.loss + self.penalty.value(point.coef), self.data.rough
        return 0

    cdef int search(self, Point* point, Point* trial, double noise) except -1 nogil:
        """Backtrack from the proposal in `trial` until the objective falls enough, or rises by
        no more than its `noise`. Returns whether it did.

        If it then still falls in a straight line, a row without curvature bars the way farther
        on. Bisect up to that row, or every later step would be as blind to it.
        """
        cdef index i, _, size = self.data.size
        cdef double rise, shrink, length = 1.0, too_short = 0.0, too_long = 1.0
        self.reserve(&self.direction, size)
        for i in range(size):
            self.direction[i] = trial.coef[i] - point.coef[i]
        cdef double slope = blas.dot(point.gradient, self.direction, size)
        slope = min(slope + self.penalty.l1_change(point.coef, trial.coef), 0.0)
        self.evaluate(trial)
        self.move, self.drift = self.data.move, self.data.drift
        for _ in range(MAX_TRIALS):
            rise = trial.objective - point.objective
            if not rise <= SUFFICIENT_DECREASE * length * slope + noise:
                too_long = length
            elif length == 1.0:
                return self.extend(point, trial, slope, noise)
            elif rise > min(STRAIGHT_DECREASE * length * slope, -noise) and (
                self.slope_at(trial) > STRAIGHT_DECREASE * slope or self.data.quadratic
                or -length * slope > noise
            ):
                return rise < 0.0 or not self.data.quadratic
            else:
                too_short = length
            if -slope <= noise and self.drift < PLATEAU_DRIFT:
                break
            if too_short:
                length = 0.5 * (too_short + too_long)
            else:
                shrink = -0.5 * length * slope / (rise - length * slope)  # a parabola's minimum
                length *= clip(shrink, 0.01, 0.5) if isfinite(shrink) else 0.01
            self.try_length(point, trial, length)
        if too_short:
            self.try_length(point, trial, too_short)
        return too_short > 0.0

    cdef int extend(self, Point* point, Point* trial, double slope, double noise) except -1 nogil:
        """An outlier or a separated row holds each Newton step to a change of 1 in its score,
        while its curvature fades. Cross such a plateau by doubling the step."""
        cdef index i
        cdef double reached, longest = INFINITY, length = 1.0
        if not (
            -slope < PLATEAU_GAIN * point.objective and self.drift > PLATEAU_DRIFT
            and self.slope_at(trial) < PLATEAU_SLOPE * slope
        ):
            return True
        for i in range(0 if self.penalty.smooth else self.data.size):
            if self.direction[i] != 0.0:
                reached = self.penalty.next_kink(i, point.coef[i], self.direction[i])
                longest = min(longest, (reached - point.coef[i]) / self.direction[i])
        while 2.0 * length < min(longest, 64.0) and self.slope_at(trial) < 0.0:
            reached, length = trial.objective, 2.0 * length
            self.try_length(point, trial, length)
            if not trial.objective <= reached + noise:
                length, longest = 0.5 * length, 0.0
                self.try_length(point, trial, length)
        self.move, self.drift = length * self.move, length * self.drift
        return True

    cdef double slope_at(self, Point* point) noexcept nogil:
        """Of the objective along `direction`, just before `point`."""
        cdef index i
        cdef double move, slope = blas.dot(point.gradient, self.direction, self.data.size)
        for i in range(self.data.size if self.penalty.l1 > 0.0 else 0):
            move = self.direction[i]
            slope += self.penalty.l1_at(i) * (move if (point.coef[i] or -move) > 0.0 else -move)
        return slope

    cdef int try_length(self, Point* point, Point* trial, double length) except -1 nogil:
        cdef index i
        for i in range(self.data.size):
            trial.coef[i] = self.penalty.feasible(i, point.coef[i] + length * self.direction[i])
        return self.evaluate(trial)
