"""The logistic, squared and multinomial losses.

Sums run in LANES separate accumulators, so the loops vectorise without reassociation.
"""

from libc.math cimport INFINITY, fabs, log, log1p, sqrt

from ogive._kernels.loss cimport (
    INVALID_ROWS, OUTPUT_TOTALS, SPREAD_TOTAL, WEIGHT_TOTAL, Loss, Tally,
)
from ogive._kernels.scalar cimport (
    exp_from_row_maxima, exp_negative, log1p_unit, sigmoid, softmax_rows,
)
from ogive._runtime.vectors cimport ceil_divide, clear, copy
from ogive._runtime.workspace cimport index

cdef enum:
    LANES = 32
    RUN_ROWS = 512  # so many factors of at most 2 cannot overflow

# Past this score the curvature has underflowed, so no change of it misleads a Newton step.
cdef double FLAT_SCORE = 700.0
# A badly wrong row keeps this much curvature, so that no Newton step is infinite.
cdef double CURVATURE_FLOOR = 1e-8
cdef double CAUTIOUS_FLOOR = 0.15  # early on: no row then asks for a step of more than about 7


cdef inline double lane_sum(double* lanes) noexcept nogil:
    cdef index i
    for i in range(8):
        lanes[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 16] + lanes[i + 24])
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + (
        (lanes[1] + lanes[5]) + (lanes[3] + lanes[7])
    )


cdef inline double lane_maximum(double* lanes) noexcept nogil:
    cdef index i
    for i in range(8):
        lanes[i] = max(max(lanes[i], lanes[i + 8]), max(lanes[i + 16], lanes[i + 24]))
    for i in range(1, 8):
        lanes[0] = max(lanes[0], lanes[i])
    return lanes[0]


cdef inline bint valid_weight(double weight) noexcept nogil:
    return (weight >= 0.0) & (weight < INFINITY)


cdef inline double score_change(double old, double new, double weight) noexcept nogil:
    return fabs(new - old) if (fabs(old) < FLAT_SCORE) & (weight > 0.0) else 0.0


cdef inline double compound(double a, double b) noexcept nogil:
    """(1 + a)·(1 + b) − 1, which keeps the digits of a small a and b."""
    return (a + b) + a * b


cdef inline double lane_logarithm(double* lanes) noexcept nogil:
    """Σ log(1 + lane), by one logarithm."""
    cdef index i
    for i in range(8):
        lanes[i] = compound(
            compound(lanes[i], lanes[i + 8]), compound(lanes[i + 16], lanes[i + 24])
        )
    for i in range(4):
        lanes[i] = compound(lanes[i], lanes[i + 4])
    return log1p(compound(compound(lanes[0], lanes[2]), compound(lanes[1], lanes[3])))


cdef inline bint are_zeros_and_ones(const double* weights, index count) noexcept nogil:
    cdef index i, others = 0
    for i in range(count):
        others += weights[i] * weights[i] != weights[i]
    return others == 0


cdef inline void cross_entropy(
    const double[::1] y, index first, index count, double* values, double* losses, double* tails
) noexcept nogil:
    """Scores become sigmoid(z) − y, and a row's loss is `losses` + log(1 + `tails`). Nothing
    cancels when a row fits well."""
    cdef index i
    cdef double z, small, miss
    for i in range(count):  # apart, since the processor overlaps short loop bodies better
        tails[i] = exp_negative(-fabs(values[i]))
    for i in range(count):
        z, small = values[i], tails[i] / (1.0 + tails[i])
        miss = (1.0 if z > 0.0 else 0.0) - y[first + i]
        losses[i], values[i] = z * miss, miss + (-small if z > 0.0 else small)


cdef inline void half_squared_error(
    const double[::1] y, double baseline, index first, index count, double* values, double* losses
) noexcept nogil:
    cdef index i
    for i in range(count):
        values[i] -= y[first + i] - baseline
        losses[i] = 0.5 * values[i] * values[i]


cdef double ONES[LANES]
for lane in range(LANES):
    ONES[lane] = 1.0


