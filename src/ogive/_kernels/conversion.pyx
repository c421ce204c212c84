"""Arrays in forms that the other kernels do not read: narrow or whole numbers, and labels."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcmp, memcpy

from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport ceil_divide
from ogive._runtime.workspace cimport index

import numpy as np

cdef enum:
    TASK_ENTRIES = 1 << 19  # a huge page of float32, so that threads do not wait on one fault

ctypedef fused short_integer:
    int8_t
    uint8_t
    int16_t
    uint16_t

ctypedef fused long_integer:
    int32_t
    int64_t

cdef enum Source:
    HALF
    INT8
    UINT8
    INT16
    UINT16
    INT32
    INT64

SOURCES = {
    np.dtype(np.float16): HALF, np.dtype(np.int8): INT8, np.dtype(np.uint8): UINT8,
    np.dtype(np.bool_): UINT8, np.dtype(np.int16): INT16, np.dtype(np.uint16): UINT16,
    np.dtype(np.int32): INT32, np.dtype(np.int64): INT64,
}

cdef struct Job:
    Source source
    const uint8_t* values
    uint8_t* out
    index size, value_bytes, out_bytes


cdef void halves_to_singles(const uint16_t* values, uint32_t* out, index count) noexcept nogil:
    """On the bits, with masks for branches and no subnormal arithmetic, so that it vectorises."""
    cdef uint32_t half, magnitude, bits, small_bits, is_small, is_special
    cdef float small
    cdef index i
    for i in range(count):
        half = values[i]
        magnitude = half & 0x7FFF
        small = <float> <int32_t> magnitude * <float> 5.9604644775390625e-08  # 2⁻²⁴
        memcpy(&small_bits, &small, 4)
        # The exponent's bias goes from 15 to 127; infinity and NaN get the top exponent.
        is_special = 0U - ((0x7BFFU - magnitude) >> 31)
        bits = (magnitude << 13) + 0x38000000U + (is_special & 0x38000000U)
        is_small = 0U - ((magnitude - 0x0400U) >> 31)
        out[i] = (small_bits & is_small) | (bits & ~is_small) | ((half ^ magnitude) << 16)


cdef void to_singles(const short_integer* values, float* out, index count) noexcept nogil:
    cdef index i
    for i in range(count):
        out[i] = values[i]


cdef void to_doubles(const long_integer* values, double* out, index count) noexcept nogil:
    cdef index i
    for i in range(count):
        out[i] = <double> values[i]


cdef void convert_part(void* context, index number, int slot) noexcept nogil:
    cdef Job* job = <Job*> context
    cdef index start = number * TASK_ENTRIES, count = min(<index> TASK_ENTRIES, job.size - start)
    cdef const uint8_t* values = job.values + start * job.value_bytes
    cdef uint8_t* out = job.out + start * job.out_bytes
    if job.source == HALF:
        halves_to_singles(<const uint16_t*> values, <uint32_t*> out, count)
    elif job.source == INT8:
        to_singles(<const int8_t*> values, <float*> out, count)
    elif job.source == UINT8:
        to_singles(values, <float*> out, count)
    elif job.source == INT16:
        to_singles(<const int16_t*> values, <float*> out, count)
    elif job.source == UINT16:
        to_singles(<const uint16_t*> values, <float*> out, count)
    elif job.source == INT32:
        to_doubles(<const int32_t*> values, <double*> out, count)
    else:
        to_doubles(<const int64_t*> values, <double*> out, count)


def to_floats(array, Team team):
    """A contiguous, aligned array of one of `SOURCES`, as float32 if that is exact, or float64."""
    if not (array.flags.forc and array.flags.aligned and array.size):
        raise ValueError("The array must be contiguous, aligned and not empty.")
    result = np.empty_like(array, np.float32 if array.itemsize <= 2 else np.float64)
    cdef const uint8_t[::1] values = array.ravel("K").view(np.uint8)
    cdef uint8_t[::1] out = result.ravel("K").view(np.uint8)
    cdef Job job = Job(
        SOURCES[array.dtype], &values[0], &out[0], array.size, array.itemsize, result.itemsize
    )
    with nogil:
        team.run(convert_part, &job, ceil_divide(job.size, TASK_ENTRIES), 0.3 * job.size)
    return result


cdef inline uint64_t hash_bytes(const char* item, index size) noexcept nogil:
    cdef uint64_t word, mixed = 0
    cdef index k
    for k in range(size // 8):
        memcpy(&word, item + 8 * k, 8)
        mixed = (mixed ^ (mixed >> 32) ^ word) * 0x9E3779B97F4A7C15ULL
    for k in range(size // 8 * 8, size):
        mixed = (mixed ^ (mixed >> 32) ^ <uint8_t> item[k]) * 0x9E3779B97F4A7C15ULL
    return mixed >> 40


cdef inline index number_items(
    const char* items, index size, index[::1] groups, index[::1] firsts, int32_t[::1] table
) noexcept nogil:
    """The count of groups, or −1 if there are too many. `table` holds a group's number plus 1."""
    cdef index i, place, count = 0, mask = table.shape[0] - 1
    for i in range(groups.shape[0]):
        place = hash_bytes(items + i * size, size) & mask
        while table[place] and memcmp(
            items + i * size, items + firsts[table[place] - 1] * size, size
        ):
            place = (place + 1) & mask
        if not table[place]:
            if count == firsts.shape[0]:
                return -1
            firsts[count], table[place] = i, count + 1
            count += 1
        groups[i] = table[place] - 1
    return count


