"""The logistic, squared and multinomial losses.

Sums run in LANES separate accumulators, so the loops vectorise without reassociation.
"""

from libc.math cimport INFINITY, fabs, log, log1p, sqrt

from ogive._kernels.loss cimport (
    INVALID_ROWS, OUTPUT_TOTALS, SPREAD_TOTAL, WEIGHT_TOTAL, Curvature, Loss, Tally,
)
from ogive._kernels.scalar cimport exp_negative, log1p_unit, sigmoid
from ogive._runtime.vectors cimport ceil_divide, clear
from ogive._runtime.workspace cimport index

cdef enum:
    LANES = 32
    ROW_LANES = 8  # within one row's classes
    RUN_ROWS = 512  # so many factors of at most 2 cannot overflow

cdef double LEAST_VARIANCE = 1e-30  # no outlier makes a smaller one matter to the Hessian
cdef double LOST_PROBABILITY = 1e-12  # of its row's residual; a smaller one has no digits left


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


cdef inline double variance(double y, double residual) noexcept nogil:
    """μ·(1 − μ) for μ = y + residual. Nothing cancels when the row fits well."""
    return (y + residual) * ((1.0 - y) - residual)


cdef inline double change_factor(double old, double new) noexcept nogil:
    return (max(old, new) + LEAST_VARIANCE) / (max(min(old, new), 0.0) + LEAST_VARIANCE)


cdef inline double usable(double value, double residual, Curvature kind) noexcept nogil:
    """A probability or a variance, cut off or floored as `kind` says."""
    cdef double size = fabs(residual)
    cdef double floor = kind.floor * size if size > 2.0 * value else 0.0
    return max(value if value > max(kind.cutoff, LOST_PROBABILITY * size) else 0.0, floor)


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

    cdef double row_residual(self, index row, double score, double* curvature) noexcept nogil:
        cdef double mean = sigmoid(score + self.offset[row] if self.has_offset else score)
        curvature[0] = self.weight(row) * mean * (1.0 - mean)
        return self.weight(row) * (mean - self.y[row])

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        cdef index i
        cdef Curvature kind = self.kind
        cdef double* curvature = self.curvature
        cdef const double* residuals = self.residuals
        cdef bint is_constant = kind.uniform and kind.cutoff == 0.0
        for i in range(start, start if is_constant else stop):
            curvature[i] = usable(variance(self.y[i], residuals[i]), residuals[i], kind)
        for i in range(start, stop if kind.uniform else start):
            curvature[i] = 0.25 if is_constant or curvature[i] > 0.0 else 0.0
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

    cdef double row_residual(self, index row, double score, double* curvature) noexcept nogil:
        curvature[0] = self.weight(row)
        score += self.offset[row] if self.has_offset else 0.0
        return self.weight(row) * (score - (self.y[row] - self.baseline))

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        cdef index i
        for i in range(start, stop):
            self.curvature[i] = self.weight(i)


cdef inline double row_sum(const double* row, index width) noexcept nogil:
    cdef double[ROW_LANES] lanes
    cdef double total = 0.0
    cdef index k, strip, whole = width // ROW_LANES if width >= 2 * ROW_LANES else 0
    if whole:
        for k in range(ROW_LANES):
            lanes[k] = row[k]
        for strip in range(1, whole):
            for k in range(ROW_LANES):
                lanes[k] += row[strip * ROW_LANES + k]
        for k in range(ROW_LANES):
            total += lanes[k]
    for k in range(whole * ROW_LANES, width):
        total += row[k]
    return total


cdef inline double row_maximum(const double* row, index width) noexcept nogil:
    cdef double[ROW_LANES] lanes
    cdef double top = row[0]
    cdef index k, strip, whole = width // ROW_LANES if width >= 2 * ROW_LANES else 0
    if whole:
        for k in range(ROW_LANES):
            lanes[k] = row[k]
        for strip in range(1, whole):
            for k in range(ROW_LANES):
                lanes[k] = max(lanes[k], row[strip * ROW_LANES + k])
        for k in range(ROW_LANES):
            top = max(top, lanes[k])
    for k in range(whole * ROW_LANES, width):
        top = max(top, row[k])
    return top


