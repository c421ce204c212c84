"""One threaded pass over the rows.

Rows are cut into blocks that fit in cache, and runs of blocks into chunks, each with its own
partial sums. The cuts and the order of addition depend on the data's shape alone, so any
number of threads gives the same bits.
"""

from ogive._runtime.vectors cimport ceil_divide, clear, uniform

cdef enum:
    LINE = 16  # doubles between two threads' data, so that they share no cache line
    COLLECT_ENTRIES = 2048
    WORK_BETWEEN_POLLS = 1_000_000

cdef double STREAMING_WORK = 200_000.0  # from here X is unlikely to be in a near cache
cdef double CHUNK_WORK = 12_000.0  # less would be mostly hand-over
cdef double WORK_PER_PARTIAL_ENTRY = 8.0  # keeps the partial sums near 5% of the pass


cdef index count_chunks(double work, index length, index most) noexcept nogil:
    cdef index n_chunks = 1
    cdef double least_work = max(CHUNK_WORK, WORK_PER_PARTIAL_ENTRY * length)
    if work > 4 * CHUNK_WORK and most > 1:
        n_chunks = 2
    while 2 * n_chunks <= most and 2 * n_chunks * least_work <= work:
        n_chunks *= 2
    return n_chunks


cdef void visit_task(void* sweep, index chunk, int slot) noexcept nogil:
    (<Sweep> sweep).visit_chunk(chunk, slot)


cdef void collect_task(void* sweep, index number, int slot) noexcept nogil:
    (<Sweep> sweep).collect_range(number)


cdef class Sweep(Workspace):
    """With a stride above 1, visits one block of `thin_rows` rows out of each `stride`."""

    def __init__(self, Team team, index n_rows, unsigned long long seed):
        self.team, self.n_rows, self.seed, self.stride = team, n_rows, seed, 1

    cdef int run(self, Pass job) except -1 nogil:
        cdef index chunk
        self.streaming = job.work > STREAMING_WORK
        if self.stride > 1:
            job.block_rows, job.work = self.thin_rows, job.work / self.stride
            self.n_blocks = self.n_rows // (job.block_rows * self.stride)
        else:
            job.block_rows = max(min(job.block_rows, self.n_rows), 1)
            self.n_blocks = ceil_divide(self.n_rows, job.block_rows)
        self.job = job
        self.n_chunks = count_chunks(job.work, job.length, min(self.n_blocks, job.max_chunks))
        self.spacing = (job.length // LINE + 2) * LINE
        self.values_size = ceil_divide((2 * job.block_rows + 1) * job.width, LINE) * LINE
        self.slot_size = self.values_size + (job.scratch_size // LINE + 2) * LINE
        self.reserve(&self.partials, self.n_chunks * self.spacing)
        self.reserve(&self.scratch, (self.team.size if self.n_chunks > 1 else 1) * self.slot_size)
        self.team.run(visit_task, <void*> self, self.n_chunks, job.work)
        self.tally = self.tallies[0]
        for chunk in range(1, self.n_chunks):
            self.tally.total += self.tallies[chunk].total
            self.tally.rise = max(self.tally.rise, self.tallies[chunk].rise)
            self.tally.fall = max(self.tally.fall, self.tallies[chunk].fall)
        return 0

    cdef index first_row(self, index number) noexcept nogil:
        cdef index skipped = 0
        if self.stride > 1:
            skipped = <index> (uniform(self.seed, number) * self.stride)
        return (number * self.stride + skipped) * self.job.block_rows

    cdef void visit_chunk(self, index chunk, int slot) noexcept nogil:
        cdef index first = self.n_blocks * chunk // self.n_chunks
        cdef index last = self.n_blocks * (chunk + 1) // self.n_chunks
        cdef index number, start = self.first_row(first), rows = self.job.block_rows
        cdef double block_work = self.job.work / max(self.n_blocks, 1), unpolled = 0.0
        cdef Tally tally = Tally(0.0, 0.0, 0.0)
        cdef Visit visit
        visit.values, visit.tally = self.scratch + slot * self.slot_size, &tally
        visit.block.width, visit.block.scratch = self.job.width, visit.values + self.values_size
        visit.block.team = <void*> self.team if self.n_chunks == 1 else NULL
        visit.block.skips_zeros = True  # a gradient meets every entry
        visit.sums = self.partials + chunk * self.spacing
        clear(visit.sums, self.job.length)
        for number in range(first, last):
            visit.block.start, visit.block.stop = start, min(start + rows, self.n_rows)
            start = self.first_row(number + 1)
            visit.block.upcoming = start if self.streaming and start + rows <= self.n_rows else 0
            visit.number, visit.first, visit.last = number, number == first, number == last - 1
            self.job.visitor(self.job.owner, &visit)
            unpolled += block_work
            if unpolled > WORK_BETWEEN_POLLS:
                unpolled = 0.0
                if self.team.stopping(slot):
                    break
        self.tallies[chunk] = tally

    cdef int collect(self, double* out, index first, index count, double scale) except -1 nogil:
        """out = scale × the chunks' partial sums, from entry `first`, added in order."""
        self.out, self.out_first, self.out_count, self.out_scale = out, first, count, scale
        return self.team.run(
            collect_task, <void*> self, ceil_divide(count, COLLECT_ENTRIES),
            0.2 * count * self.n_chunks,
        )

    cdef void collect_range(self, index number) noexcept nogil:
        cdef index i, chunk, start = number * COLLECT_ENTRIES
        cdef index count = min(<index> COLLECT_ENTRIES, self.out_count - start)
        cdef const double* partial = self.partials + self.out_first + start
        cdef double* out = self.out + start
        cdef double scale = self.out_scale
        for i in range(count):
            out[i] = scale * partial[i]
        for chunk in range(1, self.n_chunks):
            for i in range(count):
                out[i] += scale * partial[chunk * self.spacing + i]
