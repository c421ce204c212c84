"""Several fits to one X as one loss, with an output for each, so that they share its passes."""

from ogive._kernels.loss cimport OUTPUT_TOTALS, SPREAD_TOTAL, WEIGHT_TOTAL, Loss, Tally
from ogive._runtime.vectors cimport clear, copy
from ogive._runtime.workspace cimport index

import numpy as np


cdef class StackedLoss(Loss):
    """The sum of the fits' losses. `entries` is a loss with one output, whose row i·n_outputs + k
    is row i of fit k. To the data a row weighs as much as its entries together."""

    cdef Loss entries
    cdef const double[:, ::1] fit_totals

    def __init__(self, Loss entries, index n_outputs):
        cdef index i, k
        weights = np.asarray(entries.given_weights).reshape(-1, n_outputs)
        super().__init__(np.zeros(len(weights)), weights @ np.ones(n_outputs), None, n_outputs)
        self.entries, self.quadratic, self.independent = entries, entries.quadratic, True
        self.row_work = n_outputs * entries.row_work
        cdef double[:, ::1] totals = np.zeros((n_outputs, OUTPUT_TOTALS + 1))
        cdef double weight, y
        with nogil:
            for i in range(self.n_rows):
                for k in range(n_outputs):
                    weight, y = entries.weights[i * n_outputs + k], entries.y[i * n_outputs + k]
                    totals[k, WEIGHT_TOTAL] += weight
                    totals[k, SPREAD_TOTAL] += weight * (y * y if self.quadratic else 1.0 - y)
                    totals[k, OUTPUT_TOTALS] += weight * y
        self.fit_totals = totals

    cdef int prepare(self) except -1 nogil:
        self.entries.prepare()
        self.residuals = self.entries.residuals
        return 0

    cdef int reserve_curvature(self) except -1 nogil:
        self.entries.kind = self.kind
        self.entries.reserve_curvature()
        self.curvature = self.entries.curvature
        return 0

    cdef void keep_residuals(self, double* residuals) noexcept nogil:
        self.residuals = self.entries.residuals = residuals

    cdef void weight_range(self, double* least, double* most) noexcept nogil:
        self.entries.weight_range(least, most)

    cdef int scale_weights(self, double scale) except -1 nogil:
        self.entries.scale_weights(scale)
        return Loss.scale_weights(self, scale)

    cdef void add_totals(self, index start, index stop, double* totals) noexcept nogil:
        self.entries.add_totals(start * self.n_outputs, stop * self.n_outputs, totals)

    cdef double null_model(self, const double* totals, double* intercepts) noexcept nogil:
        cdef index k
        cdef double loss = 0.0, weight = 0.0
        for k in range(self.n_outputs):
            weight += self.fit_totals[k, WEIGHT_TOTAL]
            loss += self.fit_totals[k, WEIGHT_TOTAL] * self.entries.null_model(
                &self.fit_totals[k, 0], intercepts + k
            )
        return loss / weight

    cdef void evaluate(
        self, index start, index stop, const double* intercepts, double* values,
        double* sums, Tally* tally, bint revisited,
    ) noexcept nogil:
        cdef index width = self.n_outputs
        cdef double none = 0.0, total = 0.0
        add_to_rows(values, intercepts, stop - start, width)
        self.entries.evaluate(start * width, stop * width, &none, values, &total, tally, revisited)
        add_up_rows(sums, values, stop - start, width)

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        self.entries.store_curvature(start * self.n_outputs, stop * self.n_outputs)

    cdef void diagonal(self, index start, index stop, double* out) noexcept nogil:
        copy(out, self.curvature + start * self.n_outputs, (stop - start) * self.n_outputs)

    cdef void coupling(self, index row, double* out) noexcept nogil:
        clear(out, self.n_outputs)

    cdef void apply_curvature(
        self, index start, index stop, const double* intercepts, double* values, double* sums,
        Tally* tally,
    ) noexcept nogil:
        cdef index width = self.n_outputs
        cdef double none = 0.0, total = 0.0
        add_to_rows(values, intercepts, stop - start, width)
        self.entries.apply_curvature(start * width, stop * width, &none, values, &total, tally)
        add_up_rows(sums, values, stop - start, width)


cdef void add_to_rows(double* values, const double* row, index count, index width) noexcept nogil:
    cdef index i, k
    for i in range(count):
        for k in range(width):
            values[i * width + k] += row[k]


cdef void add_up_rows(double* sums, const double* values, index count, index width) noexcept nogil:
    cdef index i, k
    for i in range(count):
        for k in range(width):
            sums[k] += values[i * width + k]
