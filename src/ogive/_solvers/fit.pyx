"""One fit from its start: where Newton begins, and which coordinates it sees."""

from libc.math cimport INFINITY, isfinite

from ogive._data.base cimport Data
from ogive._runtime.status cimport CONVERGED, NOT_FINITE, SEPARATED
from ogive._runtime.vectors cimport all_finite, copy
from ogive._solvers.newton cimport Observer
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.step cimport Point, remove_gauge

cdef enum:
    ALL_AT_ONCE = 64  # coordinates; a working set would save nothing
    PATH_ALL_AT_ONCE = 1000  # for least squares, where one Gram matrix serves a whole path
    GRAM_ROOM = 300  # newcomers to a sparse working set, for Gram steps
    COORDINATE_ROOM = 30_000  # and for coordinate descent
    MIN_STRIDE = 3  # a longer rehearsal would cost more than it saves
    MAX_STRIDE = 32  # a rehearsal then costs about half a pass
    LEAST_THIN_ROWS = 2000  # fewer are all overhead
    MAX_THIN_ITERATIONS = 60  # a rehearsal that needs more is dropped

cdef double THIN_ROWS_PER_COORDINATE = 28.0  # fewer give a start that overfits
cdef double L1_UNKNOWNS = 0.25  # the share of dense columns that an L1 fit is expected to use
cdef double THIN_TOL = 0.02  # of the rehearsal's own sampling error
cdef double POOR_START = 1.5  # times the null loss; the null model is then the better start
cdef double WEAK_L1_URGE = 10.0  # if most columns start above it, most will end up in the model
cdef double LOOSE_VIOLATORS = 0.25  # of the room; with more, yet another round will follow
cdef double LOOSE_SHARE = 0.03  # how well to solve a working set that will still grow


cdef class Fit(Model):
    """While it is `underway`, Newton holds the last solution, evaluated."""

    def __init__(
        self, Data data, factors, lower, upper, bint standardize, double tol, index max_iter
    ):
        Model.__init__(self, data, factors, lower, upper, standardize)
        self.newton, self.working_set = Newton(data, Penalty()), WorkingSet(self.penalty)
        self.goal = Goal(tol, 0.0, max_iter, False, False)

    cdef void start_at_null(self) noexcept nogil:
        Model.start_at_null(self)
        self.at_null, self.underway, self.settled_start = True, False, False

    cdef void write(self, const double* coef, const double* intercepts) noexcept nogil:
        Model.write(self, coef, intercepts)
        self.at_null = self.underway = False

    cdef int set_strengths(self, double l1, double l2) except -1 nogil:
        self.penalty.l1, self.penalty.l2 = l1, l2
        self.newton.penalty.set_strengths(l1, l2, self.data.n_selected_features)
        return 0

    cdef Status set_out(self) except RAISED nogil:
        """Evaluate the start on all rows, and fall back to the null model if that is better."""
        cdef bint rehearsed = self.at_null and self.rehearse()
        if not rehearsed:
            self.working_set.reset()
        self.evaluate_start()
        if rehearsed:
            self.newton.planner.resume(False)
        if not (self.at_null or self.newton.point.objective <= POOR_START * self.data.null_loss):
            self.start_at_null()
            self.working_set.reset()
            self.evaluate_start()
            rehearsed = False
        cdef Point* start = &self.newton.point
        if not (isfinite(start.loss) and all_finite(start.gradient, self.data.size)):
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
        if self.penalty.l1 == 0.0 or self.data.size <= most or self.newton.planner.shares_gram():
            return self.newton.planner.begin()
        self.find_full_gradient()
        if self.data.quadratic and self.data.size <= min(PATH_ALL_AT_ONCE, self.data.n_rows // 2):
            # Each working set would need its own Gram matrix, and these would grow to most.
            if 2 * self.working_set.count_eager(self.gradient, WEAK_L1_URGE) > self.data.size:
                return self.newton.planner.begin()
        return self.choose_working_set(self.working_set.count_eager(self.gradient, 1.0))

    cdef int admit_violators(self) except -1 nogil:
        self.find_full_gradient()
        cdef index n_violators = self.working_set.count_violators(self.gradient, 1.0)
        return self.choose_working_set(n_violators) if n_violators else 0

    cdef int rehearse(self) except -1 nogil:
        """Solve on a fraction of the rows, for a start and a Hessian. Returns whether it did."""
        if self.data.quadratic:  # its first step is exact from any start
            return False
        cdef double unknowns = self.data.n_coordinates
        cdef double information = min(2.0 * self.data.null_loss, 1.0)  # low if positives are rare
        if self.penalty.l1 > 0.0 and not self.data.sparse:
            unknowns = min(unknowns, max(L1_UNKNOWNS * unknowns, ALL_AT_ONCE))
        cdef double n_rows = max(THIN_ROWS_PER_COORDINATE * unknowns, LEAST_THIN_ROWS)
        cdef index stride = <index> min(information * self.data.n_rows / n_rows, MAX_STRIDE)
        if stride < MIN_STRIDE or not self.data.thin(stride):
            return False
        cdef Goal goal = Goal(0.0, 0.0, min(self.goal.max_iter, MAX_THIN_ITERATIONS), False, False)
        goal.tol = THIN_TOL * unknowns * stride / (information * self.data.n_rows)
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
        cdef bint by_gram = self.data.offers_rows() and not self.data.quadratic
        return min(GRAM_ROOM if by_gram else COORDINATE_ROOM, self.data.n_rows // 2)

    cdef Status descend(self, Goal goal, bint loose) except RAISED nogil:
        """Solve on the working set, and grow it until no zero outside wants to move."""
        cdef Goal round_goal
        cdef Status status
        cdef index n_violators, earlier_steps
        cdef bint stuck
        while True:
            round_goal, loose = goal, loose and not self.working_set.is_everything
            if loose:
                round_goal.share, round_goal.polish = LOOSE_SHARE, False
            earlier_steps = self.newton.n_iter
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
                stuck = self.newton.n_iter == earlier_steps
                if stuck or not loose:  # the set must grow, or ties could make it cycle
                    self.working_set.least_size = self.working_set.size + n_violators
                loose = n_violators > LOOSE_VIOLATORS * self.working_set.room and not stuck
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
