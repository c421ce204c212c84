"""The Hessian as a matrix, from all rows or from a weighted sample of them."""

from libc.math cimport sqrt

from ogive._data.base cimport POOLED, WHOLE
from ogive._data.sweep cimport MAX_CHUNKS, Pass
from ogive._kernels.matrix cimport MAX_TILE_ROWS
from ogive._runtime cimport blas
from ogive._runtime.vectors cimport uniform

cdef enum:
    COUPLING = WHOLE  # the part of the whole matrix outside the outputs' own blocks
    TILE_ENTRIES = 4096  # a narrow tile stays in the L1 cache
    WIDE_TILE = 200  # from here syrk gains from more rows
    SCAN_ROWS = 256  # whose curvature is looked at together
    MAX_RATE_TRIALS = 8
    FREE_PARTIAL_ENTRIES = 1 << 18  # partial sums up to this size are outside the memory budget

cdef double FLOP_WORK = 1.0 / 80  # nanoseconds for a float64 operation in syrk
cdef double SINGLE_FLOOR = 1e-30  # smaller curvature would make float32 subnormals


cdef void visit_column_scales(void* owner, Visit* visit) noexcept nogil:
    if visit.number % (<RowSampler> owner).skip == 0:
        (<RowSampler> owner).pool_curvature(visit)
        (<RowSampler> owner).passes.add_powers(visit, (<RowSampler> owner).passes.view, True)


cdef void visit_leverages(void* owner, Visit* visit) noexcept nogil:
    cdef double total = 0.0
    cdef index i
    (<RowSampler> owner).pool_curvature(visit)
    for i in range(visit.block.stop - visit.block.start):
        total += (<RowSampler> owner).chance(visit.block.start + i, visit.values[i])
    visit.tally.total += total


cdef class RowSampler(Workspace):
    """Picks a row by its curvature times its squared length, with columns scaled alike.

    That estimates its leverage, so outliers and the rows of a rare column are always taken.
    """

    def __init__(self, Passes passes):
        self.passes = passes

    cdef int aim(self, double n_rows) except -1 nogil:
        """Set `rate`, so that min(1, rate · curvature · size) adds up to about `n_rows`."""
        cdef index j, _, p = self.passes.view.n_columns
        cdef double shortfall
        if not self.sized:
            self.reserve(&self.column_scales, p + 1)
            self.reserve(&self.row_sizes, self.passes.loss.n_rows)
            # Rough scales will do. A column that they miss makes its rows certain.
            self.skip = 8 if self.passes.view.block_rows(1) * 64 < self.passes.loss.n_rows else 1
            self.run(visit_column_scales, 2 * (p + 1), True)
            self.passes.sweep.collect(self.column_scales, p + 1, p + 1, self.skip)
            for j in range(p + 1):
                self.column_scales[j] = 1.0 / max(self.column_scales[j], 1e-300)
            self.intercept_scale = self.column_scales[p]
            self.passes.multiply(self.column_scales, True, self.row_sizes)
            self.sized = True
        self.rate = n_rows / (p + 1)  # each column's leverages add up to about 1
        for _ in range(MAX_RATE_TRIALS):  # rows that are certain use less than their share
            self.run(visit_leverages, 0, False)
            shortfall = n_rows / max(self.passes.sweep.tally.total, 1.0)
            self.rate *= shortfall
            if shortfall < 2.0:
                break
        return 0

    cdef int run(self, Visitor visitor, index length, bint reads_matrix) except -1 nogil:
        cdef Pass job = Pass(
            visitor, <void*> self, SCAN_ROWS, self.passes.loss.n_outputs, 0, length, MAX_CHUNKS,
            self.passes.loss.row_work * self.passes.loss.n_rows,
        )
        if reads_matrix:
            job.block_rows = self.passes.view.block_rows(1)
            job.work = self.passes.work(self.passes.view)
        return self.passes.sweep.run(job)

    cdef void pool_curvature(self, Visit* visit) noexcept nogil:
        """One curvature for each row of the block, in `values`: `output`'s, or the mean."""
        cdef index i, width = self.passes.loss.n_outputs
        self.passes.loss.diagonal(visit.block.start, visit.block.stop, visit.values)
        visit.block.width = 1
        for i in range(visit.block.stop - visit.block.start if width > 1 else 0):
            visit.values[i] = self.curvature(visit.values + i * width)

    cdef double curvature(self, const double* diagonal) noexcept nogil:
        cdef index k, width = self.passes.loss.n_outputs
        cdef double total = 0.0
        if self.output >= 0:
            return diagonal[self.output]
        for k in range(width):
            total += diagonal[k]
        return total / (width - 1)


cdef void visit_gram(void* owner, Visit* visit) noexcept nogil:
    (<GramBuilder> owner).visit(visit)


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
        cdef double tiles = 0.2 * size + (size + 12.0) ** 2 * FLOP_WORK / (1 + plan.single)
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
        if width >= WIDE_TILE:  # but a tile should not outgrow the data
            self.tile_rows = min(max(self.passes.view.n_entries // width, 32), MAX_TILE_ROWS)
        job.scratch_size = 1 + self.tile_rows * (1 + self.layout.n_groups)
        job.scratch_size += width * (2 if self.by_pairs else self.tile_rows)
        job.max_chunks = max(self.passes.view.n_entries // 32, FREE_PARTIAL_ENTRIES) // job.length
        if self.passes.view.n_entries > job.length // 16:  # two threads are worth a second copy
            job.max_chunks = min(max(job.max_chunks, 2), MAX_CHUNKS)
        else:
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
        self.write_part(scale, out, size)
        return 0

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
        cdef index r, a
        cdef double factor
        if self.by_pairs:
            self.passes.view.add_pairs(tile, sums, space)
        else:
            self.passes.view.gather(tile, space)
            for a in range(tile.n_features, tile.n_columns):
                for r in range(tile.n_rows):
                    factor = tile.factors[r * tile.n_groups + tile.groups[a]]
                    if tile.single:
                        (<float*> space)[r * tile.n_columns + a] = <float> factor
                    else:
                        space[r * tile.n_columns + a] = factor
            blas.add_gram(space, sums, tile.n_rows, tile.n_columns, tile.single)
        tile.n_rows = 0

    cdef void write_part(self, double scale, double* out, index size) noexcept nogil:
        """Add up the chunks and the two triangles, into the part's places in `out`."""
        cdef index chunk, a, b, top, left, place, width = self.layout.n_columns
        cdef double* sums = self.passes.sweep.partials
        cdef float* singles = <float*> sums
        cdef index spacing = self.passes.sweep.spacing
        cdef double value
        for chunk in range(1, self.passes.sweep.n_chunks):
            for a in range(width):
                if self.layout.single:
                    for b in range(a * width + a, (a + 1) * width):
                        singles[b] += singles[2 * chunk * spacing + b]
                else:
                    for b in range(a * width + (0 if self.by_pairs else a), (a + 1) * width):
                        sums[b] += sums[chunk * spacing + b]
        for top in range(0, width, 32):  # in squares, so that the transposed writes hit the cache
            for left in range(top, width, 32):
                for a in range(top, min(top + 32, width)):
                    for b in range(max(left, a), min(left + 32, width)):
                        place = a * width + b
                        value = singles[place] if self.layout.single else sums[place]
                        if self.by_pairs and a != b:
                            value += sums[b * width + a]
                        out[self.places[a] * size + self.places[b]] = scale * value
                        out[self.places[b] * size + self.places[a]] = scale * value
