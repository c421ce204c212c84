# The loops over a compressed matrix's lines, for every type of value and index.
# Line i holds values[k] at places[k], for k from starts[i] to starts[i + 1].

from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from ogive._kernels.hints cimport prefetch_range
from ogive._kernels.matrix cimport Tile
from ogive._runtime.vectors cimport median
from ogive._runtime.workspace cimport index

cdef enum:
    SHIFT_RATIO = 64  # mean over spread, from which a shift is worth its slower loops
    CACHED_COEFFICIENTS = 1 << 16  # more outgrow the L2 cache, and repay prefetching
    FETCH_AHEAD = 512  # entries; covers the latency of memory

ctypedef fused position:
    int32_t
    int64_t

# So many of the vectors are worked on at once, in registers. Each gets its own compiled loop.
cdef struct One:
    double lanes[1]

cdef struct Two:
    double lanes[2]

cdef struct Four:
    double lanes[4]

cdef struct Five:
    double lanes[5]

cdef struct Eight:
    double lanes[8]

ctypedef fused Strip:
    One
    Two
    Four
    Five
    Eight

# The arguments of one operation. Each loop reads only the fields that it needs.
cdef struct Request:
    bint by_columns, square, skip_zeros
    index n_rows, n_columns
    index start, stop, width  # rows of X, and the number of vectors
    index first_line, last_line, upcoming
    const index* sample_rows
    index n_shifted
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


cdef inline double plain_dot(
    const floating[::1] values, const position[::1] places, index low, index high,
    const double* vector,
) noexcept nogil:
    """Two sums hide the adder's latency. The odd entry needs no branch, which would be missed."""
    cdef double a = 0.0, b = 0.0
    cdef index k = low
    if low == high:
        return 0.0
    while k + 1 < high:
        a += values[k] * vector[places[k]]
        b += values[k + 1] * vector[places[k + 1]]
        k += 2
    return a + b + (high - k) * (values[high - 1] * vector[places[high - 1]])


cdef inline void fetch(
    const floating[::1] values, const position[::1] places, index low, index high
) noexcept nogil:
    if low < high <= places.shape[0]:
        prefetch_range(&values[low], (high - low) * sizeof(floating))
        prefetch_range(&places[low], (high - low) * sizeof(position))


cdef inline index multiply_strip(
    const floating[::1] values, const position[::1] places, index line, index low, index high,
    double* own, double* shared, bint dots, bint fetches, Request* request, Strip* _,
) noexcept nogil:
    """own += line @ shared, or shared += outer(line, own). Returns the strip's width."""
    cdef Strip strip
    cdef index k, c, count = sizeof(Strip) // sizeof(double), width = request.width
    cdef double value
    cdef double* vector
    for c in range(count):
        strip.lanes[c] = own[c]
    for k in range(low, high):
        if fetches and k + 16 < places.shape[0]:
            prefetch_range(shared + places[k + 16] * width, 8 * width + 56)
        value, vector = entry(values[k], line, places[k], request), shared + places[k] * width
        if dots:
            for c in range(count):
                strip.lanes[c] += value * vector[c]
        else:
            for c in range(count):
                vector[c] += value * strip.lanes[c]
    for c in range(count if dots else 0):
        own[c] = strip.lanes[c]
    return count


cdef inline void multiply_line(
    const floating[::1] values, const position[::1] places, index i, index low, index high,
    double* own, double* shared, bint dots, Request* request,
) noexcept nogil:
    """For any number of vectors. With several, the coefficients soon outgrow the cache."""
    cdef index done, left = request.width
    cdef bint fetches = left > 1 and request.n_columns * left > CACHED_COEFFICIENTS
    while left:
        if left >= 8:
            done = multiply_strip(
                values, places, i, low, high, own, shared, dots, fetches, request, <Eight*> NULL
            )
        elif left == 5 or left == 7:
            done = multiply_strip(
                values, places, i, low, high, own, shared, dots, fetches, request, <Five*> NULL
            )
        elif left >= 4:
            done = multiply_strip(
                values, places, i, low, high, own, shared, dots, fetches, request, <Four*> NULL
            )
        elif left >= 2:
            done = multiply_strip(
                values, places, i, low, high, own, shared, dots, fetches, request, <Two*> NULL
            )
        else:
            done = multiply_strip(
                values, places, i, low, high, own, shared, dots, fetches, request, <One*> NULL
            )
        own, shared, left, fetches = own + done, shared + done, left - done, False


cdef inline bint is_plain(Request* request) noexcept nogil:
    return request.width == 1 and request.shift == NULL and not request.square


cdef inline void add_dots(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* given,
) noexcept nogil:
    """out += lines @ vectors"""
    cdef Request request = given[0]
    cdef index i, low, high, width = request.width
    cdef index first = request.first_line, last = request.last_line
    cdef index origin = request.start if request.by_columns else 0
    cdef const double* vectors = request.vectors - origin * width
    cdef double* out
    cdef bint streaming = request.upcoming == request.stop and not request.by_columns
    for i in range(first, last):
        low, high = entries_in_block(places, starts, i, &request)
        if streaming:
            fetch(values, places, low + FETCH_AHEAD, high + FETCH_AHEAD)
        out = request.out + (i - first) * width
        if is_plain(&request):
            out[0] += plain_dot(values, places, low, high, vectors)
        else:
            multiply_line(values, places, i, low, high, out, <double*> vectors, True, &request)


