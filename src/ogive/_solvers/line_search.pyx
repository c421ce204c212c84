"""Shortens or lengthens a proposed step."""

from libc.math cimport INFINITY, fabs, isfinite, sqrt

from ogive._runtime.long_vectors cimport combine, dot
from ogive._runtime.vectors cimport clip
from ogive._runtime.workspace cimport index

cdef enum:
    MAX_TRIALS = 60

cdef double SUFFICIENT_DECREASE = 1e-4  # Armijo's share of the slope
cdef double STRAIGHT_DECREASE = 0.9  # and Goldstein's; a lower one would bisect more often
cdef double PLATEAU_GAIN = 1e-6  # of the objective; a step that gains more is not on a plateau
cdef double LONGEST_STEP = 2048.0  # times the proposal; enough for a probability to underflow
cdef double PLATEAU_DRIFT = 0.5  # a Newton step on a plateau has a drift of 1
cdef double PLATEAU_SLOPE = 0.25  # and leaves 1/e of its slope
cdef double PARABOLA_ERROR = 0.03  # of the fall along the tangent, up to which a secant will do
cdef double FARTHEST = 8.0  # widths of a bracket, up to which a secant is extrapolated
cdef double EDGE = 0.1  # of a bracket, kept clear at each end so that it shrinks
cdef double DEEPEST_CUT = 0.01  # of a length, by one trial
cdef double SETTLED_LENGTH = 0.15  # a smaller relative change is not worth another look

# The objective at one length of the line.
cdef struct Sample:
    double length, value, slope


cdef double interpolate(Sample a, Sample b, double noise, bint* is_sure) noexcept nogil:
    """Where the objective is lowest, by a parabola if that fits, and else by a cubic."""
    cdef double width = b.length - a.length, chord = (b.value - a.value) / width
    cdef double bend = a.slope + b.slope - 3.0 * chord
    cdef double misfit = fabs(chord - 0.5 * (a.slope + b.slope))
    is_sure[0] = misfit <= PARABOLA_ERROR * -a.slope + noise / width
    if is_sure[0] or b.slope < 0.0:
        return a.length + width * clip(a.slope / min(a.slope - b.slope, -1e-300), 0.0, FARTHEST)
    cdef double root = sqrt(bend * bend - a.slope * b.slope)
    cdef double share = (root + bend - a.slope) / (b.slope - a.slope + 2.0 * root)
    return a.length + width * (clip(share, EDGE, 1.0 - EDGE) if isfinite(share) else DEEPEST_CUT)


