"""XᵀY for many targets, in one pass of matrix products."""

from ogive._data.memory cimport InMemory
from ogive._data.sweep cimport MAX_CHUNKS, Pass, Visit
from ogive._kernels.loss cimport Loss
from ogive._kernels.matrix cimport Matrix
from ogive._runtime.vectors cimport copy
from ogive._runtime.workspace cimport index

import numpy as np


cdef class Targets:
    cdef Matrix X
    cdef Loss loss
    cdef const double[:, :] Y
    cdef const double[::1] origins

    cdef void visit(self, Visit* visit) noexcept nogil:
        cdef index i, k, width = visit.block.width
        cdef double* sums = visit.sums + self.X.n_columns * width
        cdef double* row = visit.values
        cdef const double* origins = &self.origins[0]
        cdef double weight, value
        for i in range(visit.block.start, visit.block.stop):
            weight = self.loss.weight(i)
            if self.Y.strides[1] == sizeof(double):
                copy(row, &self.Y[i, 0], width)
            else:
                for k in range(width):
                    row[k] = self.Y[i, k]
            for k in range(width):
                value = row[k] - origins[k]
                row[k] = weight * value
                sums[k] += row[k]
                sums[width + k] += row[k] * value
            row += width
        self.X.load(&visit.block)
        self.X.accumulate(&visit.block, visit.values, visit.sums, False)


cdef void visit_targets(void* targets, Visit* visit) noexcept nogil:
    (<Targets> targets).visit(visit)


def cross_products(InMemory data, Y):
    """For prepared data: a typical value of each target, and weighted means of the targets less
    those. Their rows are the products with each column of X − shift, with 1, and with themselves.
    """
    cdef Targets targets = Targets()
    cdef index width = Y.shape[1], length = (data.n_features + 2) * width
    if Y.shape[0] != data.n_rows or width == 0:
        raise ValueError("Y must have a row for each row of X.")
    origins = np.array(Y[data.loss.sample_row(0.5)]) * data.intercept
    targets.X, targets.loss, targets.Y, targets.origins = data.matrix, data.loss, Y, origins
    cdef double[:, ::1] means = np.empty((data.n_features + 2, width))
    # A block of Y that is much taller than the sums would only push them out of the cache.
    cdef index rows = min(data.matrix.block_rows(width), 32 * (1 + data.n_features // 32))
    cdef Pass job = Pass(
        visit_targets, <void*> targets, rows, width,
        data.matrix.scratch_size(width), length, MAX_CHUNKS,
        data.full_pass_work * (1.0 + 0.15 * width) + data.n_rows * width,
    )
    with nogil:
        data.passes.sweep.run(job)
        data.passes.sweep.collect(&means[0, 0], 0, length, 1.0 / data.total_weight)
    return origins, means.base
