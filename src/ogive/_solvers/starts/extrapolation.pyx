"""A path's next solution, guessed from the last three.

Coefficients and gradients are extrapolated with the same weights, so they still belong together,
to third order, however loosely each solution was found. A Gram step from that pair then meets
the kinks and bounds, and needs no pass. The other steps follow a straight line.
"""

from libc.math cimport NAN, fabs, isnan
from libc.string cimport memset

cdef double LONGEST_RATIO = 2.0  # of a step to the one before; a longer reach guesses badly


cdef class Extrapolation(Workspace):
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty

    cdef void forget(self) noexcept nogil:
        self.n_solutions = 0

    cdef int guess(
        self, Point* point, double step, Gram gram, bint by_gram, double* out
    ) except -1 nogil:
        """From `point`, the last solution, `step` further on. Returns whether there is a guess."""
        cdef index size = self.data.n_coordinates * sizeof(Past)
        if self.n_solutions == 0:
            self.reserve_bytes(<void**> &self.pasts, size)
            memset(self.pasts, 0, size)
            self.steps[0] = self.steps[1] = 0.0
        cdef index order = self.choose_weights(step)
        if order and not (by_gram and self.solve_model(point, order, gram, out)):
            self.draw_line(point, step / self.steps[0], out)
        self.remember(point, step)
        return order > 0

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

    cdef int solve_model(self, Point* point, index order, Gram gram, double* out) except -1 nogil:
        """Minimise a model whose gradient changes as extrapolated along the extrapolated move.
        A coordinate outside an earlier working set was zero there, with no known gradient."""
        cdef index i, k, n_known, size = self.data.size
        cdef double coef, gradient, l2
        cdef Past* past
        self.reserve(&self.move, 2 * size)
        cdef double* change = self.move + size
        for i in range(size):
            past = self.pasts + self.data.coordinate(i)
            n_known = self.n_solutions - past.since if past.until == self.n_solutions else 0
            coef, l2 = point.coef[i], self.penalty.l2_at(i)
            gradient = point.gradient[i] - l2 * coef
            self.move[i] = change[i] = 0.0
            for k in range(order):
                self.move[i] += self.weights[k] * ((past.coef[k] if k < n_known else 0.0) - coef)
                change[i] += self.weights[k] * (past.gradient[k] - gradient)
            change[i] = change[i] + l2 * self.move[i] if n_known >= order else NAN
        gram.multiply(self.move, out)
        for i in range(size):
            change[i] = point.gradient[i] + (0.0 if isnan(change[i]) else change[i] - out[i])
        return gram.minimise(point.coef, change, out)

    cdef void draw_line(self, Point* point, double ratio, double* out) noexcept nogil:
        cdef index place
        cdef double value, move, kink
        cdef Past* past
        for place in range(self.data.size):
            past = self.pasts + self.data.coordinate(place)
            value = point.coef[place]
            move = ratio * (value - (past.coef[0] if past.until == self.n_solutions else 0.0))
            move = 0.0 if self.penalty.on_kink(place, value) else move
            kink = self.penalty.next_kink(place, value, move)
            value = kink if fabs(move) > fabs(kink - value) else value + move
            out[place] = value

    cdef void remember(self, Point* point, double step) noexcept nogil:
        cdef index place
        cdef Past* past
        for place in range(self.data.size):
            past = self.pasts + self.data.coordinate(place)
            if past.until != self.n_solutions:
                past.since = self.n_solutions
            past.until = self.n_solutions + 1
            past.coef[1], past.gradient[1] = past.coef[0], past.gradient[0]
            past.coef[0] = point.coef[place]
            past.gradient[0] = point.gradient[place] - self.penalty.l2_at(place) * past.coef[0]
        self.steps[0], self.steps[1] = step, self.steps[0]
        self.n_solutions += 1
