"""A whole fit, for C callers. See fit.pxd."""

cimport cython
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from ogive._runtime cimport status as core
from ogive._runtime.blas cimport ThreadLimits, limit_this_thread, restore_this_thread
from ogive._runtime.vectors cimport copy
from ogive._runtime.workspace cimport index
from ogive._solvers.solver cimport Origin, Request, Solver
from ogive.capi._bridge cimport matrix_of, optional_view, refuse, status_of, view
from ogive.capi.common cimport (
    BAD_ARGUMENT, BAD_TARGET, FAILED, MAX_ITER, NO_WEIGHT, NOT_FINITE, OK, ONE_CLASS, SEPARATED,
    STALLED,
)

from contextlib import ExitStack

import numpy as np

from ogive._fitting.compiled import blas_limit, open_solver
from ogive._fitting.problem import pose
from ogive._inputs.validation import MAX_CLASSES, as_count
from ogive._runtime.blas_limit import PROCESS_LIMIT

LOSS_NAMES = {LOGISTIC: "logistic", SQUARED: "squared", MULTINOMIAL: "multinomial"}

# `attempt`, seen as C sees it: an exception stays pending instead of propagating.
ctypedef int (*Attempt)(void*, double, double, Result*) noexcept nogil


cdef bint all_finite(const double* values, index count) noexcept nogil:
    cdef index i, n_bad = 0
    for i in range(count):
        n_bad += not fabs(values[i]) < INFINITY
    return n_bad == 0


cdef Status translate(core.Status status) noexcept nogil:
    if status == core.CONVERGED:
        return OK
    if status == core.MAX_ITER:
        return MAX_ITER
    if status == core.STALLED:
        return STALLED
    if status == core.SEPARATED:
        return SEPARATED
    if status == core.NOT_FINITE:
        return refuse(NOT_FINITE, "X or the offset contains NaN or infinity, or is too large.")
    if status == core.BAD_TARGET:
        return refuse(BAD_TARGET, "y does not suit the loss, or a weight is not valid.")
    if status == core.NO_WEIGHT:
        return refuse(NO_WEIGHT, "All sample weights are zero.")
    if status == core.ONE_CLASS:
        return refuse(ONE_CLASS, "A class has no row with weight.")
    return refuse(FAILED, "The solver ended with an unknown status.")


cdef dict problem_settings(const Options* options, index n_rows, index n_columns):
    if options == NULL:
        raise ValueError("options is NULL.")
    if options.loss not in LOSS_NAMES:
        raise ValueError(f"loss must be LOGISTIC, SQUARED or MULTINOMIAL, not {options.loss}.")
    if options.n_threads == 0:
        raise ValueError("n_threads is 0. Start from default_options().")
    n_classes = None
    if options.loss == MULTINOMIAL:
        n_classes = as_count(options.n_classes, "n_classes", 2)
        if n_classes > min(n_rows, MAX_CLASSES):
            raise ValueError(f"n_classes is {n_classes}, more than n_rows or {MAX_CLASSES:,}.")
    return dict(
        loss=LOSS_NAMES[options.loss],
        n_classes=n_classes,
        penalty_factor=optional_view(options.penalty_factor, n_columns, "penalty_factor"),
        bounds=(
            optional_view(options.lower, n_columns, "lower"),
            optional_view(options.upper, n_columns, "upper"),
        ),
        standardize=options.standardize,
        fit_intercept=options.fit_intercept,
        tol=options.tol,
        max_iter=options.max_iter,
        n_jobs=options.n_threads,
        random_state=options.seed,
    )


