"""Adding one number to a feature's coefficients for all classes changes no probability.

The Hessian is singular along such a gauge direction, and only the penalty chooses a point on it.
So linear solves leave it out, and the choice is made exactly, a feature at a time.
"""

from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from ogive._runtime.long_vectors cimport over

cdef double FAINT_L2 = 1e-6  # of a coordinate's curvature; a solve can rely on a stronger one

cdef struct Gauged:
    void* data
    void* penalty
    double* vector


cdef bint starts_feature(Data data, index place) noexcept nogil:
    """Whether all classes of one feature, or all intercepts, stand from `place` on."""
    cdef index last = place + data.n_outputs - 1
    return (
        data.has_gauge
        and last < data.size
        and data.groups[place] == 0
        and data.coordinate(last) - data.coordinate(place) == last - place
    )


cdef inline void subtract_mean(double* values, index count) noexcept nogil:
    cdef index k
    cdef double mean = 0.0
    for k in range(count):
        mean += values[k]
    mean /= count
    for k in range(count):
        values[k] -= mean


cdef double remove_range(void* context, index first, index last) noexcept nogil:
    cdef Gauged of = (<Gauged*> context)[0]
    cdef index place = first, width = (<Data> of.data).n_outputs
    while place < last:
        if not starts_feature(<Data> of.data, place):
            place += 1
            continue
        if (<Penalty> of.penalty).is_smooth_at(place):
            subtract_mean(of.vector + place, width)
        place += width
    return 0.0


cdef void remove_gauge(Data data, Penalty penalty, double* vector) noexcept nogil:
    """Under a smooth penalty a feature's coefficients add up to zero, and so must its steps."""
    cdef Gauged gauged = Gauged(<void*> data, <void*> penalty, vector)
    if data.has_gauge:
        over(data.team, remove_range, &gauged, data.size, 1)


cdef void settle_gauge(Data data, Penalty penalty, double* coef) noexcept nogil:
    """Move each feature along its gauge to the lowest penalty."""
    cdef index place
    if penalty.smooth:
        return
    remove_gauge(data, penalty, coef)
    for place in range(data.size if data.n_outputs > 1 else 0):
        if starts_feature(data, place) and not penalty.is_smooth_at(place):
            while slide(penalty, place, data.n_outputs, coef + place, 1.0):
                pass
            while slide(penalty, place, data.n_outputs, coef + place, -1.0):
                pass


cdef bint slide(Penalty penalty, index place, index width, double* coef, double way) noexcept nogil:
    """One way, to the minimum or the next kink. True at a kink. A flat stretch is crossed too if
    no class is on a kink yet, since one that is makes the face's Hessian regular."""
    cdef index k
    cdef double kink, room = INFINITY, slope = 0.0, balance = 0.0, l2 = penalty.l2_at(place)
    cdef bint is_held = False
    if l2 == 0.0 == penalty.l1_at(place):  # take the smallest norm: a far bound would cost digits
        l2 = 1.0
    for k in range(width):
        balance += 1.0 if way * coef[k] >= 0.0 else -1.0
        slope += way * l2 * coef[k]
        room = min(room, fabs(penalty.next_kink(place, coef[k], way) - coef[k]))
        is_held |= penalty.on_kink(place, coef[k])
    slope += balance * penalty.l1_at(place)
    if not (slope < 0.0 or slope == 0.0 == l2 and not is_held):
        return False
    cdef double length = min(room, -slope / (width * l2)) if l2 > 0.0 else room
    if not 0.0 < length < INFINITY:
        return False
    for k in range(width):
        kink = penalty.next_kink(place, coef[k], way)
        coef[k] = kink if fabs(kink - coef[k]) <= length else coef[k] + way * length
    return length == room


cdef void hold_one_class(
    Data data, Penalty penalty, const double* coef, const double* diagonal, char* face
) noexcept nogil:
    """Where a face has all classes of a feature whose gauge has kinks, take one out of it: if
    possible the one whose kink holds the feature in place."""
    cdef index place, k, held, n_members, width = data.n_outputs
    cdef double pull, distance, least
    for place in range(data.size if width > 1 and not penalty.smooth else 0):
        if not starts_feature(data, place) or penalty.is_smooth_at(place):
            continue
        held, n_members, pull, least = place, 0, 0.0, INFINITY
        for k in range(place, place + width):
            n_members += face[k] != 0 and penalty.l2_at(k) <= FAINT_L2 * diagonal[k]
            pull -= penalty.l2_at(k) * coef[k] + penalty.l1_at(k) * ((coef[k] > 0) - (coef[k] < 0))
        for k in range(place, place + width if n_members == width else place):
            distance = fabs(penalty.next_kink(k, coef[k], pull) - coef[k])
            if coef[k] == 0.0 < penalty.l1_at(k):
                distance = 0.0
            if distance < least:
                held, least = k, distance
        face[held] &= n_members < width


cdef void complete_features(Data data, Penalty penalty, char* face) noexcept nogil:
    """`remove_gauge` moves all classes of a feature, so a face must hold all or none."""
    cdef index place, k, width = data.n_outputs
    cdef char any_member
    for place in range(data.size if width > 1 else 0):
        if starts_feature(data, place) and penalty.is_smooth_at(place):
            any_member = False
            for k in range(place, place + width):
                any_member |= face[k]
            memset(face + place, any_member, width)


cdef void share_roundings(Data data, double* roundings) noexcept nogil:
    """A feature's slopes add up to zero, so none is known better than the others are."""
    cdef index place, k, width = data.n_outputs
    cdef double largest
    for place in range(data.size if width > 1 else 0):
        if starts_feature(data, place):
            largest = 0.0
            for k in range(place, place + width):
                largest = max(largest, roundings[k])
            for k in range(place, place + width):
                roundings[k] = largest
