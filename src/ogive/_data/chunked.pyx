"""Data in chunks that Python code reaches: Dask collections, and memory maps to be converted."""

from ogive._data.base cimport Data, GramPlan, step_curvature
from ogive._kernels.loss cimport OUTPUT_TOTALS, Loss
from ogive._runtime.status cimport CONVERGED, RAISED, Status
from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport copy
from ogive._runtime.workspace cimport index

import numpy as np


cdef int store(double* target, values, index count) except -1:
    cdef const double[::1] source = np.ravel(values)
    if source.shape[0] != count:
        raise ValueError(f"The chunks gave {source.shape[0]} numbers where {count} were due.")
    copy(target, &source[0], count)
    return 0


cdef class Chunked(Data):
    """Hands each question to `source`, which adds up the answers of `ChunkAccess` objects.

    The source has `n_rows`, `n_features`, `sparse`, `pass_work`, `epsilon`, `least_share` and
    `n_observations`, and these methods, whose sums are not yet divided by the total weight:

        prepare() -> totals, shift, baseline
        select(coordinates or None)
        evaluate(coef) -> loss, gradient, move, drift
        hessian_product(kind, vector) -> product, fall
        margins(direction) -> rise, fall, whether a row clearly falls
        leaking_weight(direction over all features)
        full_gradient(kind, direction), diagonal(kind), gram(kind, n_rows, single, part, places)
        column_moments() -> means, variances (these two are means)
        gram_work(size, n_rows, single)

    `kind` is the curvature's, as a dict. `loss` has no rows: it is there for its formulas.
    """

    cdef object source
    cdef Loss loss
    cdef double* shift_storage

    def __init__(self, source, Loss loss, Team team, bint intercept):
        self.source, self.loss, self.team = source, loss, team
        self.set_shape(source.n_rows, source.n_features, loss.n_outputs, intercept)
        self.sparse, self.quadratic = source.sparse, loss.quadratic
        self.pass_work = self.full_pass_work = source.pass_work
        self.epsilon, self.least_share = source.epsilon, source.least_share
        self.n_observations = source.n_observations
        self.reserve(&self.shift_storage, self.n_features)
        self.shift = self.shift_storage

    cdef Status prepare(self) except RAISED nogil:
        with gil:
            return self.prepare_source()

    cdef Status prepare_source(self) except RAISED:
        cdef const double[::1] totals
        self.curvature = step_curvature()
        totals, shift, self.baseline = self.source.prepare()
        if totals.shape[0] != OUTPUT_TOTALS + self.n_outputs:
            raise ValueError("The chunks' totals do not match the loss.")
        store(self.shift_storage, shift, self.n_features)
        cdef Status status = self.take_totals(&totals[0])
        return self.find_null_model(self.loss, &totals[0]) if status == CONVERGED else status

    cdef object selected(self, const double* vector):
        return np.array(<double[:self.size]> <double*> vector)

    cdef int store_mean(self, double* target, sums, index count) except -1:
        return store(target, sums / self.total_weight, count)

    cdef int select(self, const index* coordinates, index size) except -1 nogil:
        Data.select(self, coordinates, size)
        with gil:
            if coordinates == NULL:
                self.source.select(None)
            else:
                self.source.select(np.array(<index[:size]> <index*> coordinates))
        return 0

    cdef int evaluate(self, const double* coef, double* loss, double* gradient) except -1 nogil:
        with gil:
            total, sums, self.move, self.drift = self.source.evaluate(self.selected(coef))
            loss[0] = total / self.total_weight
            return self.store_mean(gradient, sums, self.size)

    cdef int full_gradient(
        self, const double* coef, const double* direction, double* out
    ) except -1 nogil:
        with gil:
            vector = None if direction == NULL else self.selected(direction)
            sums = self.source.full_gradient(self.curvature, vector)
            return self.store_mean(out, sums, self.n_coordinates)

    cdef int column_moments(self, double* means, double* variances) except -1 nogil:
        with gil:
            moments = self.source.column_moments()
            store(means, moments[0], self.n_features)
            return store(variances, moments[1], self.n_features)

    cdef int diagonal(self, double* sums, double* squares) except -1 nogil:
        with gil:
            powers = self.source.diagonal(self.curvature)
            self.store_mean(sums, powers[0], self.size)
            return 0 if squares == NULL else self.store_mean(squares, powers[1], self.size)

    cdef int hessian_product(self, const double* vector, double* out) except -1 nogil:
        with gil:
            sums, self.fall = self.source.hessian_product(self.curvature, self.selected(vector))
            return self.store_mean(out, sums, self.size)

    cdef int margins(self, const double* direction, double* rise, double* fall) except -1 nogil:
        with gil:
            rise[0], fall[0], falls_clearly = self.source.margins(self.selected(direction))
            return falls_clearly > 0

    cdef double leaking_share(self, const double* direction) except -1 nogil:
        with gil:
            vector = np.array(<double[:self.n_features + 1]> <double*> direction)
            return self.source.leaking_weight(vector) / self.total_weight

    cdef int gram(self, GramPlan plan, double* out) except -1 nogil:
        cdef index size = self.gram_size(plan)
        with gil:
            places = None if plan.places == NULL else np.array(<index[:size]> <index*> plan.places)
            sums = self.source.gram(self.curvature, plan.n_rows, plan.single, plan.part, places)
            return self.store_mean(out, sums, size * size)

    cdef double gram_work(self, GramPlan plan) noexcept nogil:
        cdef index size = self.gram_size(plan)
        with gil:
            return self.source.gram_work(size, plan.n_rows, plan.single)
