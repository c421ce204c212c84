"""The losses with one score to a row: logistic and squared."""

from libc.math cimport fabs, log, log1p

from ogive._kernels.loss cimport (
    INVALID_ROWS, OUTPUT_TOTALS, SPREAD_TOTAL, WEIGHT_TOTAL, Curvature, Loss, Tally,
)
from ogive._kernels.loss_parts cimport (
    LANES, change_factor, lane_maximum, lane_sum, usable, valid_weight, variance,
)
from ogive._kernels.scalar cimport exp_negative, log1p_unit
from ogive._runtime.vectors cimport ceil_divide, clear
from ogive._runtime.workspace cimport index

cdef enum:
    RUN_ROWS = 512  # so many factors of at most 2 cannot overflow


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
        cdef double[LANES] losses, tails, loss_lanes, tail_lanes, residual_lanes, moves, factors
        cdef const double* weights
        cdef double* z
        cdef index strip, first, count, i
        for i in range(LANES):  # computed, since gcc would use a slow string store for zeros
            loss_lanes[i] = tail_lanes[i] = residual_lanes[i] = ONES[i] - 1.0
            moves[i] = factors[i] = ONES[i] - 1.0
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
                cross_entropy(self.y, first, count, z, losses, tails)
                if revisited:
                    self.compare(first, count, z, moves, factors)
                for i in range(count if self.residuals != NULL else 0):
                    self.residuals[first + i] = z[i]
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
            tally.rise = max(tally.rise, lane_maximum(moves))
            tally.fall = max(tally.fall, lane_maximum(factors))
        return lane_sum(residual_lanes)

    cdef inline void compare(
        self, index first, index count, const double* new, double* moves, double* factors
    ) noexcept nogil:
        cdef const double* old = self.residuals + first
        cdef const double* weights = self.weights_from(first)
        cdef double y, counted
        cdef index i
        for i in range(count):
            y, counted = self.y[first + i], 1.0 if weights[i] > 0.0 else 0.0
            moves[i] = max(moves[i], counted * fabs(new[i] - old[i]))
            factors[i] = max(
                factors[i], counted * change_factor(variance(y, old[i]), variance(y, new[i]))
            )

    cdef void apply_curvature(
        self, index start, index stop, const double* intercepts, double* values, double* sums,
        Tally* tally,
    ) noexcept nogil:
        cdef double[LANES] lanes, falls
        cdef double change, mean, intercept = intercepts[0]
        cdef const double* curvature
        cdef const double* residuals
        cdef index strip, first, count, i
        for i in range(LANES):
            lanes[i] = falls[i] = ONES[i] - 1.0
        for strip in range(ceil_divide(stop - start, LANES)):
            first, count = start + strip * LANES, min(<index> LANES, stop - start - strip * LANES)
            curvature, residuals = self.curvature + first, self.residuals + first
            for i in range(0 if self.quadratic else count):
                change, mean = values[i] + intercept, self.y[first + i] + residuals[i]
                change *= mean if change > 0.0 else mean - 1.0
                falls[i] = max(falls[i], change if curvature[i] > 0.0 else 0.0)
            for i in range(count):
                values[i] = (values[i] + intercept) * curvature[i]
                lanes[i] += values[i]
            values += LANES
        sums[0] += lane_sum(lanes)
        tally.fall = max(tally.fall, lane_maximum(falls))


cdef class LogisticLoss(ScalarLoss):
    """log(1 + exp(z)) − y·z, for a proportion y."""

    def __cinit__(self):
        self.lowest, self.highest, self.row_work = 0.0, 1.0, 1.5

    cdef double null_model(self, const double* totals, double* intercepts) noexcept nogil:
        cdef double ones = totals[OUTPUT_TOTALS] / totals[WEIGHT_TOTAL]
        cdef double zeros = totals[SPREAD_TOTAL] / totals[WEIGHT_TOTAL]
        intercepts[0] = log(ones / zeros)
        return ones * log1p(zeros / ones) + zeros * log1p(ones / zeros)

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        cdef index i
        cdef Curvature kind = self.kind
        cdef double* curvature = self.curvature
        cdef const double* residuals = self.residuals
        cdef bint is_constant = kind.uniform and kind.cutoff == 0.0
        for i in range(start, start if is_constant else stop):
            curvature[i] = usable(variance(self.y[i], residuals[i]), residuals[i], kind)
        for i in range(start, stop if kind.uniform else start):
            curvature[i] = 0.25 if is_constant or curvature[i] > 0.0 else 0.25 * kind.trace
        for i in range(start, stop if self.weighted else start):
            curvature[i] *= self.weights[i]

    cdef void margins(
        self, index start, index stop, const double* intercepts, const double* values, Tally* tally
    ) noexcept nogil:
        cdef index i
        cdef double change, y
        for i in range(start, stop):
            change, y = values[i - start] + intercepts[0] if self.weight(i) else 0.0, self.y[i]
            tally.rise = max(tally.rise, change if y > 0.0 else -change)
            tally.fall = max(tally.fall, -change if y > 0.0 else 0.0, change if y < 1.0 else 0.0)


cdef class SquaredLoss(ScalarLoss):
    """(z − y)² / 2"""

    def __cinit__(self):
        self.lowest, self.highest, self.row_work = -1e150, 1e150, 0.5
        self.quadratic = True

    cdef int prepare(self) except -1 nogil:
        return 0  # the curvature does not depend on the scores, so no residuals are kept

    cdef double null_model(self, const double* totals, double* intercepts) noexcept nogil:
        intercepts[0] = totals[OUTPUT_TOTALS] / totals[WEIGHT_TOTAL]
        return 0.5 * max(totals[SPREAD_TOTAL] / totals[WEIGHT_TOTAL] - intercepts[0] ** 2, 0.0)

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        cdef index i
        for i in range(start, stop):
            self.curvature[i] = self.weight(i)
