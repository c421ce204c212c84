"""Newton's method on a working set, which grows until no zero outside it wants to move."""

from libc.math cimport INFINITY

from ogive._data.base cimport Data
from ogive._runtime.status cimport CONVERGED, NOT_FINITE, SEPARATED
from ogive._runtime.vectors cimport all_finite

cdef enum:
    SQUARES_ALL_AT_ONCE = 1000  # for least squares, where one Gram matrix serves every round
    GRAM_ROOM = 300  # newcomers to a sparse working set, for Gram steps
    COORDINATE_ROOM = 30_000  # and for coordinate descent

cdef double WEAK_L1_STEEPNESS = 10.0  # if most columns start above it, most will enter the model
cdef double CONTINUATION_STEEPNESS = 2000.0  # below it, the stages cost more than they save
cdef double STAGE_RATIO = 3.0  # of one stage's strength to the next
cdef double LAST_STAGE = 2.0  # times the strength that was asked for
cdef double STAGE_TOL = 1e-5
cdef double LOOSE_VIOLATORS = 0.25  # of the set's room; with more, solve the next round loosely
cdef double LOOSE_SHARE = 0.03  # of its decrease, that a loose round may leave
cdef double LOOSEST_TOL = 1e-3  # rougher rounds show false violators, and the set cycles


cdef class Rounds(Model):
    """`gradient` holds the slopes of all coordinates, as of the last search for violators."""

    def __init__(self, Data data, factors, lower, upper, bint standardize):
        Model.__init__(self, data, factors, lower, upper, standardize)
        self.selected_penalty, self.working_set = Penalty(data.team), WorkingSet(self.penalty)
        self.planner = Planner(data, self.selected_penalty)
        self.newton = Newton(data, self.selected_penalty, self.planner)

    cdef int select(self, const double* gradient) except -1 nogil:
        """Give Newton the working set's part of the data, the penalty and `coef`."""
        cdef index size = self.working_set.size
        cdef index* chosen = self.working_set.coordinates if size < self.penalty.size else NULL
        self.data.select(chosen, size)
        self.selected_penalty.restrict(self.penalty, chosen, size)
        self.selected_penalty.set_strengths(
            self.penalty.l1, self.penalty.l2, self.data.n_selected_features
        )
        return self.newton.place(self.coef, gradient)

    cdef int start_on_everything(self) except -1 nogil:
        self.working_set.reset()
        return self.select(NULL)

    cdef int begin_rounds(self) except -1 nogil:
        """From a start that was evaluated on all coordinates."""
        cdef index size = self.data.size
        if self.penalty.l1 == 0.0 or self.data.holds_gram and self.planner.for_path:
            return self.planner.begin()
        self.gradient_is_true = self.newton.full_gradient(self.gradient, False)
        if self.data.quadratic and size <= min(SQUARES_ALL_AT_ONCE, self.data.n_rows // 2):
            if 2 * self.working_set.count_steep(self.gradient, WEAK_L1_STEEPNESS) > size:
                return self.planner.begin()
        return self.choose_working_set(self.working_set.count_steep(self.gradient, 1.0))

    cdef int admit_violators(self) except -1 nogil:
        cdef index n_violators = self.working_set.count_violators(self.gradient)
        return self.choose_working_set(n_violators) if n_violators else 0

    cdef int choose_working_set(self, index n_violators) except -1 nogil:
        self.newton.store(self.coef)
        self.working_set.choose(self.coef, self.gradient, n_violators, self.cheap_room())
        self.select(self.gradient if self.gradient_is_true else NULL)
        return self.planner.begin()

    cdef index cheap_room(self) noexcept nogil:
        """A new working set is dear on sparse data, so it takes many violators at once. Most of
        all where a Gram matrix could be neither built from rows nor kept over several steps."""
        if not self.data.sparse or self.data.n_outputs > 1 or self.planner.for_path:
            return 0
        cdef bint by_gram = self.data.has_cheap_gram() and not self.data.quadratic
        return min(GRAM_ROOM if by_gram else COORDINATE_ROOM, self.data.n_rows // 2)

    cdef int move_strengths(self, double l1, double l2) except -1 nogil:
        """The working set and the Hessian carry on."""
        self.penalty.l1, self.penalty.l2, self.working_set.least_size = l1, l2, 0
        self.newton.change_strengths(l1, l2)
        self.admit_violators()
        return self.planner.resume(True)

    cdef double steepest_zero(self) except -1 nogil:
        self.newton.store(self.coef)
        self.gradient_is_true = self.newton.full_gradient(self.gradient, False)
        return self.working_set.steepest_zero(self.coef, self.gradient)

    cdef int start_by_continuation(self, index max_iter) except -1 nogil:
        """Under a very weak L1 penalty, wide data overfits each early working set, and undoing
        that is slow. So come down from stronger ones. Returns whether it did."""
        cdef double l1 = self.penalty.l1, l2 = self.penalty.l2
        cdef Goal goal = Goal(STAGE_TOL, 1.0, 1e-300, max_iter)
        if l1 == 0.0 or 2 * self.data.n_features < self.data.n_rows:
            return False
        cdef double factor = self.steepest_zero()
        if not CONTINUATION_STEEPNESS < factor < INFINITY:
            return False
        factor /= STAGE_RATIO
        self.penalty.l1, self.penalty.l2 = factor * l1, factor * l2
        self.newton.change_strengths(factor * l1, factor * l2)
        self.begin_rounds()
        while True:
            self.newton.begin(NULL, NULL, False)
            self.approach(goal)
            self.newton.approach(goal, False)
            factor *= min(self.steepest_zero(), 1.0) / STAGE_RATIO
            if not factor > LAST_STAGE:
                break
            self.move_strengths(factor * l1, factor * l2)
        self.penalty.l1, self.penalty.l2 = l1, l2
        return True

    cdef int approach(self, Goal goal) except -1 nogil:
        """Solve loosely, and grow the set, for as long as many violators are left."""
        cdef index n_violators, earlier_steps
        goal.share, goal.tol = LOOSE_SHARE, min(goal.tol, LOOSEST_TOL)
        while not self.working_set.is_everything:
            earlier_steps = self.newton.n_iter
            if not self.newton.approach(goal, False):
                break
            self.gradient_is_true = self.newton.full_gradient(self.gradient, False)
            n_violators = self.working_set.count_violators(self.gradient)
            if n_violators == 0:
                break
            goal.share *= n_violators > LOOSE_VIOLATORS * self.working_set.room
            self.choose_working_set(n_violators)
            if goal.share == 0.0 or self.newton.n_iter == earlier_steps:
                break
        return 0

    cdef Status minimise(self, Goal goal) except RAISED nogil:
        """A proof for the working set is one for the whole problem if no slope of its dual point
        outside the set is past its L1 strength."""
        cdef Status status
        cdef index n_violators
        while True:
            status = self.newton.minimise(goal)
            self.gap = self.newton.gap
            if self.working_set.is_everything:
                return status
            self.gradient_is_true = self.newton.full_gradient(self.gradient, status != SEPARATED)
            if not all_finite(self.gradient, self.data.n_coordinates):
                return NOT_FINITE
            n_violators = self.working_set.count_violators(self.gradient)
            if n_violators or status == SEPARATED:
                self.gap = self.newton.point.objective  # all that is sure: P* ≥ 0
            if not n_violators or status != CONVERGED and self.newton.n_iter >= goal.max_iter:
                return status
            # The set must grow, or ties could make it cycle.
            self.working_set.least_size = self.working_set.size + n_violators
            self.choose_working_set(n_violators)