cdef class ScalarLoss(Loss):
    """What the losses with one score to a row share."""

    cdef double lowest, highest  # the valid range of y

    cdef inline const double* weights_from(self, index first) noexcept nogil:
        return &self.weights[first] if self.weighted else <const double*> ONES

    cdef void add_totals(self, index start, index stop, double* totals) noexcept nogil:
        cdef double[OUTPUT_TOTALS + 1][LANES] lanes
        cdef const double* weights
        cdef index strip, first, i
        cdef double y, lowest = self.lowest, highest = self.highest, baseline = self.baseline
        clear(&lanes[0][0], (OUTPUT_TOTALS + 1) * LANES)
        for strip in range(ceil_divide(stop - start, LANES)):
            first = start + strip * LANES
            weights = self.weights_from(first)
            for i in range(min(<index> LANES, stop - first)):
                y = self.target(first + i)
                lanes[INVALID_ROWS][i] += (
                    0.0 if valid_weight(weights[i]) & (y >= lowest) & (y <= highest) else 1.0
                )
                y -= baseline
                lanes[WEIGHT_TOTAL][i] += weights[i]
                lanes[SPREAD_TOTAL][i] += weights[i] * (y * y if self.quadratic else 1.0 - y)
                lanes[OUTPUT_TOTALS][i] += weights[i] * y
        for i in range(OUTPUT_TOTALS + 1):
            totals[i] += lane_sum(lanes[i])

    cdef void evaluate(
        self, index start, index stop, const double* intercepts, double* values,
        double* sums, Tally* tally, bint revisited,
    ) noexcept nogil:
        cdef index run, first
        for run in range(ceil_divide(stop - start, RUN_ROWS)):
            first = start + run * RUN_ROWS
            sums[0] += self.evaluate_run(
                first, min(first + RUN_ROWS, stop), intercepts[0], values + run * RUN_ROWS, tally,
                revisited,
            )

    cdef inline double evaluate_run(
        self, index start, index stop, double intercept, double* values, Tally* tally,
        bint revisited,
    ) noexcept nogil:
        """Returns the residuals' sum. Rows of weight 0 or 1 share one logarithm."""
        cdef double[LANES] losses, tails, loss_lanes, tail_lanes, residual_lanes, reach_lanes
        cdef const double* weights
        cdef double* z
        cdef index strip, first, count, i
        for i in range(LANES):  # computed, since gcc would use a slow string store for zeros
            loss_lanes[i] = tail_lanes[i] = residual_lanes[i] = reach_lanes[i] = ONES[i] - 1.0
        for strip in range(ceil_divide(stop - start, LANES)):
            first, z = start + strip * LANES, values + strip * LANES
            count, weights = min(<index> LANES, stop - first), self.weights_from(first)
            for i in range(count):
                z[i] += intercept
            for i in range(count if self.has_offset else 0):
                z[i] += self.offset[first + i]
            if self.quadratic:
                half_squared_error(self.y, self.baseline, first, count, z, losses)
            else:
                for i in range(count if revisited else 0):
                    reach_lanes[i] = max(
                        reach_lanes[i], score_change(self.scores[first + i], z[i], weights[i])
                    )
                for i in range(count if self.scores != NULL else 0):
                    self.scores[first + i] = z[i]
                cross_entropy(self.y, first, count, z, losses, tails)
                if not self.weighted or are_zeros_and_ones(weights, count):
                    for i in range(count):
                        tail_lanes[i] = compound(tail_lanes[i], weights[i] * tails[i])
                else:
                    for i in range(count):
                        losses[i] += log1p_unit(tails[i])
            for i in range(count):
                z[i] *= weights[i]
                residual_lanes[i] += z[i]
                loss_lanes[i] += weights[i] * losses[i]
        tally.total += lane_sum(loss_lanes)
        if not self.quadratic:
            tally.total += lane_logarithm(tail_lanes)
            tally.reach = max(tally.reach, lane_maximum(reach_lanes))
        return lane_sum(residual_lanes)

    cdef void bend(
        self, index start, index stop, const double* intercepts, double* values, double* sums
    ) noexcept nogil:
        cdef double[LANES] lanes
        cdef double intercept = intercepts[0]
        cdef index strip, first, i
        clear(lanes, LANES)
        for strip in range(ceil_divide(stop - start, LANES)):
            first = strip * LANES
            for i in range(min(<index> LANES, stop - start - first)):
                values[first + i] = (
                    (values[first + i] + intercept) * self.curvature[start + first + i]
                )
                lanes[i] += values[first + i]
        sums[0] += lane_sum(lanes)


