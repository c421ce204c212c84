"""A path's next solution, guessed from the last three.

Coefficients and gradients are extrapolated with the same weights, so they still belong together,
to third order, however loosely each solution was found. A Gram step from that pair then meets
the kinks and bounds, and needs no pass. The other steps follow a straight line.
"""

from libc.math cimport NAN, fabs
from libc.string cimport memset

from ogive._solvers.step cimport Step

cdef double LONGEST_RATIO = 2.0  # of a step to the one before; a longer reach guesses badly


cdef class Trend(Workspace):
    """Set `n_solutions` to 0 to forget the past."""

    def __init__(self, Newton newton):
        self.newton = newton

    cdef int follow(self, double step) except -1 nogil:
        """Move Newton's point, the last solution, on by `step` if the guess there is better."""
        cdef index size = self.newton.data.n_coordinates * sizeof(Past)
        if self.n_solutions == 0:
            self.reserve_bytes(<void**> &self.pasts, size)
            memset(self.pasts, 0, size)
            self.steps[0] = self.steps[1] = 0.0
        cdef index order = self.choose_weights(step)
        if order and not self.foresee(order):
            self.draw_line(step / self.steps[0])
        self.remember(step)
        if not order:
            return 0
        self.newton.evaluate(&self.newton.trial)
        if self.newton.trial.objective <= self.newton.point.objective:
            self.newton.point, self.newton.trial = self.newton.trial, self.newton.point
            self.newton.reach = 0.0
            self.newton.planner.resume(True)
        else:
            self.newton.evaluate(&self.newton.point)
        return 0

    cdef index choose_weights(self, double step) noexcept nogil:
        """Lagrange's, for the earlier solutions. Returns how many of those are of use."""
        cdef double last = self.steps[0], before = self.steps[1]
        if not 0.0 < step / last < LONGEST_RATIO:
            return 0
        if not 0.0 < last / before < LONGEST_RATIO:
            self.weights[0], self.weights[1] = -step / last, 0.0
            return 1
        self.weights[0] = -step * (step + last + before) / (last * before)
        self.weights[1] = step * (step + last) / (before * (last + before))
        return 2

    cdef bint foresee(self, index order) except -1 nogil:
        """A coordinate outside an earlier working set was zero there, with no known gradient."""
        cdef index place, k, n_known
        cdef double coef, gradient, l2
        cdef double* move = self.newton.direction
        cdef double* change = self.newton.trial.gradient
        cdef Past* past
        for place in range(self.newton.data.size):
            past = self.pasts + self.newton.data.coordinate(place)
            n_known = self.n_solutions - past.since if past.until == self.n_solutions else 0
            coef, l2 = self.newton.point.coef[place], self.newton.penalty.l2_at(place)
            gradient = self.newton.point.gradient[place] - l2 * coef
            move[place] = change[place] = 0.0
            for k in range(order):
                move[place] += self.weights[k] * ((past.coef[k] if k < n_known else 0.0) - coef)
                change[place] += self.weights[k] * (past.gradient[k] - gradient)
            change[place] = change[place] + l2 * move[place] if n_known >= order else NAN
        return (<Step> self.newton.planner.current).foresee(
            &self.newton.point, move, change, self.newton.trial.coef
        )

    cdef void draw_line(self, double ratio) noexcept nogil:
        cdef index place
        cdef double value, move, kink
        cdef Past* past
        for place in range(self.newton.data.size):
            past = self.pasts + self.newton.data.coordinate(place)
            value = self.newton.point.coef[place]
            move = ratio * (value - (past.coef[0] if past.until == self.n_solutions else 0.0))
            move = 0.0 if self.newton.penalty.on_kink(place, value) else move
            kink = self.newton.penalty.next_kink(place, value, move)
            value = kink if fabs(move) > fabs(kink - value) else value + move
            self.newton.trial.coef[place] = value

    cdef void remember(self, double step) noexcept nogil:
        cdef index place
        cdef Past* past
        for place in range(self.newton.data.size):
            past = self.pasts + self.newton.data.coordinate(place)
            if past.until != self.n_solutions:
                past.since = self.n_solutions
            past.until = self.n_solutions + 1
            past.coef[1], past.gradient[1] = past.coef[0], past.gradient[0]
            past.coef[0] = self.newton.point.coef[place]
            past.gradient[0] = (
                self.newton.point.gradient[place] - self.newton.penalty.l2_at(place) * past.coef[0]
            )
        self.steps[0], self.steps[1] = step, self.steps[0]
        self.n_solutions += 1