def group_copies(vector, int limit):
    """Group a contiguous vector's items by their bytes, which for objects is by identity.

    Returns each group's first row and each row's group, or None past `limit` groups.
    """
    cdef index[::1] groups = np.empty(len(vector), np.intp), firsts = np.empty(limit, np.intp)
    cdef int32_t[::1] table = np.zeros(4 << (<object> limit).bit_length(), np.int32)
    cdef Py_buffer items
    cdef index count = -1
    PyObject_GetBuffer(vector, &items, PyBUF_C_CONTIGUOUS)
    if items.ndim == 1 and items.itemsize == 8:  # a constant size inlines the comparison
        count = number_items(<const char*> items.buf, 8, groups, firsts, table)
    elif items.ndim == 1:
        count = number_items(<const char*> items.buf, items.itemsize, groups, firsts, table)
    PyBuffer_Release(&items)
    return None if count < 0 else (firsts.base[:count], groups.base)


ctypedef fused item_bits:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef index mark_others(const item_bits* items, index count, double* is_other) noexcept nogil:
    """The first row that differs from row 0, or 0 unless there are exactly two values."""
    cdef index i, other = 1, matches = 0
    while other < count and items[other] == items[0]:
        other += 1
    if other >= count:
        return 0
    cdef item_bits first = items[0], second = items[other]
    for i in range(count):
        matches += (items[i] == first) | (items[i] == second)
        is_other[i] = <int32_t> (items[i] == second)
    return other if matches == count else 0


def split_in_two(vector):
    """The two values of a contiguous vector of numbers, rising, and which each row has, as floats.

    None unless there are exactly two bit patterns, of at most 8 bytes, and they have an order.
    """
    codes = np.empty(len(vector))
    cdef Py_buffer items, marks
    cdef index other = 0, count = len(codes)
    PyObject_GetBuffer(vector, &items, PyBUF_C_CONTIGUOUS)
    PyObject_GetBuffer(codes, &marks, PyBUF_C_CONTIGUOUS)
    cdef index size = items.itemsize if items.ndim == 1 else 0
    if size == 8:
        other = mark_others(<const uint64_t*> items.buf, count, <double*> marks.buf)
    elif size == 4:
        other = mark_others(<const uint32_t*> items.buf, count, <double*> marks.buf)
    elif size == 2:
        other = mark_others(<const uint16_t*> items.buf, count, <double*> marks.buf)
    elif size == 1:
        other = mark_others(<const uint8_t*> items.buf, count, <double*> marks.buf)
    PyBuffer_Release(&items)
    PyBuffer_Release(&marks)
    if not other:
        return None
    pair, first, second = np.empty(2, vector.dtype), vector[0], vector[other]
    if first < second:
        pair[0], pair[1] = first, second
        return pair, codes
    pair[0], pair[1] = second, first
    return (pair, np.subtract(1.0, codes, codes)) if second < first else None
