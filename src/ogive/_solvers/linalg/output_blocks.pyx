"""A preconditioner that undoes the features' correlation: Gram matrices over the features.

One block, with the outputs' mean curvature, is cheap and serves when classes are alike. One
block for each output needs several times fewer steps when each class has its own hard rows.
"""

from libc.math cimport INFINITY

from ogive._data.base cimport POOLED, GramPlan
from ogive._runtime cimport blas
from ogive._runtime.factorise cimport factorise
from ogive._runtime.vectors cimport copy
from ogive._solvers.linalg.gram_plan cimport MAX_GRAM_SIZE, plan_gram, total_gram_work

cdef double POOLED_ROWS_PER_FEATURE = 6.0  # sampled; more would cost more than the steps saved
cdef double OWN_ROWS_PER_FEATURE = 3.5  # fewer, since few rows matter to any one class
cdef double FREE_ENTRIES = 8e6  # factors up to this size are outside the memory budget
cdef double SINGLE_PIVOT = 1e-8  # of the diagonal; float32 passes blur a direction with less


cdef GramPlan plan_block(Data data, index count, index block) noexcept nogil:
    if count == 1:
        return plan_gram(data, POOLED_ROWS_PER_FEATURE, POOLED)
    return plan_gram(data, OWN_ROWS_PER_FEATURE, block)


cdef void factorise_task(void* blocks, index block, int slot) noexcept nogil:
    (<OutputBlocks> blocks).factorise_one(block)


cdef void solve_task(void* blocks, index block, int slot) noexcept nogil:
    cdef index size = (<OutputBlocks> blocks).size
    cdef const double* factor = (<OutputBlocks> blocks).factors + block * size * size
    blas.solve_lower(factor, size, size, (<OutputBlocks> blocks).columns + block * size)
    blas.solve_upper(factor, size, size, (<OutputBlocks> blocks).columns + block * size)


cdef class OutputBlocks(Workspace):
    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty

    cdef double work(self, index count) noexcept nogil:
        """Of building `count` blocks; infinite where they don't apply or don't fit."""
        cdef double size = self.data.size / <double> self.data.n_outputs
        if (
            not self.penalty.smooth or size > MAX_GRAM_SIZE
            or count * size * size > max(FREE_ENTRIES, 0.1 * size * self.data.n_rows)
        ):
            return INFINITY
        return count * total_gram_work(self.data, plan_block(self.data, count, 0))

    cdef int build(self, index count, double* diagonal) except -1 nogil:
        """Also finds the Hessian's diagonal. Returns whether every block is safely definite."""
        cdef index block, attempt, size = self.data.size // self.data.n_outputs
        cdef GramPlan plan
        self.size, self.count, self.is_weak = size, count, False
        self.can_rescale = count < self.data.n_outputs and self.data.intercept
        self.reserve(&self.factors, (count + self.can_rescale) * size * size)
        self.reserve(&self.columns, self.data.size)
        for attempt in range(2):
            for block in range(count):
                plan = plan_block(self.data, count, block)
                plan.single &= attempt == 0
                self.data.gram(plan, self.factors + block * size * size)
            if self.can_rescale:
                copy(self.factors + size * size, self.factors, size * size)
            self.damping = 1e-6 if plan.single else 1e-12
            if self.factorise_all(diagonal):
                return True
        return False

    cdef int rescale(self, double total, double* diagonal) except -1 nogil:
        """Make the pooled block the features' covariance, for this `total` curvature, beside a
        1 for the intercept."""
        cdef index a, b, size = self.size
        cdef const double* pooled = self.factors + size * size
        cdef const double* sums = pooled + (size - 1) * size
        cdef double mean, scale = total / sums[size - 1]
        for a in range(size):
            mean = sums[a] / sums[size - 1]
            for b in range(a, size):
                self.factors[a * size + b] = scale * (pooled[a * size + b] - mean * sums[b])
        self.factors[size * size - 1] = 1.0
        cdef bint is_definite = self.factorise_all(diagonal)
        for a in range(self.data.n_selected_features, self.data.size):
            diagonal[a] = total
        return is_definite

    cdef int factorise_all(self, double* diagonal) except -1 nogil:
        cdef index j, k, size = self.size, width = self.data.n_outputs
        for j in range(size):
            for k in range(width):
                diagonal[j * width + k] = self.factors[
                    (k if self.count > 1 else 0) * size * size + j * (size + 1)
                ]
        self.failed = False
        if self.count == 1:
            self.factorise_one(0)
        else:
            self.data.team.run(
                factorise_task, <void*> self, self.count, self.count * size**3 / 150.0
            )
        return not self.failed

    cdef void factorise_one(self, index block) noexcept nogil:
        cdef double* factor = self.factors + block * self.size * self.size
        cdef double* dampings = self.columns + block * self.size
        cdef index j
        for j in range(self.size):
            dampings[j] = factor[j * self.size + j] * self.damping
            factor[j * self.size + j] += dampings[j] + self.penalty.l2_at(j * self.data.n_outputs)
            factor[j * self.size + j] = factor[j * self.size + j] or 1.0
        if self.data.team.cancelled or not (
            blas.factorise(factor, self.size, self.size) if self.count > 1
            else factorise(self.data.team, factor, self.size, self.size)
        ):
            self.failed = True
        for j in range(self.size):  # where the damping shows, the block hides a weak direction
            if not 100.0 * dampings[j] <= factor[j * self.size + j] ** 2 < INFINITY:
                self.failed = True
            if factor[j * self.size + j] ** 2 < SINGLE_PIVOT * dampings[j] / self.damping:
                self.is_weak = True

    cdef int solve(self, double* vector) except -1 nogil:
        cdef index j, k, size = self.size, width = self.data.n_outputs
        if self.count < width:
            blas.solve_columns(self.factors, size, vector, width)
            return 0
        for j in range(size):
            for k in range(width):
                self.columns[k * size + j] = vector[j * width + k]
        self.data.team.run(solve_task, <void*> self, width, 0.3 * width * size * size)
        for j in range(size):
            for k in range(width):
                vector[j * width + k] = self.columns[k * size + j]
        return 0
