"""Predictions: X·W + intercepts + offset, and the two classes' probabilities, in one pass."""

from libc.math cimport INFINITY, fabs

from ogive._kernels.matrix cimport Block, Matrix
from ogive._kernels.scalar cimport exp_negative
from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport ceil_divide, copy
from ogive._runtime.workspace cimport index

import numpy as np

cdef enum:
    WINNER_STRIP = 2048  # long enough for the hardware to prefetch
    STRIP = 256
    TASK_ENTRIES = 65536  # small enough to balance threads, large enough to hide the hand-over

cdef struct Job:
    void* matrix
    index task_rows, width
    const double* coef
    const double* intercepts
    const double* offset
    double* out
    bint pairs
    bint overflowed


cdef void expand_to_pairs(const double* scores, index count, double* out) noexcept nogil:
    """out = [sigmoid(−z), sigmoid(z)] for each score. They may sit in the second half of `out`."""
    cdef double[STRIP] z
    cdef double tail, large
    cdef index strip, i, size
    for strip in range(ceil_divide(count, STRIP)):
        size = min(<index> STRIP, count - strip * STRIP)
        copy(z, scores + strip * STRIP, size)
        for i in range(size):
            tail = exp_negative(-fabs(z[i]))
            large = 1.0 / (1.0 + tail)
            out[2 * i] = tail * large if z[i] > 0.0 else large
            out[2 * i + 1] = large if z[i] > 0.0 else tail * large
        out += 2 * STRIP


cdef void score_rows(void* context, index number, int slot) noexcept nogil:
    cdef Job* job = <Job*> context
    cdef index i, k, start = number * job.task_rows, width = job.width
    cdef index count = min(job.task_rows, (<Matrix> job.matrix).n_rows - start)
    cdef Block block = Block(start, start + count, width, NULL, 0, False, NULL)
    cdef double* scores = job.out + (2 * start + count if job.pairs else start * width)
    cdef index n_bad = 0
    (<Matrix> job.matrix).multiply(&block, job.coef, scores, False)
    for k in range(width):
        for i in range(count):
            scores[i * width + k] += job.intercepts[k]
    for i in range(count * width if job.offset != NULL else 0):
        scores[i] += job.offset[start * width + i]
    for i in range(count * width):
        n_bad += not fabs(scores[i]) < INFINITY
    if n_bad:
        job.overflowed = True
    if job.pairs:
        expand_to_pairs(scores, count, job.out + 2 * start)


cdef class LinearModel:
    """Coefficients of shape (n_features, n_outputs), and an intercept for each output."""

    cdef const double[:, ::1] coef
    cdef const double[::1] intercepts

    def __init__(self, const double[:, ::1] coef not None, const double[::1] intercepts not None):
        if coef.shape[1] != intercepts.shape[0]:
            raise ValueError("There must be one intercept for each row of coefficients.")
        self.coef, self.intercepts = coef, intercepts

    def score(self, Matrix X, const double[::1] offset, double[:, ::1] out, Team team):
        """Fill `out`; with one output and two columns, with probabilities. True if all is finite.

        Several outputs need a sparse X: dense products with several vectors belong to BLAS.
        """
        cdef index width = self.coef.shape[1], n = X.n_rows
        cdef Job job = Job(
            <void*> X, 0, width, &self.coef[0, 0], &self.intercepts[0],
            NULL, &out[0, 0], out.shape[1] != width, False,
        )
        if offset is not None:
            job.offset = &offset[0]
        if (
            X.n_columns != self.coef.shape[0] or out.shape[0] != n or width > 1 and not X.sparse
            or job.pairs and (width, out.shape[1]) != (1, 2)
            or offset is not None and offset.shape[0] != n * width
        ):
            raise ValueError("The shapes of X, the model and the output do not match.")
        job.task_rows = X.block_rows(1)
        job.task_rows *= max(TASK_ENTRIES // (job.task_rows * (X.n_entries // n + 4)), 1)
        with nogil:
            team.run(
                score_rows, &job, ceil_divide(n, job.task_rows),
                (X.entry_work * X.n_entries + 2.0 * n) * width,
            )
        return not job.overflowed


def clear_winners(
    const float[:, ::1] products, const float[::1] intercepts, const float[::1] margins
):
    """For each column of products + intercepts, the row that leads by over its margin, or −1."""
    cdef index strip, first, count, i, k, n = products.shape[1]
    if intercepts.shape[0] != products.shape[0] or margins.shape[0] != n:
        raise ValueError("The shapes of the products, intercepts and margins do not match.")
    cdef index[::1] winners = np.empty(n, np.intp)
    cdef float[WINNER_STRIP] best, second
    cdef int[WINNER_STRIP] leader
    cdef const float* line
    cdef float score, intercept, lower
    with nogil:
        for strip in range(ceil_divide(n, WINNER_STRIP)):
            first = strip * WINNER_STRIP
            count = min(<index> WINNER_STRIP, n - first)
            for i in range(count):
                best[i], second[i], leader[i] = -INFINITY, -INFINITY, -1
            for k in range(products.shape[0]):
                line, intercept = &products[k, first], intercepts[k]
                for i in range(count):
                    score = line[i] + intercept
                    lower = score if score < best[i] else best[i]
                    second[i] = lower if lower > second[i] else second[i]
                    leader[i] = <int> k if score > best[i] else leader[i]
                    best[i] = score if score > best[i] else best[i]
            for i in range(count):
                winners[first + i] = leader[i] if best[i] - second[i] > margins[first + i] else -1
    return winners.base