@cython.final
cdef class State:
    """A solver that reads X in place, and the per-row arrays from its own copies."""

    cdef Dataset given
    cdef Solver solver
    cdef double[::1] y, weights, offset
    cdef bint warm_start
    cdef object blas_limit

    cdef int open(self, const Dataset* data, const Options* options) except -1:
        X = matrix_of(data)
        settings = problem_settings(options, data.n_rows, data.n_columns)
        n_rows, n_classes = data.n_rows, settings["n_classes"]
        self.given, self.warm_start = data[0], options.warm_start
        # Valid stand-ins, so that only what all fits share is judged now.
        self.y = y = np.full_like(view(data.y, n_rows, "y"), 0.5)
        if n_classes:
            y[:] = np.arange(n_rows) % n_classes
        if data.sample_weight != NULL:
            self.weights = settings["sample_weight"] = np.ones(n_rows)
        if data.offset != NULL:
            settings["offset"] = np.zeros((n_rows, n_classes) if n_classes else n_rows)
            self.offset = settings["offset"].ravel()
        problem = pose(X, y, **settings)
        with blas_limit(problem):
            self.solver, self.blas_limit = open_solver(problem), ExitStack()
            if not problem.is_tiny:  # `refit` sets the limits of whichever thread calls it
                self.blas_limit.enter_context(PROCESS_LIMIT)
        return 0

    cdef void load_rows(self) noexcept nogil:
        cdef index n_rows = self.given.n_rows
        copy(&self.y[0], self.given.y, n_rows)
        if self.given.offset != NULL:
            copy(&self.offset[0], self.given.offset, self.offset.shape[0])
        if self.given.sample_weight != NULL:
            copy(&self.weights[0], self.given.sample_weight, n_rows)

    cdef Status check(self, double alpha, double l1_ratio, const Result* result) noexcept nogil:
        cdef index width = self.solver.data.n_outputs
        if not (0.0 <= alpha < INFINITY and 0.0 <= l1_ratio <= 1.0):
            return refuse(BAD_ARGUMENT, "alpha must be finite and >= 0, and l1_ratio in [0, 1].")
        if result == NULL or result.coef == NULL or result.intercept == NULL:
            return refuse(BAD_ARGUMENT, "result, its coef or its intercept is NULL.")
        if self.warm_start and not (
            all_finite(result.coef, width * self.given.n_columns)
            and all_finite(result.intercept, width)
        ):
            return refuse(BAD_ARGUMENT, "The start contains NaN or infinity.")
        if self.given.offset != NULL and not all_finite(self.given.offset, self.offset.shape[0]):
            return translate(core.NOT_FINITE)
        return OK

    cdef core.Status solve(
        self, double alpha, double l1_ratio, Result* result
    ) except core.RAISED nogil:
        self.load_rows()
        cdef Request request = Request(
            alpha * l1_ratio, alpha * (1.0 - l1_ratio), Origin.GIVEN,
            NULL, result.intercept, result.coef, result.intercept,
        )
        if self.warm_start:
            request.start_coef = result.coef
        cdef core.Status status = self.solver.fit(&request)
        if status < core.NOT_FINITE:
            result.objective, result.gap = self.solver.objective, self.solver.gap
            result.n_iter = self.solver.n_iter
        return status


cdef int attempt(void* state, double alpha, double l1_ratio, Result* result) except -1 nogil:
    return (<State> state).solve(alpha, l1_ratio, result)


cdef int raise_pending() except? -1:
    return -1


cdef Status pending_status() noexcept with gil:
    try:
        raise_pending()
    except BaseException as error:
        return status_of(error)
    return translate(core.RAISED)


cdef Status open_state(
    Fitter* fitter, const Dataset* data, const Options* options, bint watch_signals
) noexcept:
    cdef State state
    fitter.state = NULL
    try:
        state = State()
        state.open(data, options)
    except BaseException as error:
        return status_of(error)
    if not watch_signals:
        state.solver.data.team.next_poll = INFINITY
    Py_INCREF(state)
    fitter.state = <void*> state
    return OK


cdef void close_state(Fitter* fitter) noexcept:
    cdef State state = <State> fitter.state
    fitter.state = NULL
    Py_DECREF(state)
    state.blas_limit.close()


cdef Options default_options() noexcept nogil:
    cdef Options options
    memset(&options, 0, sizeof(options))
    options.fit_intercept, options.n_threads, options.tol, options.max_iter = True, 1, 1e-7, 1000
    return options


cdef Status fit(
    const Dataset* data, const Options* options, double alpha, double l1_ratio, Result* result
) noexcept nogil:
    cdef Fitter fitter
    cdef Status status
    with gil:  # throughout, so that any thread has a Python state to hold an exception
        status = open_state(&fitter, data, options, True)
        if status == OK:
            with nogil:
                status = refit(&fitter, alpha, l1_ratio, result)
            close_state(&fitter)
    return status


cdef Status open_fitter(Fitter* fitter, const Dataset* data, const Options* options) noexcept nogil:
    if fitter == NULL:
        return refuse(BAD_ARGUMENT, "fitter is NULL.")
    with gil:
        return open_state(fitter, data, options, False)


cdef Status refit(Fitter* fitter, double alpha, double l1_ratio, Result* result) noexcept nogil:
    if fitter == NULL or fitter.state == NULL:
        return refuse(BAD_ARGUMENT, "The fitter is not open.")
    cdef Status status = (<State> fitter.state).check(alpha, l1_ratio, result)
    if status != OK:
        return status
    cdef ThreadLimits previous = limit_this_thread()
    cdef int ending = (<Attempt> <void*> attempt)(fitter.state, alpha, l1_ratio, result)
    restore_this_thread(previous)
    return pending_status() if ending == core.RAISED else translate(<core.Status> ending)


cdef void close_fitter(Fitter* fitter) noexcept nogil:
    if fitter != NULL and fitter.state != NULL:
        with gil:
            close_state(fitter)
