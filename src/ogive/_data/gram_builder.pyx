"""The Hessian as a matrix, from all rows or from a weighted sample of them."""

from libc.math cimport sqrt

from ogive._data.base cimport POOLED, WHOLE
from ogive._data.row_sampler cimport SCAN_ROWS
from ogive._data.sweep cimport MAX_CHUNKS, Pass
from ogive._kernels.matrix cimport MAX_TILE_ROWS
from ogive._runtime cimport blas
from ogive._runtime.tiled_gram cimport add_gram_in_tiles, syrk_work
from ogive._runtime.vectors cimport ceil_divide, uniform

cdef enum:
    COUPLING = WHOLE  # the part of the whole matrix outside the outputs' own blocks
    TILE_ENTRIES = 4096  # a narrow tile stays in the L1 cache
    WIDE_TILE = 200  # from here syrk gains from more rows
    BY_OUTPUT_WIDTH = 700  # from here threads can share one sum, cut into tiles
    ENOUGH_CHUNKS = 32  # if so many sums fit in memory, cutting by row is faster
    SHARED_ROWS = 512  # added to a shared sum at once; fewer would pass it between cores more often
    GATHERED_ROWS = 32  # of those, by one task
    STRIP = 32  # rows of the result; written in squares, so that the transposed ones hit the cache
    FREE_PARTIAL_ENTRIES = 1 << 18  # partial sums up to this size are outside the memory budget

cdef double SINGLE_FLOOR = 1e-30  # smaller curvature would make float32 subnormals

cdef struct Gathering:
    void* builder
    Tile* tile
    double* space

cdef struct Writing:
    void* builder
    double scale
    double* out
    index size


cdef void visit_gram(void* owner, Visit* visit) noexcept nogil:
    (<GramBuilder> owner).visit(visit)


cdef void gather_task(void* context, index number, int slot) noexcept nogil:
    cdef Gathering* job = <Gathering*> context
    cdef index first = number * GATHERED_ROWS
    (<GramBuilder> job.builder).gather(
        job.tile[0], first, min(job.tile.n_rows - first, <index> GATHERED_ROWS), job.space
    )


cdef void add_task(void* builder, index number, int slot) noexcept nogil:
    (<GramBuilder> builder).add_chunks(number * STRIP)


cdef void write_task(void* context, index number, int slot) noexcept nogil:
    cdef Writing* job = <Writing*> context
    (<GramBuilder> job.builder).write_strip(number * STRIP, job.scale, job.out, job.size)