cdef class LogisticLoss(ScalarLoss):
    """log(1 + exp(z)) − y·z, for a proportion y."""

    def __cinit__(self):
        self.lowest, self.highest, self.row_work = 0.0, 1.0, 1.5

    cdef double null_model(self, const double* totals, double* intercepts) noexcept nogil:
        cdef double ones = totals[OUTPUT_TOTALS] / totals[WEIGHT_TOTAL]
        cdef double zeros = totals[SPREAD_TOTAL] / totals[WEIGHT_TOTAL]
        intercepts[0] = log(ones / zeros)
        return ones * log1p(zeros / ones) + zeros * log1p(ones / zeros)

    cdef double row_residual(self, index row, double score, double* curvature) noexcept nogil:
        cdef double mean = sigmoid(score + self.offset[row] if self.has_offset else score)
        curvature[0] = self.weight(row) * mean * (1.0 - mean)
        return self.weight(row) * (mean - self.y[row])

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        cdef index i
        cdef double tail, small, miss, floor = CAUTIOUS_FLOOR if self.cautious else CURVATURE_FLOOR
        cdef double* curvature = self.curvature
        cdef const double* scores = self.scores
        for i in range(start, stop):
            tail = exp_negative(-fabs(scores[i]))
            small = tail / (1.0 + tail)
            miss = (1.0 if scores[i] > 0.0 else 0.0) - self.y[i]
            curvature[i] = max(small * (1.0 - small), floor * fabs(miss))
        for i in range(start, stop if self.weighted else start):
            curvature[i] *= self.weights[i]


cdef class SquaredLoss(ScalarLoss):
    """(z − y)² / 2"""

    def __cinit__(self):
        self.lowest, self.highest, self.row_work = -1e150, 1e150, 0.5
        self.quadratic = True

    cdef int prepare(self) except -1 nogil:
        return 0  # the curvature does not depend on the scores, so none are kept

    cdef double null_model(self, const double* totals, double* intercepts) noexcept nogil:
        intercepts[0] = totals[OUTPUT_TOTALS] / totals[WEIGHT_TOTAL]
        return 0.5 * max(totals[SPREAD_TOTAL] / totals[WEIGHT_TOTAL] - intercepts[0] ** 2, 0.0)

    cdef double row_residual(self, index row, double score, double* curvature) noexcept nogil:
        curvature[0] = self.weight(row)
        score += self.offset[row] if self.has_offset else 0.0
        return self.weight(row) * (score - (self.y[row] - self.baseline))

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        cdef index i
        for i in range(start, stop):
            self.curvature[i] = self.weight(i)


cdef inline double row_sum(const double* row, index width) noexcept nogil:
    cdef double total = 0.0
    cdef index k
    for k in range(width):
        total += row[k]
    return total


