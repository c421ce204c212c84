# The loops over a compressed matrix's lines, for every type of value and index.
# Line i holds values[k] at places[k], for k from starts[i] to starts[i + 1].

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

from ogive._kernels.matrix cimport Tile
from ogive._runtime.workspace cimport index

cdef extern from *:
    ctypedef double* unaliased "double* __restrict"

ctypedef fused position:
    int32_t
    int64_t

# The arguments of one operation. Each loop reads only the fields that it needs.
cdef struct Request:
    bint by_columns, square
    index n_rows, n_columns
    index start, stop, width  # rows of X, and the number of vectors
    const double* shift  # NULL if all zero
    const double* vectors
    double* out
    double* scratch
    Tile* tile
    const int32_t* renumbering
    int32_t* out_places
    int64_t* out_starts


cdef inline index first_from(
    const position[::1] places, index low, index high, index row
) noexcept nogil:
    """The first k in low … high with places[k] ≥ row."""
    cdef index middle
    while low < high:
        middle = (low + high) // 2
        if places[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline (index, index) entries_in_block(
    const position[::1] places, const int64_t[::1] starts, index line, Request* request
) noexcept nogil:
    cdef index low = starts[line], high = starts[line + 1]
    if request.by_columns and request.start > 0:
        low = first_from(places, low, high, request.start)
    if request.by_columns and request.stop < request.n_rows:
        high = first_from(places, low, high, request.stop)
    return low, high


cdef inline double entry(double value, index line, index place, Request* request) noexcept nogil:
    if request.shift != NULL:
        value -= request.shift[line if request.by_columns else place]
    return value * value if request.square else value


cdef inline void add_scaled(
    unaliased out, double scale, const double* vector, index width
) noexcept nogil:
    cdef index c
    for c in range(width):
        out[c] += scale * vector[c]


cdef inline void add_dots(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* given,
) noexcept nogil:
    """out += lines @ vectors"""
    cdef Request request = given[0]
    cdef index i, k, low, high, width = request.width
    cdef index first = 0 if request.by_columns else request.start
    cdef const double* vectors = request.vectors - (request.start - first) * width
    cdef double a, b
    for i in range(first, request.n_columns if request.by_columns else request.stop):
        low, high = entries_in_block(places, starts, i, &request)
        if width > 1:
            for k in range(low, high):
                a = entry(values[k], i, places[k], &request)
                add_scaled(request.out + (i - first) * width, a, vectors + places[k] * width, width)
            continue
        a = b = 0.0
        while low + 2 <= high and request.shift == NULL and not request.square:
            a += values[low] * vectors[places[low]]
            b += values[low + 1] * vectors[places[low + 1]]
            low += 2
        for k in range(low, high):
            a += entry(values[k], i, places[k], &request) * vectors[places[k]]
        request.out[i - first] += a + b


cdef inline void add_lines(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* given,
) noexcept nogil:
    """out += lines.T @ vectors"""
    cdef Request request = given[0]
    cdef index i, k, low, high, width = request.width
    cdef index first = 0 if request.by_columns else request.start
    cdef double* out = request.out - (request.start - first) * width
    cdef const double* weights
    cdef double weight
    for i in range(first, request.n_columns if request.by_columns else request.stop):
        low, high = entries_in_block(places, starts, i, &request)
        weights = request.vectors + (i - first) * width
        weight = weights[0]
        if width > 1:
            for k in range(low, high):
                weight = entry(values[k], i, places[k], &request)
                add_scaled(out + places[k] * width, weight, weights, width)
        elif request.shift == NULL and not request.square:
            for k in range(low, high):
                out[places[k]] += weight * values[k]
        else:
            for k in range(low, high):
                out[places[k]] += weight * entry(values[k], i, places[k], &request)


cdef inline void count_entries(
    const position[::1] places, const int64_t[::1] starts, Request* request
) noexcept nogil:
    """Add each column's number of entries in the rows with weight (`vectors`, or all rows)."""
    cdef index i, k, low, high, row, column
    for i in range(
        0 if request.by_columns else request.start,
        request.n_columns if request.by_columns else request.stop,
    ):
        low, high = entries_in_block(places, starts, i, request)
        for k in range(low, high):
            row = places[k] if request.by_columns else i
            column = i if request.by_columns else places[k]
            request.out[column] += request.vectors == NULL or request.vectors[row] > 0.0


cdef inline void put(Request* request, index r, index a, double value) noexcept nogil:
    cdef Tile* tile = request.tile
    if request.shift != NULL:
        value -= request.shift[tile.columns[a]]
    value *= tile.factors[r * tile.n_groups + tile.groups[a]]
    if tile.single:
        (<float*> request.out)[r * tile.n_columns + a] = <float> value
    else:
        request.out[r * tile.n_columns + a] = value


cdef inline void gather_rows(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* request,
) noexcept nogil:
    cdef Tile* tile = request.tile
    cdef index r, k, a
    for r in range(tile.n_rows):
        for k in range(starts[tile.rows[r]], starts[tile.rows[r] + 1]):
            a = tile.first_use[places[k]]
            while a >= 0:
                put(request, r, a, values[k])
                a = tile.next_use[a]


cdef inline void gather_columns(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* request,
) noexcept nogil:
    cdef Tile* tile = request.tile
    cdef index r, k, a, high
    for a in range(tile.n_features):
        high = starts[tile.columns[a] + 1]
        k, r = first_from(places, starts[tile.columns[a]], high, tile.rows[0]), 0
        while k < high and r < tile.n_rows:
            if places[k] == tile.rows[r]:
                put(request, r, a, values[k])
            k, r = k + (places[k] <= tile.rows[r]), r + (places[k] >= tile.rows[r])


cdef inline void add_row_pairs(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* request,
) noexcept nogil:
    cdef Tile* tile = request.tile
    cdef index r, k, a, b, count, size = tile.n_columns
    cdef double* entries = request.scratch
    cdef int* uses = <int*> (request.scratch + size)
    cdef const double* factors
    cdef double* line
    cdef double value
    for r in range(tile.n_rows):
        factors, count = tile.factors + r * tile.n_groups, 0
        for k in range(starts[tile.rows[r]], starts[tile.rows[r] + 1]):
            a = tile.first_use[places[k]]
            value = values[k] - (0.0 if request.shift == NULL else request.shift[places[k]])
            while a >= 0 and count < tile.n_features:
                uses[count], entries[count] = a, value * factors[tile.groups[a]]
                a, count = tile.next_use[a], count + 1
        for a in range(tile.n_features, size):
            uses[count], entries[count] = a, factors[tile.groups[a]]
            count += 1
        for a in range(count):
            line, value = request.out + uses[a] * size, entries[a]
            for b in range(a, count):
                line[uses[b]] += value * entries[b]


cdef inline void filter_rows(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* given,
) noexcept nogil:
    """Copy the entries whose column has a new number. Writing them all avoids a branch."""
    cdef Request request = given[0]
    cdef index i, k, size = 0
    cdef int32_t place
    request.out_starts[0] = 0
    for i in range(request.n_rows):
        for k in range(starts[i], starts[i + 1]):
            place = request.renumbering[places[k]]
            request.out[size], request.out_places[size] = values[k], place
            size += place >= 0
        request.out_starts[i + 1] = size
