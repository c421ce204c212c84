"""Data that this process can read: an array, a memory map or a sparse matrix."""

from libc.math cimport INFINITY, log

from ogive._data.base cimport GramPlan, step_curvature, weight_scale
from ogive._runtime cimport blas
from ogive._data.sweep cimport Sweep
from ogive._kernels.loss cimport OUTPUT_TOTALS
from ogive._runtime.status cimport CONVERGED
from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport clear, copy

import numpy as np

cdef enum:
    # Rows in a thinned block: few, because neighbours are alike, yet enough to stream.
    THIN_ROWS = 32
    THIN_COLUMN_ROWS = 128
    ROUGH_FEATURES = 32  # with fewer, the loss and not the products takes the time

cdef double ROUGH_WORK = 5e5  # a shorter pass is not worth the risk of one more
cdef double FREE_COPY_BYTES = 64e6  # dense columns up to this size are outside the memory budget


cdef class InMemory(Data):
    def __init__(
        self, Matrix matrix, Loss loss, Team team, bint intercept, unsigned long long seed=0
    ):
        if matrix.n_rows != loss.n_rows:
            raise ValueError(f"X has {matrix.n_rows} rows, but y has {loss.n_rows}.")
        self.matrix, self.loss, self.team, self.seed = matrix, loss, team, seed
        self.passes = Passes(matrix, loss, Sweep(team, matrix.n_rows, seed))
        self.builder, self.line = GramBuilder(self.passes), Line(self.passes)
        self.set_shape(matrix.n_rows, matrix.n_columns, loss.n_outputs, intercept)
        self.has_gauge &= not loss.independent
        self.shift, self.sparse, self.quadratic = matrix.shift, matrix.sparse, loss.quadratic
        self.full_pass_work, self.epsilon = self.passes.work(matrix), matrix.epsilon
        self.can_sample = not (self.sparse and matrix.by_columns)
        self.offers_floors = self.offers_lines = True
        self.reserve(&self.totals, OUTPUT_TOTALS + loss.n_outputs)
        self.reserve(&self.no_intercepts, loss.n_outputs)
        clear(self.no_intercepts, loss.n_outputs)

    cdef void forget_rows(self) noexcept nogil:
        self.passes.revisited = self.builder.sampler.sized = self.line.is_current = False
        self.passes.curved_stride = 0

    cdef Status add_up(self) except RAISED nogil:
        """Check y and the weights, and total the weight of the rows in use."""
        self.passes.totals(self.totals)
        self.forget_rows()
        return self.take_totals(self.totals)

    cdef Status prepare(self) except RAISED nogil:
        cdef double least, most
        self.stride = self.passes.sweep.stride = 1
        self.curvature = step_curvature()
        self.set_rough(False)
        self.loss.weight_range(&least, &most)
        cdef double scale = weight_scale(most)
        self.loss.scale_weights(scale)
        if self.quadratic and self.intercept:
            self.baseline = self.loss.baseline = self.loss.target(self.loss.sample_row(0.5))
        cdef Status status = self.add_up()
        if status == CONVERGED:
            status = self.find_null_model(self.loss, self.totals)
        if status != CONVERGED:
            return status
        self.full_weight, self.least_share = self.total_weight, scale * least / self.total_weight
        self.n_observations = max(self.total_weight / scale, self.n_rows)
        self.loss.prepare()
        self.matrix.rounded = self.has_moments = False  # a batch writes each X over the last
        self.offers_moments = not self.loss.independent
        if self.intercept:
            self.matrix.centre(self.loss)
        return CONVERGED

    cdef int thin(self, index stride) except -1 nogil:
        if self.stride == 1 and self.sample(stride) == 1:
            return False
        self.stride = self.sample(stride)
        if stride > 1 and self.add_up() == CONVERGED:
            return True
        self.stride = self.sample(1)
        self.forget_rows()
        self.total_weight = self.full_weight
        return False

    cdef index sample(self, index stride) noexcept nogil:
        self.passes.sweep.stride = stride if self.can_sample else 1
        self.passes.sweep.thin_rows = min(
            THIN_COLUMN_ROWS if self.matrix.by_columns else THIN_ROWS,
            self.matrix.block_rows(self.n_outputs),
        )
        return self.passes.sweep.stride

    cdef int set_rough(self, bint rough) except -1 nogil:
        self.rough = (
            rough and self.n_features >= ROUGH_FEATURES and self.full_pass_work > ROUGH_WORK
            and self.matrix.round(self.n_outputs, self.team)
            and self.passes.view.round(self.n_outputs, self.team)
        )
        self.matrix.rough = self.passes.view.rough = self.rough
        return self.rough

    cdef int select(self, const index* coordinates, index size) except -1 nogil:
        Data.select(self, coordinates, size)
        self.choose_view()
        self.pass_work = self.passes.work(self.passes.view) / self.stride
        self.line.is_current = False
        self.set_rough(self.rough)
        return 0

    cdef int choose_view(self) except -1 nogil:
        """Copy the selected columns if that pays, and number the selection within the view."""
        cdef index place, column, count = 0, width = self.n_outputs
        if self.coordinates != NULL:
            self.reserve_indices(&self.features, self.size)
            self.reserve_indices(&self.slots, self.size)
            for place in range(self.n_selected_features):
                column = self.coordinates[place] // width
                if count == 0 or self.features[count - 1] != column:
                    self.features[count] = column
                    count += 1
                self.slots[place] = (count - 1) * width + self.group(place)
        cdef bint copying = count > 0 and self.stride == 1 and self.matrix.worth_copying(count)
        if copying or self.passes.view is not self.matrix:
            with gil:
                self.passes.view = self.matrix  # frees the old copy first
                if copying:
                    self.passes.view = self.matrix.take_columns(self.features, count, self.team)
            self.builder.sampler.sized = False
        for column in range(count if copying else 0):
            self.passes.view.shift[column] = self.shift[self.features[column]]
        self.passes.view.shifted = self.matrix.shifted
        if self.coordinates == NULL:
            return 0
        cdef index n_features = self.passes.view.n_columns * width
        for place in range(self.size):
            if place >= self.n_selected_features:
                self.slots[place] = n_features + self.group(place)
            elif not copying:
                self.slots[place] = self.coordinates[place]
        self.reserve(&self.spread_in, n_features + width)
        self.reserve(&self.spread_direction, n_features + width)
        self.reserve(&self.spread_out, n_features + width)
        self.reserve(&self.last_gradient, n_features + width)
        clear(self.spread_in, n_features + width)
        clear(self.spread_direction, n_features + width)
        self.gradient_is_full = False
        return 0

    cdef const double* spread(self, const double* vector, double* buffer) noexcept nogil:
        """`vector` with one entry for each coordinate of the view."""
        cdef index place
        if self.coordinates == NULL:
            return vector
        for place in range(self.size):
            buffer[self.slots[place]] = vector[place]
        return buffer

    cdef const double* intercepts_of(self, const double* vector) noexcept nogil:
        return vector + self.n_selected_features if self.intercept else self.no_intercepts

    cdef void aim(self, const double* vector) noexcept nogil:
        self.passes.aim(self.spread(vector, self.spread_in), self.intercepts_of(vector))
        self.passes.kind, self.passes.direction = self.curvature, NULL
        self.n_passes += self.passes.sweep.stride == 1

    cdef double mean_scale(self) noexcept nogil:
        """What turns the last pass's sums into means. A sampled row counts `stride` times."""
        return (self.passes.sweep.stride // self.stride) / self.total_weight

    cdef int collect(self, double* out, index first, double* buffer) except -1 nogil:
        """The selected entries of the last pass's sums. All of them pass through `buffer`."""
        cdef index place, count = (self.passes.view.n_columns + self.intercept) * self.n_outputs
        if self.coordinates == NULL:
            return self.passes.sweep.collect(out, first, count, self.mean_scale())
        self.passes.sweep.collect(buffer, first, count, self.mean_scale())
        for place in range(self.size):
            out[place] = buffer[self.slots[place]]
        return 0

    cdef int evaluate(self, const double* coef, double* loss, double* gradient) except -1 nogil:
        cdef bint comparable = self.passes.revisited or self.quadratic
        self.aim(coef)
        self.passes.evaluate(self.passes.view)
        self.line.is_current = False
        self.rows_are_alike = self.offers_moments and self.coordinates == NULL and (
            self.quadratic or self.passes.vector == NULL and not self.loss.has_offset
        )
        return self.take_evaluation(comparable, loss, gradient)

    cdef int take_evaluation(self, bint comparable, double* loss, double* gradient) except -1 nogil:
        self.passes.curved_stride *= self.quadratic
        loss[0] = self.passes.sweep.tally.total / self.total_weight
        self.move = self.passes.sweep.tally.rise if comparable else INFINITY
        self.drift = log(max(self.passes.sweep.tally.fall, 1.0)) if comparable else INFINITY
        self.gradient_is_full = self.coordinates != NULL and self.passes.view is self.matrix
        return self.collect(gradient, 0, self.last_gradient)

    cdef int draw_line(self, const double* coef, const double* direction) except -1 nogil:
        if not self.line.is_current:
            self.passes.aim(self.spread(coef, self.spread_in), self.intercepts_of(coef))
            self.line.store(&self.line.scores)
        self.aim(direction)
        return self.line.store(&self.line.moves)

    cdef int along(
        self, double length, double* loss, double* slope, double* gradient
    ) except -1 nogil:
        self.line.visit(length, self.no_intercepts, gradient != NULL)
        self.line.is_current = True
        self.rows_are_alike &= self.quadratic
        if gradient != NULL:
            return self.take_evaluation(True, loss, gradient)
        loss[0] = self.passes.sweep.tally.total / self.total_weight
        return self.passes.sweep.collect(slope, self.n_outputs, 1, self.mean_scale())

    cdef int full_gradient(
        self, const double* coef, const double* direction, double* out
    ) except -1 nogil:
        cdef index stride = self.passes.sweep.stride
        if self.gradient_is_full:
            copy(out, self.last_gradient, self.n_coordinates)
        else:
            self.sample(self.stride)
            self.aim(coef)
            if direction != NULL and stride == self.stride:  # both in one pass
                self.passes.store_curvature()
                self.passes.direction = self.spread(direction, self.spread_direction)
                self.passes.direction_intercepts, direction = self.intercepts_of(direction), NULL
            self.passes.evaluate(self.matrix)
            self.passes.sweep.collect(out, 0, self.n_coordinates, self.mean_scale())
            self.sample(stride)
        if direction != NULL:
            self.aim(direction)
            self.passes.hessian_product(self.matrix)
            self.reserve(&self.spread_out, self.n_coordinates)
            self.passes.sweep.collect(self.spread_out, 0, self.n_coordinates, self.mean_scale())
            blas.add_scaled(out, 1.0, self.spread_out, self.n_coordinates)
        return 0

    cdef int column_moments(self, double* means, double* variances) except -1 nogil:
        self.measure_columns()
        copy(means, self.moments, self.n_features)
        copy(variances, self.moments + self.n_features, self.n_features)
        return 0

    cdef int measure_columns(self) except -1 nogil:
        """Fill `moments`, unless that has been done since `prepare`."""
        cdef index j, p = self.n_features
        cdef bint rough = self.rough
        if self.has_moments:
            return 0
        self.reserve(&self.moments, 2 * p)
        self.set_rough(False)
        if not self.intercept:  # a variance needs a shift even where the fit has none
            self.matrix.centre(self.loss)
        self.passes.moments()
        self.passes.sweep.collect(self.moments, 0, p, 1.0 / self.total_weight)
        self.passes.sweep.collect(self.moments + p, p + 1, p, 1.0 / self.total_weight)
        for j in range(p):
            self.moments[p + j] = max(self.moments[p + j] - self.moments[j] ** 2, 0.0)
        if not self.intercept:
            for j in range(p):
                self.moments[j] += self.shift[j]
            self.matrix.clear_shift()
        self.has_moments = True
        return self.set_rough(rough)

    cdef int diagonal(self, double* sums, double* squares) except -1 nogil:
        self.passes.kind = self.curvature
        if self.rows_are_alike and self.passes.sweep.stride == 1 and not self.curvature.cutoff:
            return self.scale_moments(sums, squares)
        self.passes.diagonal(squares != NULL)
        self.n_passes += self.passes.sweep.stride == 1
        self.collect(sums, 0, self.spread_out)
        return 0 if squares == NULL else self.collect(
            squares, (self.passes.view.n_columns + 1) * self.n_outputs, self.spread_out
        )

    cdef int scale_moments(self, double* sums, double* squares) except -1 nogil:
        """`diagonal`, for rows that differ in curvature only by their weights."""
        cdef index place, j, p = self.n_features, row = self.loss.sample_row(0.0)
        cdef double curvature, mean, weight = self.loss.weight(row)
        self.measure_columns()
        self.passes.store_curvature()
        self.loss.diagonal(row, row + 1, self.totals)
        for place in range(self.size):
            j = self.coordinate(place)
            j = j if self.n_outputs == 1 else <int> j // <int> self.n_outputs
            curvature, mean = self.totals[self.group(place)] / weight, 1.0
            if j < p:
                mean = self.moments[j]
            sums[place] = curvature * mean
            if squares != NULL:
                squares[place] = curvature * (mean * mean + (self.moments[p + j] if j < p else 0.0))
        return 0

    cdef int hessian_product(self, const double* vector, double* out) except -1 nogil:
        self.aim(vector)
        self.passes.hessian_product(self.passes.view)
        self.fall = self.passes.sweep.tally.fall * self.passes.sweep.stride
        return self.collect(out, 0, self.spread_out)

    cdef int intercept_product(self, const double* vector, double* out) except -1 nogil:
        cdef index first = self.n_selected_features
        self.passes.aim(NULL, vector + first)
        self.passes.kind = self.curvature
        self.passes.hessian_product(None)
        return self.passes.sweep.collect(out + first, 0, self.n_outputs, self.mean_scale())

    cdef int margins(self, const double* direction, double* rise, double* fall) except -1 nogil:
        self.aim(direction)
        self.passes.margins()
        rise[0], fall[0] = self.passes.sweep.tally.rise, self.passes.sweep.tally.fall
        return self.passes.sweep.tally.total > 0.0

    cdef double leaking_share(self, const double* direction) except -1 nogil:
        cdef double share
        self.passes.find_leaks(direction)
        self.passes.sweep.collect(&share, 0, 1, self.mean_scale())
        return share

    cdef int gram(self, GramPlan plan, double* out) except -1 nogil:
        self.n_grams += self.stride == 1
        self.passes.kind = self.curvature
        cdef bint rough = self.rough
        self.set_rough(False)  # the sampler's scales may be outside float32's range
        self.builder.build(self, NULL if self.coordinates == NULL else self.slots, plan, out)
        self.set_rough(rough)
        return 0

    cdef double gram_work(self, GramPlan plan) noexcept nogil:
        return self.builder.work(self, plan)

    cdef bint offers_columns(self) noexcept nogil:
        cdef double copy_bytes = 8.0 * self.n_rows * self.size
        return self.n_outputs == 1 and self.stride == 1 and (
            self.sparse or copy_bytes < max(FREE_COPY_BYTES, 0.5 * self.matrix.n_entries)
        )

    cdef bint has_cheap_gram(self) noexcept nogil:
        return self.sparse and self.offers_columns() and not (
            self.matrix.by_columns or self.matrix.shifted
        )

    cdef tuple columns(self):
        cdef index count = self.n_selected_features
        if self.coordinates == NULL:
            return self.passes.view.copy_by_columns(np.arange(count))
        return self.passes.view.copy_by_columns(np.asarray(<index[:count]> self.slots))

    cdef const double* row_curvature(self) except NULL nogil:
        self.passes.kind = self.curvature
        self.passes.store_curvature()
        return self.loss.curvature
