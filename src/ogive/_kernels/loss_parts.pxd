# What the losses share. Sums run in LANES separate accumulators, so that the loops vectorise
# without reassociation.

from libc.math cimport INFINITY, fabs

from ogive._kernels.loss cimport Curvature
from ogive._runtime.workspace cimport index

cdef enum:
    LANES = 32


cdef inline double lane_sum(double* lanes) noexcept nogil:
    cdef index i
    for i in range(8):
        lanes[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 16] + lanes[i + 24])
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + (
        (lanes[1] + lanes[5]) + (lanes[3] + lanes[7])
    )


cdef inline double lane_maximum(double* lanes) noexcept nogil:
    cdef index i
    for i in range(8):
        lanes[i] = max(max(lanes[i], lanes[i + 8]), max(lanes[i + 16], lanes[i + 24]))
    for i in range(1, 8):
        lanes[0] = max(lanes[0], lanes[i])
    return lanes[0]


cdef inline bint valid_weight(double weight) noexcept nogil:
    return (weight >= 0.0) & (weight < INFINITY)


cdef inline double variance(double y, double residual) noexcept nogil:
    """μ·(1 − μ) for μ = y + residual. Nothing cancels when the row fits well."""
    return (y + residual) * ((1.0 - y) - residual)


cdef inline double change_factor(double old, double new) noexcept nogil:
    cdef double least = 1e-80  # no outlier within float32's range makes a smaller variance matter
    return (max(old, new) + least) / (max(min(old, new), 0.0) + least)


cdef inline double usable(double value, double residual, Curvature kind) noexcept nogil:
    """A probability or a variance, cut off or floored as `kind` says."""
    cdef double lost = 1e-12  # of the residual; a smaller probability has no digits left
    cdef double size = fabs(residual)
    cdef double floor = kind.floor * size if size > 2.0 * value else 0.0
    return max(value if value > max(kind.cutoff, lost * size) else 0.0, floor)