cdef class LineSearch(Workspace):
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty

    cdef int evaluate(self, Point* point) except -1 nogil:
        self.data.evaluate(point.coef, &point.loss, point.gradient)
        self.complete(point)
        return 0

    cdef void complete(self, Point* point) noexcept nogil:
        self.penalty.add_l2(point.coef, self.penalty.l2, point.gradient)
        point.objective, point.rough = point.loss + self.penalty.value(point.coef), self.data.rough

    cdef double aim(self, Point* point, Point* trial) noexcept nogil:
        """Set `direction`, and return the objective's slope along it."""
        combine(self.data.team, self.direction, trial.coef, -1.0, point.coef, self.data.size)
        cdef double slope = dot(self.data.team, point.gradient, self.direction, self.data.size)
        return min(slope + self.penalty.l1_change(point.coef, trial.coef), 0.0)

    cdef int minimise(self, Point* point, Point* trial, double noise) except -1 nogil:
        """For a smooth penalty: move `trial` to the line's lowest point, found on stored scores
        and evaluated roughly. Returns whether it is lower, up to `noise`."""
        cdef index _
        cdef bint is_sure
        self.reserve(&self.direction, self.data.size)
        cdef Sample new, last, low = Sample(0.0, point.objective, self.aim(point, trial))
        cdef Sample high = Sample(INFINITY, INFINITY, INFINITY)
        cdef double length = 1.0, l2_term = point.objective - point.loss
        cdef double l2_curvature = self.penalty.l2_norm(self.direction)
        cdef double l2_slope = self.penalty.value(trial.coef) - l2_term - 0.5 * l2_curvature
        self.data.draw_line(point.coef, self.direction)
        for _ in range(MAX_TRIALS):
            new.length, last = length, low
            self.data.along(length, &new.value, &new.slope, NULL)
            new.value += l2_term + length * (l2_slope + 0.5 * length * l2_curvature)
            new.slope += l2_slope + length * l2_curvature
            if new.slope < 0.0:
                low = new
            else:
                high = new
            if high.length == INFINITY:
                length = interpolate(last, low, noise, &is_sure)
            else:
                length = interpolate(low, high, noise, &is_sure)
            if is_sure and length < 0.5 * FARTHEST * new.length or (
                fabs(length - new.length) <= SETTLED_LENGTH * length
            ):
                break
        combine(self.data.team, trial.coef, point.coef, length, self.direction, self.data.size)
        self.data.along(length, &trial.loss, NULL, trial.gradient)
        self.complete(trial)
        self.move, self.drift, trial.rough = self.data.move, self.data.drift, True
        return trial.objective <= point.objective + noise

    cdef int search(self, Point* point, Point* trial, double noise) except -1 nogil:
        """Backtrack from the proposal in `trial` until the objective falls enough, or rises by
        no more than its `noise`. Returns whether it did.

        If it then still falls in a straight line, a row without curvature bars the way farther
        on. Bisect up to that row, or every later step would be as blind to it.
        """
        cdef index _
        cdef double rise, shrink, length = 1.0, too_short = 0.0, too_long = 1.0
        self.reserve(&self.direction, self.data.size)
        cdef double slope = self.aim(point, trial)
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
            if -slope <= noise and not self.changed_curvature():
                break
            if too_short:
                length = 0.5 * (too_short + too_long)
            else:
                shrink = -0.5 * length * slope / (rise - length * slope)  # a parabola's minimum
                length *= clip(shrink, DEEPEST_CUT, 0.5) if isfinite(shrink) else DEEPEST_CUT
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
            -slope < PLATEAU_GAIN * point.objective and self.changed_curvature()
            and self.slope_at(trial) < PLATEAU_SLOPE * slope
        ):
            return True
        for i in range(0 if self.penalty.smooth else self.data.size):
            if self.direction[i] != 0.0:
                reached = self.penalty.next_kink(i, point.coef[i], self.direction[i])
                longest = min(longest, (reached - point.coef[i]) / self.direction[i])
        while 2.0 * length < min(longest, LONGEST_STEP) and self.slope_at(trial) < 0.0:
            reached, length = trial.objective, 2.0 * length
            self.try_length(point, trial, length)
            if not trial.objective <= reached + noise:
                length, longest = 0.5 * length, 0.0
                self.try_length(point, trial, length)
        self.move, self.drift = length * self.move, length * self.drift
        return True

    cdef bint changed_curvature(self) noexcept nogil:
        return self.drift > PLATEAU_DRIFT

    cdef double slope_at(self, Point* point) noexcept nogil:
        """Of the objective along `direction`, just before `point`."""
        cdef index i
        cdef double move
        cdef double slope = dot(self.data.team, point.gradient, self.direction, self.data.size)
        for i in range(self.data.size if self.penalty.l1 > 0.0 else 0):
            move = self.direction[i]
            slope += self.penalty.l1_at(i) * (move if (point.coef[i] or -move) > 0.0 else -move)
        return slope

    cdef int try_length(self, Point* point, Point* trial, double length) except -1 nogil:
        cdef index i
        for i in range(self.data.size):
            trial.coef[i] = self.penalty.feasible(i, point.coef[i] + length * self.direction[i])
        return self.evaluate(trial)
