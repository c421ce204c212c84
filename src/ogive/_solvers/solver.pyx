"""A whole fit: where Newton starts, which coordinates it sees, and how a path goes on.

After `prepare`, each `solve` starts from the one before.
"""

from libc.math cimport INFINITY, fabs, isfinite, log

from ogive._data.base cimport Data
from ogive._runtime.status cimport CONVERGED, NOT_FINITE, SEPARATED
from ogive._runtime.vectors cimport all_finite, clip, copy
from ogive._runtime.workspace cimport Workspace
from ogive._solvers.newton cimport Observer
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.step cimport Step, remove_gauge

import numpy as np

cdef enum:
    ALL_AT_ONCE = 64  # coordinates; a working set would save nothing
    PATH_ALL_AT_ONCE = 1000  # for least squares, where one Gram matrix serves a whole path
    GRAM_ROOM = 300
    COORDINATE_ROOM = 4000
    MAX_STRIDE = 32
    LEAST_THIN_ROWS = 2000
    MAX_THIN_ITERATIONS = 60

# Below this work for a pass, the few more that reach rounding are lost in the overhead.
cdef double POLISH_WORK = 60_000.0
cdef double PATH_POLISH_WORK = 15_000.0
cdef double THIN_ROWS_PER_COORDINATE = 28.0  # fewer give a start that overfits
cdef double LOOSE_SHARE = 0.03  # how well to solve a working set that will still grow


