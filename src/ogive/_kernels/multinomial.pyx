"""The multinomial loss."""

from libc.math cimport fabs, log, log1p, sqrt

from ogive._kernels.loss cimport INVALID_ROWS, OUTPUT_TOTALS, WEIGHT_TOTAL, Loss, Tally
from ogive._kernels.loss_parts cimport (
    LANES, change_factor, lane_maximum, usable, valid_weight, variance,
)
from ogive._kernels.scalar cimport exp_negative
from ogive._runtime.vectors cimport ceil_divide, clear, copy
from ogive._runtime.workspace cimport index

cdef enum:
    ROW_LANES = 8  # within one row's classes


cdef inline double combine(double a, double b, bint maximum) noexcept nogil:
    return max(a, b) if maximum else a + b


cdef inline double reduce_row(const double* row, index width, bint maximum) noexcept nogil:
    cdef double[ROW_LANES] lanes
    cdef double result = row[0] if maximum else 0.0
    cdef index k, strip, whole = width // ROW_LANES if width >= 2 * ROW_LANES else 0
    if whole:
        for k in range(ROW_LANES):
            lanes[k] = row[k]
        for strip in range(1, whole):
            for k in range(ROW_LANES):
                lanes[k] = combine(lanes[k], row[strip * ROW_LANES + k], maximum)
        for k in range(ROW_LANES):
            result = combine(result, lanes[k], maximum)
    for k in range(whole * ROW_LANES, width):
        result = combine(result, row[k], maximum)
    return result


cdef inline double row_sum(const double* row, index width) noexcept nogil:
    return reduce_row(row, width, False)


cdef inline double row_maximum(const double* row, index width) noexcept nogil:
    return reduce_row(row, width, True)


cdef inline void compare_residuals(
    const double* old, const double* new, index count, Tally* tally
) noexcept nogil:
    """For classes that a row either has or has not, whose variance is |r|·(1 − |r|)."""
    cdef double[LANES] moves, factors
    cdef index strip, i
    clear(moves, LANES)
    clear(factors, LANES)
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
        for i in range(start, stop):
            tally.total += self.subtract_top(i, intercepts, values + (i - start) * width)
        for i in range(count):
            values[i] = exp_negative(values[i])
        for i in range(start, stop):
            tally.total += self.normalise(i, values + (i - start) * width)
        if revisited:
            compare_residuals(self.residuals + start * width, values, count, tally)
        if self.residuals != NULL:
            copy(self.residuals + start * width, values, count)
        for i in range(start, stop):
            row, weight = values + (i - start) * width, self.weight(i)
            for k in range(width):
                row[k] *= weight
                sums[k] += row[k]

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
        cdef bint is_left
        cdef const double* residuals
        cdef double* row
        for i in range(start, stop):
            row, residuals = self.curvature + i * width, self.residuals + i * width
            label, weight = <index> self.y[i], self.weight(i)
            if self.kind.uniform:
                for k in range(width):
                    is_left = not cutoff or k == label or residuals[k] > cutoff
                    row[k] = weight / width * (1.0 if is_left else self.kind.trace)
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