cdef inline void compare_residuals(
    const double* old, const double* new, index count, Tally* tally
) noexcept nogil:
    """For classes that a row either has or has not, whose variance is |r|·(1 − |r|)."""
    cdef double[LANES] moves, factors
    cdef index strip, i
    for i in range(LANES):
        moves[i] = factors[i] = ONES[i] - 1.0
    for strip in range(ceil_divide(count, LANES)):
        for i in range(min(<index> LANES, count - strip * LANES)):
            moves[i] = max(moves[i], fabs(new[i] - old[i]))
            factors[i] = max(
                factors[i], change_factor(variance(0.0, fabs(old[i])), variance(0.0, fabs(new[i])))
            )
        old, new = old + LANES, new + LANES
    tally.rise = max(tally.rise, lane_maximum(moves))
    tally.fall = max(tally.fall, lane_maximum(factors))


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

    cdef void evaluate(
        self, index start, index stop, const double* intercepts, double* values,
        double* sums, Tally* tally, bint revisited,
    ) noexcept nogil:
        cdef index i, k, width = self.n_outputs, count = (stop - start) * width
        cdef double weight
        cdef double* row
        cdef double* kept = self.residuals + start * width
        for i in range(start, stop):
            tally.total += self.subtract_top(i, intercepts, values + (i - start) * width)
        for i in range(count):
            values[i] = exp_negative(values[i])
        for i in range(start, stop):
            tally.total += self.normalise(i, values + (i - start) * width)
        if revisited:
            compare_residuals(kept, values, count, tally)
        for i in range(start, stop):
            row, weight = values + (i - start) * width, self.weight(i)
            for k in range(width):
                kept[k] = row[k]
                row[k] *= weight
                sums[k] += row[k]
            kept += width

    cdef inline double subtract_top(
        self, index i, const double* intercepts, double* z
    ) noexcept nogil:
        """Complete a row's scores, and make the largest 0. Returns its lead on the own class."""
        cdef index k, width = self.n_outputs
        for k in range(width):
            z[k] += intercepts[k]
        for k in range(width if self.has_offset else 0):
            z[k] += self.offset[i * width + k]
        cdef double top = row_maximum(z, width)
        for k in range(width):
            z[k] -= top
        return -self.weight(i) * z[<index> self.y[i]]

    cdef inline double normalise(self, index i, double* powers) noexcept nogil:
        """Turn exp(z) into residuals, zero for a row with no weight. Returns log Σ exp(z)."""
        cdef index k, label = <index> self.y[i], width = self.n_outputs
        cdef double own = powers[label]
        powers[label] = 0.0
        cdef double others = row_sum(powers, width)
        cdef double scale = (1.0 if self.weight(i) > 0.0 else 0.0) / (others + own)
        powers[label] = -others
        for k in range(width):
            powers[k] *= scale
        return self.weight(i) * log1p(others + (own - 1.0))

    cdef void store_curvature(self, index start, index stop) noexcept nogil:
        cdef index i, k, label, width = self.n_outputs
        cdef double weight, cutoff = self.kind.cutoff
        cdef const double* residuals
        cdef double* row
        for i in range(start, stop):
            row, residuals = self.curvature + i * width, self.residuals + i * width
            label, weight = <index> self.y[i], self.weight(i)
            if self.kind.uniform:
                for k in range(width):
                    row[k] = weight / width * (not cutoff or k == label or residuals[k] > cutoff)
                continue
            for k in range(width):
                row[k] = weight * residuals[k] if residuals[k] > cutoff else 0.0
            row[label] = weight * usable(1.0 + residuals[label], residuals[label], self.kind)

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

    cdef void apply_curvature(
        self, index start, index stop, const double* intercepts, double* values, double* sums,
        Tally* tally,
    ) noexcept nogil:
        cdef index i, k, label, width = self.n_outputs
        cdef double own, total, mean
        cdef const double* a
        cdef double* spare = values + (stop - start) * width
        for i in range(start, stop):
            a, label = self.curvature + i * width, <index> self.y[i]
            own, total = values[label] + intercepts[label], row_sum(a, width)
            for k in range(width):
                values[k] = values[k] + intercepts[k] - own
                spare[k] = a[k] * values[k]
            mean = row_sum(spare, width) / total if total > 0.0 else 0.0
            for k in range(width):
                spare[k] = mean - values[k] if a[k] > 0.0 else 0.0
                values[k] = a[k] * (values[k] - mean)
                sums[k] += values[k]
            tally.fall = max(tally.fall, row_maximum(spare, width))
            values += width

    cdef void margins(
        self, index start, index stop, const double* intercepts, const double* values, Tally* tally
    ) noexcept nogil:
        cdef index i, k, label, width = self.n_outputs
        cdef double lead
        for i in range(start, stop):
            label = <index> self.y[i]
            for k in range(width if self.weight(i) else 0):
                lead = (values[label] + intercepts[label]) - (values[k] + intercepts[k])
                tally.rise, tally.fall = max(tally.rise, lead), max(tally.fall, -lead)
            values += width