cdef class Solver(Model):
    def __init__(
        self, Data data, factors, lower, upper, bint standardize, double tol, index max_iter
    ):
        Model.__init__(self, data, factors, lower, upper, standardize)
        self.newton, self.working_set = Newton(data, Penalty()), WorkingSet(self.penalty)
        self.goal = Goal(tol, 0.0, max_iter, False, False)

    def start_from(self, coef, intercepts, bint settled=False):
        """A `settled` start is the solution of an equivalent problem, so may need no step."""
        Model.start_from(self, coef, intercepts)
        self.settled_start = settled

    def limit_iterations(self, index max_iter):
        self.goal.max_iter = max_iter

    def expect_path(self):
        """Say that many strengths will follow, which makes a Gram matrix worth more."""
        self.newton.planner.for_path = True

    cdef void start_at_null(self) noexcept nogil:
        Model.start_at_null(self)
        self.at_null, self.underway, self.settled_start = True, False, False

    cdef void write(self, const double* coef, const double* intercepts) noexcept nogil:
        Model.write(self, coef, intercepts)
        self.at_null = self.underway = False

    cdef Status solve(self, double l1, double l2) except RAISED nogil:
        cdef Goal goal = self.goal
        cdef Status status = CONVERGED
        cdef bint going_on = self.underway and (l1 > 0.0) == (self.penalty.l1 > 0.0) and l1 + l2 > 0
        self.newton.n_iter, self.underway = 0, False
        if going_on:
            self.move_on(l1, l2)
        else:
            self.penalty.l1, self.penalty.l2 = l1, l2
            status = self.set_out()
        if status != CONVERGED:
            return status
        if self.newton.observer != NULL:
            self.newton.observer(self.newton.observer_context)
        goal.trust_model = (
            going_on and self.working_set.is_everything and self.data.quadratic
            and self.newton.point.objective > 1e-5 * self.data.null_loss
        )
        goal.polish = not goal.trust_model and self.data.full_pass_work < (
            PATH_POLISH_WORK if self.newton.planner.for_path else POLISH_WORK
        )
        status = self.descend(goal, not going_on)
        (<Step> self.newton.planner.current).finish(self.newton.point.coef)
        self.store_point()
        self.objective, self.n_iter = self.newton.point.objective, self.newton.n_iter
        self.gap = max(self.newton.gap, clip(goal.tol, 1e-15, 1e-14) * self.objective)
        self.underway, self.at_null = status == CONVERGED, False
        return status

    cdef int set_strengths(self, double l1, double l2) except -1 nogil:
        self.penalty.l1, self.penalty.l2 = l1, l2
        self.newton.penalty.set_strengths(l1, l2, self.data.n_selected_features)
        return 0

    cdef Status set_out(self) except RAISED nogil:
        """Evaluate the start on all rows, and fall back to the null model if that is better."""
        cdef bint rehearsed = self.at_null and self.rehearse()
        self.previous_step = 0.0
        if not rehearsed:
            self.working_set.reset()
        self.evaluate_start()
        if rehearsed:
            self.newton.planner.resume(False)
        if not self.at_null and not self.newton.point.objective <= 1.5 * self.data.null_loss:
            self.start_at_null()
            self.working_set.reset()
            self.evaluate_start()
            rehearsed = False
        if not (isfinite(self.newton.point.loss) and all_finite(self.newton.point.gradient, self.data.size)):
            return NOT_FINITE
        if not rehearsed:
            self.begin_work()
        elif not self.working_set.is_everything:
            self.admit_violators()
        self.newton.reach = 0.0 if self.settled_start else INFINITY
        return CONVERGED

    cdef int begin_work(self) except -1 nogil:
        """From a start that was evaluated on all coordinates."""
        cdef index most = ALL_AT_ONCE
        if self.newton.planner.for_path and self.data.quadratic and not self.data.sparse:
            most = min(max(self.data.n_rows, ALL_AT_ONCE), PATH_ALL_AT_ONCE)
        if self.penalty.l1 == 0.0 and self.at_null:
            return self.newton.planner.begin_at_null()
        if self.penalty.l1 == 0.0 or self.data.size <= most:
            return self.newton.planner.begin()
        self.find_full_gradient()
        if self.data.quadratic and self.data.size <= min(PATH_ALL_AT_ONCE, self.data.n_rows // 2):
            # Each working set would need its own Gram matrix, and these would grow to most.
            if 2 * self.working_set.count_eager(self.gradient, 10.0) > self.data.size:
                return self.newton.planner.begin()
        return self.choose_working_set(self.working_set.count_eager(self.gradient, 1.0))

    cdef int admit_violators(self) except -1 nogil:
        self.find_full_gradient()
        cdef index n_violators = self.working_set.count_violators(self.gradient, 1.0)
        return self.choose_working_set(n_violators) if n_violators else 0

    cdef int rehearse(self) except -1 nogil:
        """Solve on a fraction of the rows, for a start and a Hessian. Returns whether it did."""
        cdef double unknowns = self.data.n_coordinates, information = 1.0
        if not self.data.quadratic:  # rare positives make most rows say little
            information = min(2.0 * self.data.null_loss, 1.0)
        if self.penalty.l1 > 0.0 and not self.data.sparse:
            unknowns = min(unknowns, max(0.25 * unknowns, ALL_AT_ONCE))
        cdef double n_rows = max(THIN_ROWS_PER_COORDINATE * unknowns, LEAST_THIN_ROWS)
        cdef index stride = <index> min(information * self.data.n_rows / n_rows, MAX_STRIDE)
        if self.data.quadratic or stride < 3 or not self.data.thin(stride):
            return False
        cdef Goal goal = Goal(0.0, 0.0, min(self.goal.max_iter, MAX_THIN_ITERATIONS), False, False)
        goal.tol = 0.02 * unknowns * stride / (information * self.data.n_rows)  # of sampling noise
        cdef Status status = NOT_FINITE
        cdef void* observer = <void*> self.newton.observer
        self.newton.observer, self.at_null = NULL, False
        self.working_set.reset()
        self.evaluate_start()
        if isfinite(self.newton.point.objective):
            self.begin_work()
            self.newton.reach = 0.0
            status = self.descend(goal, True)
            self.store_point()
        self.newton.observer, self.newton.n_iter = <Observer> observer, 0
        self.data.thin(1)
        if status != CONVERGED:
            self.start_at_null()
        return status == CONVERGED

    cdef int select(self) except -1 nogil:
        """Give Newton the working set's part of the data, the penalty and `coef`."""
        cdef index place, size = self.working_set.size
        cdef index* coordinates = self.working_set.coordinates
        if self.working_set.is_everything:
            coordinates = NULL
        self.data.select(coordinates, size)
        self.newton.penalty.restrict(self.penalty, coordinates, size)
        self.set_strengths(self.penalty.l1, self.penalty.l2)
        self.newton.resize()
        for place in range(size):
            self.newton.point.coef[place] = self.coef[self.data.coordinate(place)]
        return 0

    cdef int evaluate_start(self) except -1 nogil:
        self.select()
        remove_gauge(self.data, self.newton.penalty, self.newton.point.coef)
        return self.newton.evaluate(&self.newton.point)

    cdef int choose_working_set(self, index n_violators) except -1 nogil:
        """Change the set around the present point, whose full gradient is known."""
        cdef index place
        self.store_point()
        self.working_set.choose(self.coef, self.gradient, n_violators, self.cheap_room())
        self.select()
        for place in range(self.data.size):
            self.newton.point.gradient[place] = self.gradient[self.data.coordinate(place)]
        self.newton.penalty.add_l2(
            self.newton.point.coef, self.penalty.l2, self.newton.point.gradient
        )
        return self.newton.planner.begin()

    cdef index cheap_room(self) noexcept nogil:
        """A new working set is dear on sparse data, so it takes many violators at once. Most of
        all where a Gram matrix could be neither built from rows nor kept over several steps."""
        if not self.data.sparse or self.data.n_outputs > 1 or self.newton.planner.for_path:
            return 0
        return GRAM_ROOM if self.data.offers_rows() and not self.data.quadratic else COORDINATE_ROOM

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
        if not self.data.quadratic:
            self.extrapolate(step / self.previous_step if self.previous_step else 0.0)
        self.newton.planner.resume(True)
        self.previous_step = step
        return 0

    cdef int extrapolate(self, double ratio) except -1 nogil:
        """Carry on the line through the last two solutions, and keep that if it is better."""
        cdef index place, i
        cdef double value, move, kink
        cdef bint usable = 0.0 < ratio < 2.0
        self.reserve(&self.previous, self.data.n_coordinates)
        for place in range(self.data.size if usable else 0):
            i = self.data.coordinate(place)
            value = self.coef[i]
            move = 0.0 if self.penalty.on_kink(i, value) else ratio * (value - self.previous[i])
            kink = self.penalty.next_kink(i, value, move)
            self.newton.trial.coef[place] = kink if fabs(move) > fabs(kink - value) else value + move
        copy(self.previous, self.coef, self.data.n_coordinates)
        if not usable:
            return 0
        self.newton.evaluate(&self.newton.trial)
        if self.newton.trial.objective <= self.newton.point.objective:
            self.newton.point, self.newton.trial = self.newton.trial, self.newton.point
            self.newton.reach = 0.0
        else:
            self.newton.evaluate(&self.newton.point)
        return 0

    cdef Status descend(self, Goal goal, bint loose) except RAISED nogil:
        """Solve on the working set, and grow it until no zero outside wants to move."""
        cdef Goal round_goal
        cdef Status status
        cdef index n_violators
        while True:
            round_goal, loose = goal, loose and not self.working_set.is_everything
            if loose:
                round_goal.share, round_goal.polish = LOOSE_SHARE, False
            status = self.newton.minimise(round_goal)
            if self.working_set.is_everything or status == NOT_FINITE:
                return status
            self.find_full_gradient()
            if not all_finite(self.gradient, self.data.n_coordinates):
                return NOT_FINITE
            n_violators = self.working_set.count_violators(self.gradient, 1.0)
            if n_violators and status != CONVERGED and status != SEPARATED:
                self.newton.gap = self.newton.point.objective  # all that is sure: P* ≥ 0
                return status
            if n_violators:
                if not loose:  # ties can't make it cycle
                    self.working_set.least_size = self.working_set.size + n_violators
                loose = 4 * n_violators > self.working_set.room
                self.choose_working_set(n_violators)
            elif loose:
                loose = False
            else:
                return status

    cdef int find_full_gradient(self) except -1 nogil:
        """Of the loss alone."""
        if self.working_set.is_everything:
            copy(self.gradient, self.newton.point.gradient, self.data.size)
            self.penalty.add_l2(self.newton.point.coef, -self.penalty.l2, self.gradient)
            return 0
        return self.data.full_gradient(self.newton.point.coef, self.gradient)

    cdef void store_point(self) noexcept nogil:
        cdef index place
        for place in range(self.data.size):
            self.coef[self.data.coordinate(place)] = self.newton.point.coef[place]

    def run(self, double l1, double l2, list objectives=None, watcher=None):
        """`solve`, for Python. Returns the status.

        At the start and after each iteration the objective is appended to `objectives`, and
        `watcher(solver, iteration, objective)` is called, during which `read_into` gives that iterate.
        """
        cdef Status status
        cdef Log log = Log(self, watcher)
        if objectives is not None:
            self.newton.observer, self.newton.observer_context = note_iteration, <void*> log
        try:
            with nogil:
                status = self.solve(l1, l2)
        finally:
            self.newton.observer = NULL
        if objectives is not None:
            objectives.extend([log.values[i] for i in range(log.count)])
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


cdef int note_iteration(void* log) except -1 nogil:
    return (<Log> log).note()
