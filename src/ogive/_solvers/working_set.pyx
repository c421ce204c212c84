"""Which coordinates an L1 problem works on: the support and the zeros most eager to move."""

cimport cython
from libc.math cimport INFINITY, fabs, nextafter

from ogive._runtime.vectors cimport uniform

cdef enum:
    LEAST_ROOM = 50  # for newcomers; less means more rounds, more means dearer ones

cdef double ROOM_PER_SUPPORT = 0.6
cdef double LEAST_URGE = 0.25  # a zero below it will not move soon
cdef double EVERYTHING_FROM = 0.7  # of all coordinates; leaving out fewer saves nothing


cdef inline index move_forward(double* values, index count, double level) noexcept nogil:
    """Put the values above `level` first, and count them. A branch here would be missed."""
    cdef index i, n_above = 0
    cdef double value
    for i in range(count):
        value = values[i]
        values[i], values[n_above] = values[n_above], value
        n_above += value > level
    return n_above


cdef double largest(double* values, index count, index rank) noexcept nogil:
    """The value with `rank` larger ones before it, by quickselect. Reorders `values`."""
    cdef index n_above
    cdef double pivot
    while True:
        pivot = values[<index> (uniform(0, count) * count)]
        n_above = move_forward(values, count, pivot)
        if rank < n_above:
            count = n_above
            continue
        n_above += move_forward(values + n_above, count - n_above, nextafter(pivot, 0.0))
        if rank < n_above:
            return pivot
        values, count, rank = values + n_above, count - n_above, rank - n_above


@cython.final
cdef class WorkingSet(Workspace):
    def __init__(self, Penalty penalty):
        self.penalty = penalty

    cdef int reset(self) except -1 nogil:
        self.is_everything, self.size, self.least_size = True, self.penalty.size, 0
        return 0

    cdef inline double urge(self, index i, double gradient) noexcept nogil:
        """A zero's gradient over its L1 strength: above 1, it should move. Never NaN."""
        cdef double strength = self.penalty.l1_at(i)
        if strength == 0.0:
            return INFINITY
        if self.penalty.lower != NULL and (
            self.penalty.lower[i] >= 0.0 if gradient > 0.0 else self.penalty.upper[i] <= 0.0
        ):
            return 0.0
        return max(0.0, fabs(gradient) / strength)

    cdef index count_eager(self, const double* gradient, double level) noexcept nogil:
        """Coordinates whose urge is above `level`."""
        cdef index i, count = 0
        for i in range(self.penalty.size):
            count += self.urge(i, gradient[i]) > level
        return count

    cdef index count_violators(self, const double* gradient, double level) noexcept nogil:
        """Coordinates outside the set whose urge is above `level`."""
        cdef index i, count = 0
        cdef const double* weights = self.penalty.l1_weights
        cdef double limit = level * self.penalty.l1
        for i in range(0 if self.is_everything else self.penalty.size):
            if gradient[i] * gradient[i] > (limit * weights[i]) ** 2 and not self.is_member[i]:
                count += self.urge(i, gradient[i]) > level
        return count

    cdef int choose(
        self, const double* coef, const double* gradient, index n_violators, index cheap_room
    ) except -1 nogil:
        cdef index i, n_needed = 0, n_ranked = 0, total = self.penalty.size
        self.reserve(&self.urges, total)
        self.reserve(&self.ranking, total)
        self.reserve_bytes(<void**> &self.is_member, total)
        for i in range(total):
            self.urges[i] = INFINITY if coef[i] != 0.0 else self.urge(i, gradient[i])
            n_needed += self.urges[i] == INFINITY
            self.ranking[n_ranked] = self.urges[i]
            n_ranked += (LEAST_URGE < self.urges[i]) & (self.urges[i] < INFINITY)
        self.room = max(<index> (ROOM_PER_SUPPORT * n_needed), LEAST_ROOM)
        n_violators = max(min(n_violators, 2 * n_needed), min(2 * n_violators, cheap_room))
        self.room = max(self.room, n_violators, self.least_size - n_needed)
        self.size = n_needed + min(self.room, n_ranked)
        self.is_everything = n_needed + self.room >= EVERYTHING_FROM * total
        if self.is_everything:
            self.size = total
            return 0
        cdef double threshold = LEAST_URGE
        if self.room < n_ranked:
            threshold = largest(self.ranking, n_ranked, self.room - 1)
        cdef index n_ties = self.size, count = 0
        for i in range(total):
            n_ties -= self.urges[i] > threshold
        self.reserve_indices(&self.coordinates, self.size)
        for i in range(total):
            self.is_member[i] = self.urges[i] > threshold or (
                self.urges[i] == threshold and n_ties > 0
            )
            if self.is_member[i]:
                n_ties -= self.urges[i] == threshold
                self.coordinates[count] = i
                count += 1
        return 0
