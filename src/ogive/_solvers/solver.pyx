"""Fits at one strength after another: after `prepare`, each `solve` starts from the last."""

from libc.math cimport INFINITY, log

from ogive._runtime.status cimport CONVERGED
from ogive._runtime.vectors cimport clip, copy
from ogive._runtime.workspace cimport Workspace
from ogive._solvers.newton cimport Goal
from ogive._solvers.step cimport Point, Step, is_nearly_perfect

import numpy as np

# Below this work for a pass, the few more that reach rounding are lost in the overhead.
cdef double POLISH_WORK = 60_000.0
cdef double PATH_POLISH_WORK = 15_000.0
cdef double CURVATURE_PER_LOSS = 0.1  # a classifier has 0.36 or more; the rest is a margin


cdef class Solver(Fit):
    def __init__(self, *arguments):
        Fit.__init__(self, *arguments)
        self.trend, self.bulk_variances = Trend(self.newton), None

    def start_from(self, coef, intercepts, bint settled=False):
        """A `settled` start is the solution of an equivalent problem, so may need no step."""
        Fit.start_from(self, coef, intercepts)
        self.settled_start = settled

    def limit_iterations(self, index max_iter):
        self.goal.max_iter = max_iter

    def expect_path(self, const double[::1] bulk_variances):
        """Say that many strengths will follow, which makes a Gram matrix worth more.
        `bulk_variances`, from `_outliers.py`, may be None for least squares."""
        if bulk_variances is not None and bulk_variances.shape[0] != self.data.n_features:
            raise ValueError("There must be one variance for each feature.")
        self.newton.planner.for_path, self.bulk_variances = True, bulk_variances

    def expect_targets(self, index n_targets, Solver earlier=None):
        """Say that so many targets are fitted with this X and these weights, by this solver or
        by one each. An `earlier` one gives up its Gram matrix, and must not run again."""
        self.newton.planner.n_targets = n_targets
        if earlier is not None:
            if earlier.data.n_coordinates != self.data.n_coordinates:
                raise ValueError("Only solvers of the same columns can share a Gram matrix.")
            self.underway = False
            self.newton.planner.gram = earlier.newton.planner.gram
            self.newton.planner.gram.serve(self.data, self.newton.penalty)

    cdef Status solve(self, double l1, double l2) except RAISED nogil:
        cdef Goal goal = self.goal
        cdef Status status = CONVERGED
        cdef bint going_on = self.underway and (l1 > 0.0) == (self.penalty.l1 > 0.0) and l1 + l2 > 0
        self.newton.n_iter, self.underway = 0, False
        if going_on:
            self.move_on(l1, l2)
        else:
            self.penalty.l1, self.penalty.l2, self.trend.n_solutions = l1, l2, 0
            status = self.set_out()
        if status != CONVERGED:
            return status
        if self.newton.observer != NULL:
            self.newton.observer(self.newton.observer_context)
        goal.trust_model = (
            (going_on or self.newton.planner.shares_gram())
            and self.working_set.is_everything and self.data.quadratic
            and not is_nearly_perfect(self.data, self.newton.point.objective)
        )
        goal.polish = not goal.trust_model and self.data.full_pass_work < (
            PATH_POLISH_WORK if self.newton.planner.for_path else POLISH_WORK
        )
        status = self.descend(goal, not going_on)
        if going_on and status == CONVERGED and self.may_be_on_plateau():
            self.newton.planner.begin()
            self.newton.reach = INFINITY
            status = self.descend(goal, False)
        (<Step> self.newton.planner.current).finish(self.newton.point.coef)
        self.store_point()
        self.objective, self.n_iter = self.newton.point.objective, self.newton.n_iter
        self.gap = max(self.newton.gap, clip(goal.tol, 1e-15, 1e-14) * self.objective)
        self.underway, self.at_null = status == CONVERGED, False
        return status

    cdef bint may_be_on_plateau(self) noexcept nogil:
        """Whether the gap would be too large, were the outliers' curvature to fade away. Only
        fresh curvature and a step that is taken can then tell."""
        cdef index place, width = self.data.n_outputs
        cdef double slope, bulk, gap = 0.0
        cdef Point* point = &self.newton.point
        cdef double curvature = CURVATURE_PER_LOSS * point.loss / width
        for place in range(0 if self.bulk_variances is None else self.data.n_selected_features):
            bulk = self.bulk_variances[self.data.coordinate(place) // width]
            if bulk < INFINITY:
                slope = self.newton.penalty.slope(place, point.coef[place], point.gradient[place])
                bulk = curvature * bulk + self.newton.penalty.l2_at(place)
                gap += 0.5 * slope * slope / max(bulk, 1e-300)
        if gap > self.goal.tol * point.objective:
            return True
        self.newton.gap = max(self.newton.gap, gap)
        return False

    cdef int move_on(self, double l1, double l2) except -1 nogil:
        """Go from the last solution to the start for these strengths."""
        cdef double step = log((l1 + l2) / (self.penalty.l1 + self.penalty.l2))
        cdef double strong_rule = clip(2.0 - self.penalty.l1 / l1, 0.8, 1.0) if l1 else 1.0
        cdef index n_violators
        self.newton.penalty.add_l2(
            self.newton.point.coef, l2 - self.penalty.l2, self.newton.point.gradient
        )
        self.set_strengths(l1, l2)
        self.newton.point.objective = (
            self.newton.point.loss + self.newton.penalty.value(self.newton.point.coef)
        )
        self.working_set.least_size = 0
        n_violators = self.working_set.count_violators(self.gradient, strong_rule)
        if n_violators:
            self.choose_working_set(n_violators)
        self.newton.reach = INFINITY
        self.newton.planner.resume(True)
        if not self.data.quadratic:
            self.trend.follow(step)
            if self.may_be_on_plateau():  # a step now often saves a fresh matrix later
                self.newton.reach = INFINITY
        return 0

    def run(self, double l1, double l2, list objectives=None, watcher=None):
        """`solve`, for Python. Returns the status.

        At the start and after each iteration the objective is appended to `objectives`, and
        `watcher(solver, iteration, objective)` is called, in which `read_into` gives the iterate.
        """
        cdef Status status
        cdef Log record = Log(self, watcher)
        if objectives is not None:
            self.newton.observer, self.newton.observer_context = note_iteration, <void*> record
        try:
            with nogil:
                status = self.solve(l1, l2)
        finally:
            self.newton.observer = NULL
        if objectives is not None:
            objectives.extend([record.values[i] for i in range(record.count)])
        return <int> status

    @property
    def step_name(self):
        """The class that took the last step."""
        return type(<Step> self.newton.planner.current).__name__ if self.underway else None

    def loss_gradient(self):
        """For all coordinates, at the last solution."""
        with nogil:
            self.find_full_gradient()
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
            self.solver.store_point()
            with gil:
                self.watcher(self.solver, self.count - 1, self.values[self.count - 1])
        return 0


cdef int note_iteration(void* record) except -1 nogil:
    return (<Log> record).note()