cdef inline void add_lines(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* given,
) noexcept nogil:
    """out += lines.T @ vectors"""
    cdef Request request = given[0]
    cdef index i, k, low, high, width = request.width
    cdef index first = request.first_line, last = request.last_line
    cdef index origin = request.start if request.by_columns else 0
    cdef double* out = request.out - origin * width
    cdef double value
    if is_plain(&request):
        for i in range(first, last):
            low, high = entries_in_block(places, starts, i, &request)
            value = request.vectors[i - first]
            if value == 0.0 and request.skip_zeros:
                continue
            for k in range(low, high):
                out[places[k]] += value * values[k]
        return
    for i in range(first, last):
        low, high = entries_in_block(places, starts, i, &request)
        multiply_line(
            values, places, i, low, high, <double*> request.vectors + (i - first) * width, out,
            False, &request,
        )


cdef inline index find(
    const position[::1] places, const int64_t[::1] starts, Request* request, index row,
    index column, index from_start, index from_end,
) noexcept nogil:
    """Where an entry is stored, or −1. Its distances from another row's ends are hints."""
    cdef index k, line = column if request.by_columns else row
    cdef index low = starts[line], high = starts[line + 1]
    if request.by_columns:
        k = first_from(places, low, high, row)
        return k if k < high and places[k] == row else -1
    if low + from_start < high and places[low + from_start] == column:
        return low + from_start
    if high - from_end >= low and places[high - from_end] == column:
        return high - from_end
    for k in range(low, high):
        if places[k] == column:
            return k
    return -1


cdef inline void shift_full_columns(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* request,
) noexcept nogil:
    """Set `out` to the median of the sample rows for each column whose mean dwarfs its spread,
    and that has an entry in every row with weight (`vectors`, or all)."""
    cdef const index* rows = request.sample_rows
    cdef index number, column, i, n_weighted = 0
    cdef index first = 0 if request.by_columns else starts[rows[0]]
    cdef index[3] found
    cdef double middle, spread
    for i in range(request.n_rows if request.by_columns else 0):
        n_weighted += request.vectors == NULL or request.vectors[i] > 0.0
    cdef index count = request.n_columns if request.by_columns else starts[rows[0] + 1] - first
    for number in range(count):
        column = number if request.by_columns else places[first + number]
        if request.by_columns and starts[column + 1] - starts[column] < n_weighted:
            continue
        for i in range(3):
            found[i] = find(places, starts, request, rows[i], column, number, count - number)
        if min(found[0], found[1], found[2]) < 0:
            continue
        middle = median(values[found[0]], values[found[1]], values[found[2]])
        spread = median(
            fabs(values[found[0]] - middle), fabs(values[found[1]] - middle),
            fabs(values[found[2]] - middle),
        )
        if not fabs(middle) > SHIFT_RATIO * spread:
            continue
        for i in range(request.n_rows):
            if request.vectors == NULL or request.vectors[i] > 0.0:
                if find(places, starts, request, i, column, number, count - number) < 0:
                    break
        else:
            request.out[column] = middle
            request.n_shifted += 1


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


cdef inline void add_triangle(
    double* out, index size, const int* uses, const double* entries, index count
) noexcept nogil:
    """out[uses[a], uses[b]] += entries[a]·entries[b] for a ≤ b. Four lines share their loads."""
    cdef index a = 0, b, k, use
    cdef double* lines[4]
    cdef double[4] factors
    cdef double value
    while a + 4 <= count:
        for k in range(4):
            lines[k], factors[k] = out + uses[a + k] * size, entries[a + k]
        for b in range(3):
            for k in range(b + 1):
                lines[k][uses[a + b]] += factors[k] * factors[b]
        for b in range(a + 3, count):
            use, value = uses[b], entries[b]
            for k in range(4):
                lines[k][use] += factors[k] * value
        a += 4
    for k in range(a, count):
        for b in range(k, count):
            out[uses[k] * size + uses[b]] += entries[k] * entries[b]


cdef inline void add_row_pairs(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* request,
) noexcept nogil:
    cdef Tile* tile = request.tile
    cdef index r, k, a, count, size = tile.n_columns
    cdef double* entries = request.scratch
    cdef int* uses = <int*> (request.scratch + size)
    cdef const double* factors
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
        add_triangle(request.out, size, uses, entries, count)


cdef inline void filter_rows(
    const floating[::1] values, const position[::1] places, const int64_t[::1] starts,
    Request* given,
) noexcept nogil:
    """Copy the lines' entries whose column has a new number, to where the first line starts.
    Writing them all avoids a branch."""
    cdef Request request = given[0]
    cdef index i, k, size = starts[request.first_line]
    cdef int32_t place
    for i in range(request.first_line, request.last_line):
        fetch(values, places, starts[i] + FETCH_AHEAD, starts[i + 1] + FETCH_AHEAD)
        for k in range(starts[i], starts[i + 1]):
            place = request.renumbering[places[k]]
            request.out[size], request.out_places[size] = values[k], place
            size += place >= 0
        request.out_starts[i + 1] = size
