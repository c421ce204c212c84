"""Which coordinates an L1 problem works on: the support and the zeros whose slopes are steepest."""

cimport cython
from libc.math cimport INFINITY, fabs

from ogive._runtime.vectors cimport largest

cdef enum:
    LEAST_ROOM = 50  # for newcomers; less means more rounds, more means dearer ones

cdef double ROOM_PER_SUPPORT = 0.6
cdef double LEAST_STEEPNESS = 0.25  # a zero below it will not move soon
cdef double EVERYTHING_FROM = 0.7  # of all coordinates; leaving out fewer saves nothing


@cython.final
cdef class WorkingSet(Workspace):
    def __init__(self, Penalty penalty):
        self.penalty = penalty

    cdef int reset(self) except -1 nogil:
        self.least_size = 0
        return self.take_all()

    cdef int take_all(self) except -1 nogil:
        """All but those that their bounds hold at zero. The first stays if no other would."""
        cdef index i, total = self.penalty.size
        self.is_everything, self.size = True, total if self.penalty.lower == NULL else 0
        if self.size < total:
            self.reserve_indices(&self.coordinates, total + 1)
            for i in range(total):
                self.coordinates[self.size] = i
                self.size += not self.penalty.is_pinned(i)
            if self.size == 0:
                self.coordinates[0], self.size = 0, 1
        return 0

    cdef inline double steepness(self, index i, double gradient) noexcept nogil:
        """A zero's gradient over its L1 strength: above 1 is a KKT violation. Never NaN."""
        cdef double strength = self.penalty.l1_at(i)
        if strength == 0.0:
            return 0.0 if self.penalty.is_pinned(i) else INFINITY
        if self.penalty.lower != NULL and (
            self.penalty.lower[i] >= 0.0 if gradient > 0.0 else self.penalty.upper[i] <= 0.0
        ):
            return 0.0
        return max(0.0, fabs(gradient) / strength)

    cdef index count_steep(self, const double* gradient, double level) noexcept nogil:
        """Coordinates whose steepness is above `level`."""
        cdef index i, count = 0
        for i in range(self.penalty.size):
            count += self.steepness(i, gradient[i]) > level
        return count

    cdef double steepest_zero(self, const double* coef, const double* gradient) noexcept nogil:
        """Among the coordinates that L1 holds."""
        cdef index i
        cdef double steepest = 0.0
        for i in range(self.penalty.size):
            if coef[i] == 0.0 and self.penalty.l1_at(i) > 0.0:
                steepest = max(steepest, self.steepness(i, gradient[i]))
        return steepest

    cdef index count_violators(self, const double* gradient) noexcept nogil:
        """Coordinates outside the set whose slope is past their L1 strength."""
        cdef index i, count = 0
        cdef const double* weights = self.penalty.l1_weights
        cdef double limit = self.penalty.l1
        for i in range(0 if self.is_everything else self.penalty.size):
            if fabs(gradient[i]) > limit * weights[i] and not self.is_member[i]:
                count += self.steepness(i, gradient[i]) > 1.0
        return count

    cdef int choose(
        self, const double* coef, const double* gradient, index n_violators, index cheap_room
    ) except -1 nogil:
        cdef index i, n_needed = 0, n_ranked = 0, total = self.penalty.size
        self.reserve(&self.steepnesses, total)
        self.reserve(&self.ranking, total)
        self.reserve_bytes(<void**> &self.is_member, total)
        for i in range(total):
            self.steepnesses[i] = INFINITY if coef[i] != 0.0 else self.steepness(i, gradient[i])
            n_needed += self.steepnesses[i] == INFINITY
            self.ranking[n_ranked] = self.steepnesses[i]
            n_ranked += (LEAST_STEEPNESS < self.steepnesses[i]) & (self.steepnesses[i] < INFINITY)
        self.room = max(<index> (ROOM_PER_SUPPORT * n_needed), LEAST_ROOM)
        n_violators = max(min(n_violators, 2 * n_needed), min(2 * n_violators, cheap_room))
        self.room = max(self.room, n_violators, self.least_size - n_needed)
        self.size = n_needed + min(self.room, n_ranked)
        self.is_everything = False
        if n_needed + self.room >= EVERYTHING_FROM * total or self.size == 0:
            return self.take_all()
        cdef double threshold = LEAST_STEEPNESS
        if self.room < n_ranked:
            threshold = largest(self.ranking, n_ranked, self.room - 1)
        cdef index n_ties = self.size, count = 0
        for i in range(total):
            n_ties -= self.steepnesses[i] > threshold
        self.reserve_indices(&self.coordinates, self.size)
        for i in range(total):
            self.is_member[i] = self.steepnesses[i] > threshold or (
                self.steepnesses[i] == threshold and n_ties > 0
            )
            if self.is_member[i]:
                n_ties -= self.steepnesses[i] == threshold
                self.coordinates[count] = i
                count += 1
        return 0
