"""`Solver.fit`: the one entry for every fit, from `solve`, a path, a batch or C."""

from libc.math cimport isfinite

from ogive._data.base cimport Data
from ogive._runtime.status cimport CONVERGED, MAX_ITER, NOT_FINITE, STALLED
from ogive._runtime.vectors cimport all_finite, copy
from ogive._runtime.workspace cimport Workspace
from ogive._solvers.steps.step cimport Step
from ogive._solvers.subsample cimport Subsample, plan_subsample

import numpy as np

# Below this work for a pass, the few more that reach rounding are lost in the overhead.
cdef double POLISH_WORK = 60_000.0
cdef double PATH_POLISH_WORK = 15_000.0
cdef double POLISHED = 1e-20  # of the objective; coefficients then have ten digits
cdef double REFINED = 1e-28  # so that a step mends the rounding of the normal equations
cdef double STANDARD_ERROR_POLISH = 1e-9  # over the rows: 1e-4 of a standard error, with a margin
cdef double LARGEST_NOISE = 1e-7  # of the objective, which is reported whatever `tol` is
cdef double POOR_START = 1.5  # times the null loss; the null model is then the better start


cdef class Solver(Rounds):
    def __init__(
        self, Data data, factors, lower, upper, bint standardize, double tol, index max_iter
    ):
        Rounds.__init__(self, data, factors, lower, upper, standardize)
        self.dependence = Dependence(data, self.penalty)
        self.tol, self.max_iter = tol, max_iter

    cdef Status fit(self, Request* request) except RAISED nogil:
        """Fit to what the data holds now. Writes the result unless the status is a failure."""
        cdef Status status
        cdef bint is_onward = request.origin == LAST and self.underway and (
            (request.l1 > 0.0) == (self.penalty.l1 > 0.0) and request.l1 + request.l2 > 0.0
            and self.penalty.l1 + self.penalty.l2 > 0.0
        )
        self.underway = False
        if is_onward:
            status = self.solve_onward(request.l1, request.l2)
        elif request.origin == LAST:
            self.define_penalty()
            status = self.solve_afresh(request, False)
        else:
            status = self.prepare()
            if status == CONVERGED:
                if request.start_coef != NULL:
                    self.write(request.start_coef, request.start_intercepts)
                status = self.solve_afresh(request, request.start_coef == NULL)
        if status == CONVERGED and self.dependence.is_swamped(self.newton.certificate.diagonal):
            status, self.gap = STALLED, self.newton.point.objective
        if status < NOT_FINITE:
            self.report(request)
            self.underway = status == CONVERGED
        return status

    cdef Goal goal(self) noexcept nogil:
        cdef Goal goal = Goal(self.tol, 1.0, 0.0, self.max_iter)
        if self.data.full_pass_work < (PATH_POLISH_WORK if self.planner.for_path else POLISH_WORK):
            goal.polish = REFINED if self.data.quadratic and not self.planner.for_path else POLISHED
        elif self.penalty.l1 + self.penalty.l2 == 0.0:
            goal.polish = max(STANDARD_ERROR_POLISH / self.data.n_observations, POLISHED)
        return goal

    cdef Status solve_afresh(self, Request* request, bint at_null) except RAISED nogil:
        cdef bint is_proved, is_noisy
        self.penalty.set_strengths(
            request.l1, request.l2, self.data.n_features * self.data.n_outputs
        )
        self.dependence.forget()
        if request.origin == SOLUTION and (self.data.quadratic or not self.penalty.has_free):
            self.newton.begin(self.observer, self.observer_context, True)
            self.start_on_everything()
            self.planner.begin()
            is_proved = self.newton.prove_start(self.goal())
            is_noisy = self.data.noise > min(self.tol, LARGEST_NOISE) * self.newton.point.objective
            if is_proved or is_noisy or self.max_iter == 0:
                self.gap = self.newton.gap
                self.newton.notify()
                return CONVERGED if is_proved and not is_noisy else MAX_ITER
        if self.penalty.has_free and not (  # a solution from the row space has the smallest norm
            request.origin == SOLUTION and request.l1 + request.l2 == 0.0
        ):
            self.dependence.pin(self.coef)
        if not self.set_out(at_null):
            return NOT_FINITE
        self.newton.notify()
        self.approach(self.goal())
        return self.minimise(self.goal())

    cdef int set_out(self, bint at_null) except -1 nogil:
        """Evaluate the best start on all rows. Returns false if that is not finite."""
        cdef bint subsampled = at_null and self.start_from_subsample()
        self.newton.begin(self.observer, self.observer_context, True)
        if subsampled:
            self.select(NULL)
            self.planner.resume(False)
        else:
            self.start_on_everything()
        if (subsampled or not at_null) and not (
            self.newton.point.objective <= POOR_START * self.data.null_loss
        ):
            self.start_at_null()
            self.start_on_everything()
            subsampled = False
        if not (
            isfinite(self.newton.point.loss)
            and all_finite(self.newton.point.gradient, self.data.size)
        ):
            return False
        if at_null and not subsampled and self.start_by_continuation(self.max_iter):
            self.newton.begin(self.observer, self.observer_context, True)
            self.start_on_everything()
        if not subsampled:
            self.begin_rounds()
        elif not self.working_set.is_everything:
            self.gradient_is_true = self.newton.full_gradient(self.gradient, False)
            self.admit_violators()
        return True

    cdef int start_from_subsample(self) except -1 nogil:
        """Solve on a fraction of the rows, for a start and a Hessian. Returns whether it did."""
        cdef Subsample plan = plan_subsample(self.data, self.penalty.l1 > 0.0)
        cdef Goal goal = Goal(plan.tol, 1.0, 1e-300, self.max_iter)
        cdef bint arrived = False
        if plan.stride == 1 or not self.data.thin(plan.stride):
            return False
        self.newton.begin(NULL, NULL, True)
        self.start_on_everything()
        if isfinite(self.newton.point.objective):
            self.begin_rounds()
            self.approach(goal)
            arrived = self.newton.approach(goal, False)
            self.newton.store(self.coef)
        self.data.thin(1)
        if not arrived:
            self.start_at_null()
        return arrived

    cdef Status solve_onward(self, double l1, double l2) except RAISED nogil:
        self.newton.begin(self.observer, self.observer_context, False)
        self.move_strengths(l1, l2)
        self.newton.notify()
        return self.minimise(self.goal())

    cdef int report(self, Request* request) except -1 nogil:
        self.newton.store(self.coef)
        self.objective, self.n_iter = self.newton.point.objective, self.newton.n_iter
        self.read(request.coef, request.intercepts)
        if self.dependence.count:
            self.dependence.shorten(request.coef, request.intercepts)
        self.centre_on_medians(request.coef)
        return 0

    def run(
        self, double l1, double l2, double[:, ::1] coef, double[::1] intercepts, start=None,
        int origin=GIVEN, list objectives=None, watcher=None,
    ):
        """`fit`, for Python. `start` is None or a pair like `coef` and `intercepts`.

        At the start and after each iteration the objective is appended to `objectives`, and
        `watcher(solver, iteration, objective)` is called, in which `read_into` gives the iterate.
        """
        cdef Request request = Request(
            l1, l2, <Origin> origin, NULL, NULL, &coef[0, 0], &intercepts[0]
        )
        cdef const double[:, ::1] start_coef
        cdef const double[::1] start_intercepts
        cdef Log record = Log(self, watcher)
        cdef Status status
        self.check_shape(coef.shape[0], coef.shape[1], intercepts.shape[0])
        if start is not None:
            start_coef, start_intercepts = start
            self.check_shape(start_coef.shape[0], start_coef.shape[1], start_intercepts.shape[0])
            request.start_coef, request.start_intercepts = &start_coef[0, 0], &start_intercepts[0]
        if origin == LAST and self.penalty.size == 0:
            raise ValueError("There is no last fit to start from.")
        if objectives is not None:
            self.observer, self.observer_context = note_iteration, <void*> record
        try:
            with nogil:
                status = self.fit(&request)
        finally:
            self.observer = NULL
        if objectives is not None:
            objectives.extend([record.values[i] for i in range(record.count)])
        return <int> status

    def expect_path(self):
        """Say that many strengths will follow, which makes a Gram matrix worth more."""
        self.planner.for_path = True

    def expect_ill_conditioning(self):
        """Say that only an exact Gram matrix is worth trying."""
        self.planner.is_ill_conditioned = True

    def separating_columns(self):
        """After a fit that ended as SEPARATED: the columns along which it runs away."""
        return np.array(self.newton.separation.columns(), np.intp)

    @property
    def null_space(self):
        """That of the last fit's dependent columns, or None."""
        return self.dependence.null_space if self.dependence.count else None

    @property
    def step_name(self):
        """The class that took the last step."""
        return type(<Step> self.planner.current).__name__ if self.underway else None

    def loss_gradient(self):
        """For all coordinates, at the last solution."""
        with nogil:
            self.newton.full_gradient(self.gradient, False)
        return np.array(<double[:self.data.n_coordinates]> self.gradient)


cdef class Log(Workspace):
    """The objective at each iteration, kept without taking the GIL."""

    cdef Solver solver
    cdef object watcher
    cdef double* values
    cdef double* spare
    cdef index count

    def __init__(self, Solver solver, watcher):
        self.solver, self.watcher = solver, watcher

    cdef int note(self) except -1 nogil:
        if self.count % 64 == 0:
            self.reserve(&self.spare, self.count + 64)
            if self.count:
                copy(self.spare, self.values, self.count)
            self.values, self.spare = self.spare, self.values
        self.values[self.count] = self.solver.newton.point.objective
        self.count += 1
        if self.watcher is not None:
            self.solver.newton.store(self.solver.coef)
            with gil:
                self.watcher(self.solver, self.count - 1, self.values[self.count - 1])
        return 0


cdef int note_iteration(void* record) except -1 nogil:
    return (<Log> record).note()