cdef class GramBuilder(Workspace):
    """Collects scaled rows in tiles for syrk, or adds a sparse row's pairs one by one.

    With several outputs the Hessian is −Σ (u⊗x)(u⊗x)ᵀ, except in each output's own block.
    Those blocks are built as parts of their own, so nothing cancels.
    """

    def __init__(self, Passes passes):
        self.passes, self.sampler = passes, RowSampler(passes)

    cdef double row_work(self, Data data, GramPlan plan, bint* by_pairs) noexcept nogil:
        cdef double size = data.gram_size(plan)
        cdef double share = size / (self.passes.view.n_columns + 1.0)
        cdef double reading = 0.4 * self.passes.view.n_entries / max(data.n_rows, 1)
        cdef double pairs = self.passes.view.pairs_per_row() * share * share
        cdef double tiles = 0.2 * size + syrk_work(1.0, size + 12.0) / (1 + plan.single)
        pairs *= 0.6 if size < 400 else 1.0  # until the matrix outgrows the cache
        by_pairs[0] = pairs < tiles
        return 3.0 + reading * (4.0 if data.sparse else 0.3) + min(pairs, tiles)

    cdef double work(self, Data data, GramPlan plan) noexcept nogil:
        cdef bint by_pairs
        cdef double n_rows = <double> data.n_rows / data.stride
        cdef double work = self.row_work(data, plan, &by_pairs)
        if data.n_outputs > 1 and plan.part == WHOLE:
            work *= 1.5
        if plan.n_rows == 0.0:
            return n_rows * work
        return plan.n_rows * work + 4.0 * n_rows + (0.0 if self.sampler.sized else data.pass_work)

    cdef int build(
        self, Data data, const index* slots, GramPlan plan, double* out
    ) except -1 nogil:
        """`slots` are the selected coordinates' numbers in the view; NULL if they are all."""
        cdef index output, size = data.gram_size(plan)
        cdef double work = self.row_work(data, plan, &self.by_pairs)
        work *= plan.n_rows * data.stride if plan.n_rows else data.n_rows
        self.passes.store_curvature()
        self.sampling = plan.n_rows > 0.0
        self.sampler.output = plan.part
        if self.sampling:
            self.sampler.aim(plan.n_rows)
        self.layout.single = plan.single and not self.by_pairs
        self.reserve_indices(&self.columns, size)
        self.reserve_indices(&self.places, size)
        self.reserve_ints(&self.groups, size)
        self.output = POOLED if data.n_outputs == 1 else plan.part
        self.in_place = self.output == COUPLING
        self.list_columns(data, slots, plan)
        if not self.in_place:
            return self.add_part(work, 1.0 / data.total_weight, out, size)
        self.add_part(work, -1.0 / data.total_weight, out, size)
        for output in range(data.n_outputs):
            self.output = output
            self.list_columns(data, slots, plan)
            self.add_part(work / data.n_outputs, 1.0 / data.total_weight, out, size)
        return 0

    cdef void list_columns(self, Data data, const index* slots, GramPlan plan) noexcept nogil:
        """The columns of the part `output`, and their places in the whole matrix."""
        cdef index number, place, count = 0, width = data.n_outputs
        self.layout.n_features = 0
        for number in range(data.size if plan.places == NULL else plan.count):
            place = number if plan.places == NULL else plan.places[number]
            if self.output == COUPLING or data.group(place) == max(self.output, 0):
                self.columns[count] = place if slots == NULL else slots[place]
                if width > 1:
                    self.columns[count] //= width
                self.groups[count] = data.group(place) if self.output == COUPLING else 0
                self.places[count] = number if self.in_place else count
                self.layout.n_features += place < data.n_selected_features
                count += 1
        self.layout.n_columns = count
        self.layout.columns, self.layout.groups = self.columns, self.groups
        self.layout.n_groups = width if self.output == COUPLING else 1
        self.layout.whole = (
            self.output != COUPLING and self.layout.n_features == self.passes.view.n_columns
        )

    cdef void map_columns(self, bint mapped) noexcept nogil:
        cdef index place, column
        for place in range(self.layout.n_features):
            column = self.columns[place]
            self.next_use[place] = self.first_use[column]
            self.first_use[column] = place if mapped else -1
        self.layout.first_use, self.layout.next_use = self.first_use, self.next_use

    cdef int add_part(self, double work, double scale, double* out, index size) except -1 nogil:
        cdef index j, width = self.layout.n_columns, p = self.passes.view.n_columns
        cdef Pass job = Pass(visit_gram, <void*> self, SCAN_ROWS, self.passes.loss.n_outputs,
                             0, (width * width + 1) // (1 + self.layout.single), 0, work)
        if width == 0:
            return 0
        self.tile_rows = min(max(TILE_ENTRIES // width, MAX_TILE_ROWS // 2), MAX_TILE_ROWS)
        job.max_chunks = max(self.passes.view.n_entries // 32, FREE_PARTIAL_ENTRIES) // job.length
        self.by_output = (
            width >= BY_OUTPUT_WIDTH and job.max_chunks < ENOUGH_CHUNKS and not self.by_pairs
        )
        if width >= WIDE_TILE:  # but a tile should not outgrow the data
            self.tile_rows = min(
                max(self.passes.view.n_entries // width, 32),
                <index> SHARED_ROWS if self.by_output else <index> MAX_TILE_ROWS,
            )
        job.scratch_size = 1 + self.tile_rows * (1 + self.layout.n_groups)
        job.scratch_size += width * (2 if self.by_pairs else self.tile_rows)
        job.max_chunks = min(max(job.max_chunks, 2), MAX_CHUNKS)  # two threads repay a second copy
        if self.by_output or self.passes.view.n_entries <= job.length // 16:
            job.max_chunks = 1
        if self.passes.view.sparse:
            self.reserve_ints(&self.next_use, width)
            if self.n_mapped < p:
                self.reserve_ints(&self.first_use, p)
                for j in range(p):
                    self.first_use[j] = -1
            self.n_mapped, p = 0, max(p, self.n_mapped)  # until it is clean again
            self.map_columns(True)
        self.passes.sweep.run(job)
        if self.passes.view.sparse:
            self.map_columns(False)
            self.n_mapped = p
        cdef Writing writing = Writing(<void*> self, scale, out, size)
        cdef index n_strips = ceil_divide(width, STRIP), n_added = self.passes.sweep.n_chunks - 1
        self.passes.sweep.team.run(add_task, <void*> self, n_strips, 0.2 * n_added * job.length)
        return self.passes.sweep.team.run(write_task, &writing, n_strips, width * width)

    cdef void visit(self, Visit* visit) noexcept nogil:
        """Add the block's chosen rows to the thread's tile, which lives on in its scratch."""
        cdef Tile tile = self.layout
        cdef index* filled = <index*> visit.block.scratch
        cdef index i, k, row, width = self.passes.loss.n_outputs
        cdef double curvature, chance = 1.0
        cdef double* factors
        tile.rows, tile.factors = filled + 1, visit.block.scratch + 1 + self.tile_rows
        tile.n_rows = 0 if visit.first else filled[0]
        cdef double* space = tile.factors + self.tile_rows * tile.n_groups
        if self.output < 0:
            self.sampler.pool_curvature(visit)
        else:
            self.passes.loss.diagonal(visit.block.start, visit.block.stop, visit.values)
        for i in range(visit.block.stop - visit.block.start):
            row = visit.block.start + i
            curvature = visit.values[i if self.output < 0 else i * width + self.output]
            if not curvature > (SINGLE_FLOOR if tile.single else 0.0):
                continue
            if self.sampling:
                chance = curvature
                if self.output >= 0:
                    chance = self.sampler.curvature(visit.values + i * width)
                chance = self.sampler.chance(row, chance)
                if uniform(~self.passes.sweep.seed, row) >= chance:
                    continue
                curvature /= chance
            factors = tile.factors + tile.n_rows * tile.n_groups
            factors[0] = sqrt(curvature)
            if self.output == COUPLING:
                self.passes.loss.coupling(row, factors)
                for k in range(width):
                    factors[k] /= sqrt(chance)
            tile.rows[tile.n_rows] = row
            tile.n_rows += 1
            if tile.n_rows == self.tile_rows:
                self.flush(&tile, space, visit.sums)
        if visit.last and tile.n_rows:
            self.flush(&tile, space, visit.sums)
        filled[0] = tile.n_rows

    cdef void flush(self, Tile* tile, double* space, double* sums) noexcept nogil:
        cdef Gathering gathering = Gathering(<void*> self, tile, space)
        cdef index count = tile.n_rows, width = tile.n_columns
        if self.by_pairs:
            self.passes.view.add_pairs(tile, sums, space)
        elif self.by_output:
            self.passes.sweep.team.share_out(
                gather_task, &gathering, ceil_divide(count, GATHERED_ROWS), count * width
            )
            add_gram_in_tiles(self.passes.sweep.team, space, sums, count, width, tile.single)
        else:
            self.gather(tile[0], 0, count, space)
            blas.add_gram(space, sums, count, width, tile.single)
        tile.n_rows = 0

    cdef void gather(self, Tile tile, index first, index count, double* space) noexcept nogil:
        """Some of the tile's scaled rows, to their places in `space`."""
        cdef index r, a, width = tile.n_columns
        cdef float* singles = <float*> space + first * width
        cdef double* doubles = space + first * width
        cdef double factor
        tile.rows, tile.factors = tile.rows + first, tile.factors + first * tile.n_groups
        tile.n_rows = count
        self.passes.view.gather(&tile, <void*> singles if tile.single else <void*> doubles)
        for a in range(tile.n_features, width):
            for r in range(count):
                factor = tile.factors[r * tile.n_groups + tile.groups[a]]
                if tile.single:
                    singles[r * width + a] = <float> factor
                else:
                    doubles[r * width + a] = factor

    cdef void add_chunks(self, index top) noexcept nogil:
        """For one strip, into the first chunk's sums."""
        cdef index chunk, a, b, width = self.layout.n_columns
        cdef double* sums = self.passes.sweep.partials
        cdef float* singles = <float*> sums
        cdef index spacing = self.passes.sweep.spacing
        for chunk in range(1, self.passes.sweep.n_chunks):
            for a in range(top, min(top + STRIP, width)):
                if self.layout.single:
                    for b in range(a * width + a, (a + 1) * width):
                        singles[b] += singles[2 * chunk * spacing + b]
                else:
                    for b in range(a * width + (0 if self.by_pairs else a), (a + 1) * width):
                        sums[b] += sums[chunk * spacing + b]

    cdef void write_strip(self, index top, double scale, double* out, index size) noexcept nogil:
        """Both triangles, into the part's places in `out`."""
        cdef index a, b, square, left, place, width = self.layout.n_columns
        cdef const double* sums = self.passes.sweep.partials
        cdef const float* singles = <const float*> sums
        cdef double value
        for square in range(ceil_divide(width - top, STRIP)):
            left = top + square * STRIP
            for a in range(top, min(top + STRIP, width)):
                for b in range(max(left, a), min(left + STRIP, width)):
                    place = a * width + b
                    value = singles[place] if self.layout.single else sums[place]
                    if self.by_pairs and a != b:
                        value += sums[b * width + a]
                    out[self.places[a] * size + self.places[b]] = scale * value
                    out[self.places[b] * size + self.places[a]] = scale * value