cdef class MultinomialLoss(Loss):
    """log(Σ exp(z)) − z[y], for a class code y. `curvature` holds a = weight·probability."""

    def __init__(self, y, weights, offset, index n_outputs):
        super().__init__(y, weights, offset, n_outputs)
        self.row_work = 10.0 + 2.5 * n_outputs

    cdef void add_totals(self, index start, index stop, double* totals) noexcept nogil:
        cdef index i
        cdef double y
        for i in range(start, stop):
            y = self.y[i]
            if valid_weight(self.weight(i)) and 0 <= y < self.n_outputs and y == <index> y:
                totals[WEIGHT_TOTAL] += self.weight(i)
                totals[OUTPUT_TOTALS + <index> y] += self.weight(i)
            else:
                totals[INVALID_ROWS] += 1.0

    cdef double null_model(self, const double* totals, double* intercepts) noexcept nogil:
        cdef double share, entropy = 0.0
        cdef index k
        for k in range(self.n_outputs):
            share = totals[OUTPUT_TOTALS + k] / totals[WEIGHT_TOTAL]
            intercepts[k] = log(share)
            entropy -= share * intercepts[k]
        return entropy

    cdef void settle_scores(
        self, index row, const double* intercepts, double* z, Tally* tally, bint revisited
    ) noexcept nogil:
        cdef index k, width = self.n_outputs, label = <index> self.y[row]
        cdef double* kept = self.scores + row * width
        for k in range(width):
            z[k] += intercepts[k]
        for k in range(width if self.has_offset else 0):
            z[k] += self.offset[row * width + k]
        # Only differences of scores matter, so keep them relative to the row's own class.
        cdef double own = z[label], reach = tally.reach, weight = self.weight(row)
        for k in range(width if revisited else 0):
            reach = max(reach, score_change(kept[k], z[k] - own, weight))
        for k in range(width):
            kept[k] = z[k] - own
        tally.reach = reach

    cdef void evaluate(
        self, index start, index stop, const double* intercepts, double* values,
        double* sums, Tally* tally, bint revisited,
    ) noexcept nogil:
        cdef index i, k, label, width = self.n_outputs
        cdef double own, others, top, scale
        cdef double* row
        for i in range(start, stop):
            self.settle_scores(i, intercepts, values + (i - start) * width, tally, revisited)
        exp_from_row_maxima(values, stop - start, width)
        for i in range(start, stop):
            row, label = values + (i - start) * width, <index> self.y[i]
            own, row[label], top = row[label], 0.0, self.scores[i * width + label]
            others = row_sum(row, width)
            for k in range(width if own < 1.0 else 0):
                top = max(top, self.scores[i * width + k])
            tally.total += self.weight(i) * (top + log1p(others + (own - 1.0)))
            row[label], scale = -others, self.weight(i) / (others + own)
            for k in range(width):
                row[k] *= scale
                sums[k] += row[k]

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        cdef index i, k, label, width = self.n_outputs
        cdef double* row = self.curvature + start * width
        copy(row, self.scores + start * width, (stop - start) * width)
        softmax_rows(row, stop - start, width)
        for i in range(start, stop):
            row, label = self.curvature + i * width, <index> self.y[i]
            row[label] = max(row[label], CAUTIOUS_FLOOR if self.cautious else CURVATURE_FLOOR)
            for k in range(width):
                row[k] *= self.weight(i)

    cdef void diagonal(self, index start, index stop, double* out) noexcept nogil:
        """a·(1 − a/Σa), with 1 − a/Σa as the sum of the others, which does not cancel."""
        cdef index i, k, width = self.n_outputs
        cdef double before, after, scale
        cdef const double* a
        for i in range(start, stop):
            a, before, after = self.curvature + i * width, 0.0, 0.0
            for k in range(width):
                out[k] = before
                before += a[k]
            scale = 1.0 / before if before > 0.0 else 0.0
            for k in reversed(range(width)):
                out[k] = a[k] * scale * (out[k] + after)
                after += a[k]
            out += width

    cdef void coupling(self, index row, double* out) noexcept nogil:
        cdef const double* a = self.curvature + row * self.n_outputs
        cdef double scale = 1.0 / sqrt(row_sum(a, self.n_outputs))
        cdef index k
        for k in range(self.n_outputs):
            out[k] = a[k] * scale

    cdef void bend(
        self, index start, index stop, const double* intercepts, double* values, double* sums
    ) noexcept nogil:
        cdef index i, k, label, width = self.n_outputs
        cdef double own, total, mean
        cdef const double* a
        for i in range(start, stop):
            a, label = self.curvature + i * width, <index> self.y[i]
            own, total, mean = values[label] + intercepts[label], 0.0, 0.0
            for k in range(width):
                values[k] = values[k] + intercepts[k] - own
                total += a[k]
                mean += a[k] * values[k]
            mean = mean / total if total > 0.0 else 0.0
            for k in range(width):
                values[k] = a[k] * (values[k] - mean)
                sums[k] += values[k]
            values += width
