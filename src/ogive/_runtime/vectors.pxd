from libc.math cimport INFINITY, nextafter
from libc.string cimport memcpy, memset

from ogive._runtime.workspace cimport index


cdef inline void clear(double* values, index count) noexcept nogil:
    memset(values, 0, count * sizeof(double))


cdef inline void copy(double* target, const double* source, index count) noexcept nogil:
    memcpy(target, source, count * sizeof(double))


cdef inline bint all_finite(const double* values, index count) noexcept nogil:
    cdef double spoiled = 0.0
    cdef index i
    for i in range(count):
        if values[i] - values[i] != 0.0:
            spoiled = 1.0
    return spoiled == 0.0


cdef inline double clip(double value, double lowest, double highest) noexcept nogil:
    return lowest if value < lowest else highest if value > highest else value


cdef inline double soft_threshold(double value, double threshold) noexcept nogil:
    return value - clip(value, -threshold, threshold)


cdef inline double median(double a, double b, double c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef inline index ceil_divide(index numerator, index denominator) noexcept nogil:
    return (numerator + denominator - 1) // denominator


cdef inline double uniform(unsigned long long seed, unsigned long long counter) noexcept nogil:
    """A number in [0, 1) that depends on its arguments alone, so on no thread's schedule."""
    cdef unsigned long long bits = (counter + 1) * 0x9E3779B97F4A7C15ULL + seed
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return <long long> (bits >> 11) * (1.0 / 9007199254740992.0)


cdef inline void shuffle(
    index* order, index count, unsigned long long seed, index* n_draws
) noexcept nogil:
    cdef index place, other
    for place in range(count):
        other = place + <index> (uniform(seed, n_draws[0] + place) * (count - place))
        order[place], order[other] = order[other], order[place]
    n_draws[0] += count


cdef inline bint all_zero(const double* values, index count) noexcept nogil:
    cdef index i
    for i in range(count):
        if values[i] != 0.0:
            return False
    return True


cdef inline index move_forward(double* values, index count, double level) noexcept nogil:
    """Put the values above `level` first, and count them. A branch here would be missed."""
    cdef index i, n_above = 0
    cdef double value
    for i in range(count):
        value = values[i]
        values[i], values[n_above] = values[n_above], value
        n_above += value > level
    return n_above


cdef inline double largest(double* values, index count, index rank) noexcept nogil:
    """The value with `rank` larger ones before it, by quickselect. Reorders `values`."""
    cdef index n_above
    cdef double pivot
    while True:
        pivot = values[<index> (uniform(0, count) * count)]
        n_above = move_forward(values, count, pivot)
        if rank < n_above:
            count = n_above
            continue
        n_above += move_forward(values + n_above, count - n_above, nextafter(pivot, -INFINITY))
        if rank < n_above:
            return pivot
        values, count, rank = values + n_above, count - n_above, rank - n_above
