"""A compressed matrix's indices: the check that makes them safe, and the columns they use."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from ogive._kernels.hints cimport prefetch_range

import numpy as np

cdef enum:
    RUN_ENTRIES = 128  # between two doses of prefetching
    FETCH_AHEAD = 1024  # entries; covers the latency of memory

ctypedef fused position:
    int32_t
    int64_t

cpdef enum Structure:
    SORTED
    UNSORTED
    DUPLICATES
    BAD_POINTERS
    BAD_INDICES


cdef Structure check_order(
    const position[::1] places, const int64_t[::1] starts, Py_ssize_t line_length
) noexcept nogil:
    """Reads the indices from memory once, in a loop of their own width that vectorises."""
    cdef Py_ssize_t i, k, run, stop, n_lines = starts.shape[0] - 1, descents = 0
    cdef position count, outside = 0, last = line_length - 1
    if starts[0] != 0 or starts[n_lines] > places.shape[0]:
        return BAD_POINTERS
    for i in range(n_lines):
        if starts[i] > starts[i + 1]:
            return BAD_POINTERS
    if starts[n_lines]:
        outside = not 0 <= places[0] <= last
    i = 1
    for run in range(starts[n_lines] // RUN_ENTRIES + 1):
        count, stop = 0, min((run + 1) * RUN_ENTRIES + 1, starts[n_lines])
        if stop + FETCH_AHEAD + RUN_ENTRIES < starts[n_lines]:
            prefetch_range(&places[stop + FETCH_AHEAD], RUN_ENTRIES * sizeof(position))
        for k in range(run * RUN_ENTRIES + 1, stop):
            outside |= (places[k] < 0) | (places[k] > last)
            count += places[k] <= places[k - 1]
        while i < n_lines and starts[i] < stop:  # a new line may start lower
            if 0 < starts[i] < starts[i + 1]:
                count -= places[starts[i]] <= places[starts[i] - 1]
            i += 1
        descents += count
    if outside:
        return BAD_INDICES
    return UNSORTED if descents else SORTED


cdef bint has_duplicates(
    const position[::1] places, const int64_t[::1] starts, int32_t[::1] last_line
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef bint repeated = False
    for i in range(starts.shape[0] - 1):
        for k in range(starts[i], starts[i + 1]):
            repeated |= last_line[places[k]] == i + 1
            last_line[places[k]] = i + 1
    return repeated


def inspect(
    const position[::1] indices, const int64_t[::1] indptr, Py_ssize_t line_length, bint thorough
):
    """Classify the structure. Duplicates count as UNSORTED unless `thorough`."""
    cdef Structure found
    cdef int32_t[::1] last_line
    with nogil:
        found = check_order(indices, indptr, line_length)
    if found == UNSORTED and thorough:
        last_line = np.zeros(line_length, np.int32)
        with nogil:
            if has_duplicates(indices, indptr, last_line):
                found = DUPLICATES
    return found


cdef inline int64_t count_bits(uint64_t word) noexcept nogil:
    word -= (word >> 1) & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56


cdef inline int64_t inside(uint64_t column, uint64_t width) except -1 nogil:
    if column >= width:
        raise IndexError("A column is out of range.")
    return column


cdef class ColumnSet:
    """Some of `width` columns. At one bit for each, millions of them stay in the cache."""

    cdef uint64_t[::1] words
    cdef uint64_t width

    def __cinit__(self, Py_ssize_t width):
        self.words, self.width = np.zeros(width // 64 + 1, np.uint64), width

    def __len__(self):
        return self.counts_before()[self.words.shape[0]]

    def add(self, const position[::1] columns):
        cdef uint64_t* words = &self.words[0]
        cdef uint64_t column, width = self.width
        cdef Py_ssize_t k
        with nogil:
            for k in range(columns.shape[0]):
                column = inside(columns[k], width)
                words[column >> 6] |= 1ULL << (column & 63)

    def members(self):
        """In rising order."""
        cdef int64_t[::1] members = np.empty(len(self), np.int64)
        cdef Py_ssize_t i, count = 0
        cdef uint64_t word
        for i in range(self.words.shape[0]):
            word = self.words[i]
            while word:
                members[count] = 64 * i + count_bits(~word & (word - 1))
                word &= word - 1
                count += 1
        return members.base

    def ranks(self, const position[::1] columns):
        """For each of `columns`, how many members lie below it."""
        cdef int64_t[::1] before = self.counts_before()
        cdef position[::1] ranks = np.empty_like(columns)
        cdef const uint64_t* words = &self.words[0]
        cdef uint64_t column, width = self.width
        cdef Py_ssize_t k
        with nogil:
            for k in range(columns.shape[0]):
                column = inside(columns[k], width)
                ranks[k] = <position> (
                    before[column >> 6]
                    + count_bits(words[column >> 6] & ((1ULL << (column & 63)) - 1))
                )
        return ranks.base

    cdef int64_t[::1] counts_before(self):
        """The members before each word, and last, all of them."""
        cdef int64_t[::1] counts = np.zeros(self.words.shape[0] + 1, np.int64)
        cdef Py_ssize_t i
        for i in range(self.words.shape[0]):
            counts[i + 1] = counts[i] + count_bits(self.words[i])
        return counts
