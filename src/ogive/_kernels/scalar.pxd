# The stable functions of one number. None has a branch or calls libm, so a loop over them
# vectorises. They rely on exact rounding: never compile them with reassociation.

from libc.math cimport fabs
from libc.stdint cimport uint64_t

cdef union Bits:
    double value
    uint64_t bits


cdef inline double exp_negative(double x) noexcept nogil:
    """exp(x) for x ≤ 0, as 2ᵏ·exp(r) with |r| ≤ ln(2)/2. NaN stays NaN."""
    cdef Bits scale
    cdef double rounder = 6755399441055744.0  # 1.5·2⁵²: adding it leaves k in the low bits
    x = -746.0 if x < -746.0 else x
    scale.value = x * 1.4426950408889634 + rounder
    cdef double k = scale.value - rounder
    cdef double r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    cdef double r2 = r * r
    # A Chebyshev fit of (exp(r) − 1 − r)/r², split by parity to halve the dependency chain.
    cdef double odd = 2.510038549551032e-08 * r2 + 2.7557268459997064e-06
    cdef double even = 2.7620088445409746e-07 * r2 + 2.4801521295954376e-05
    odd = (odd * r2 + 0.00019841269863053618) * r2 + 0.008333333333330062
    even = (even * r2 + 0.0013888888917213717) * r2 + 0.04166666666662413
    odd = odd * r2 + 0.16666666666666669
    even = even * r2 + 0.5000000000000001
    scale.bits = (scale.bits + 1023 + 64) << 52  # 2ᵏ⁺⁶⁴ is normal, so underflow is gradual
    return (1.0 + (r + r2 * (even + r * odd))) * scale.value * 5.421010862427522e-20


cdef inline double log1p_unit(double x) noexcept nogil:
    """log(1 + x) for 0 ≤ x ≤ 1, as 2·atanh(u/2), after halving 1 + x if it is above √2."""
    cdef bint halved = x > 0.41421356237309503
    cdef double u = 2.0 * (x - 1.0 if halved else x) / (x + (3.0 if halved else 2.0))
    cdef double t = u * u
    cdef double series = 4.460620856355177e-06 * t + 1.8715469335182253e-05
    series = (series * t + 8.878363964686387e-05) * t + 0.00043402756115290075
    series = (series * t + 0.0022321428614061373) * t + 0.01249999999996858
    series = series * t + 0.08333333333333337
    return (u + u * t * series) + (0.6931471805599453 if halved else 0.0)


cdef inline double sigmoid(double z) noexcept nogil:
    """1 / (1 + exp(−z))"""
    cdef double tail = exp_negative(-fabs(z))
    return (1.0 if z > 0.0 else tail) / (1.0 + tail)


cdef inline double log_sigmoid(double z) noexcept nogil:
    """−log(1 + exp(−z))"""
    return (z if z < 0.0 else 0.0) - log1p_unit(exp_negative(-fabs(z)))


cdef inline void exp_from_row_maxima(double* z, Py_ssize_t rows, Py_ssize_t width) noexcept nogil:
    """z = exp(z − z.max(axis=1)): the numerators of a softmax, the largest exactly 1."""
    cdef Py_ssize_t i, k
    cdef double top
    cdef double* row
    for i in range(rows):
        row = z + i * width
        top = row[0]
        for k in range(1, width):
            top = row[k] if row[k] > top else top
        for k in range(width):
            row[k] = 0.0 if row[k] == top else row[k] - top  # also when `top` is infinite
    for i in range(rows * width):
        z[i] = exp_negative(z[i])


cdef inline void softmax_rows(double* z, Py_ssize_t rows, Py_ssize_t width) noexcept nogil:
    """z = exp(z) / exp(z).sum(axis=1)"""
    cdef Py_ssize_t i, k
    cdef double total
    exp_from_row_maxima(z, rows, width)
    for i in range(rows):
        total = 0.0
        for k in range(width):
            total += z[i * width + k]
        total = 1.0 / total
        for k in range(width):
            z[i * width + k] *= total
