"""Newton steps by conjugate gradients, and what all steps that hold no matrix share."""

from libc.math cimport INFINITY

from ogive._data.base cimport Data
from ogive._runtime.long_vectors cimport dot
from ogive._runtime.vectors cimport copy
from ogive._runtime.workspace cimport index
from ogive._solvers.certificate cimport price
from ogive._solvers.penalty cimport Penalty

# Once the preconditioned decrease is this far below the aim, a slope that is still dear is left
# to the proof's own conjugate gradients.
cdef double LOOSENESS = 1e4
cdef double FAR_OFF = 4.0  # times the aim
cdef double SOLVE_SHARE = 0.25  # of the budget, for one solve, whose early forecasts fall short
cdef double NEARLY_DONE = 1e-5  # of the error, as what may be left; too late for a new way
cdef double SHORTFALL = 10.0  # of that decrease against the true one, as a rule


cdef class MatrixFreeStep(Step):
    def __init__(self, Data data, Penalty penalty, Preconditioner preconditioner, FaceSearch faces):
        self.data, self.penalty, self.faces = data, penalty, faces
        self.hessian = self.preconditioner = preconditioner

    cdef int begin(self) except -1 nogil:
        self.exhausted, self.faces.patience = False, 1
        self.reserve(&self.slopes, self.data.size)
        return self.reserve(&self.scaled, self.data.size)

    cdef double estimate(self, Point* point, double aim) except -1 nogil:
        """What the slopes cost a proof that corrects only the intercepts and heavy columns."""
        cdef index i, size = self.data.size
        cdef const double* slopes = point.gradient
        self.preconditioner.keep_current(point)
        if point.rough and self.data.rough and self.preconditioner.is_weak():
            self.hessian.ready = self.hessian.heavy == NULL  # its pivots were measured roughly
            return INFINITY
        self.wants_float32 = self.hessian.heavy == NULL and not self.preconditioner.is_weak() and (
            self.penalty.smooth or self.data.n_outputs > 1
        )
        if not self.penalty.smooth:
            for i in range(size):
                self.slopes[i] = self.penalty.slope(i, point.coef[i], point.gradient[i])
            slopes = self.slopes
        self.preconditioner.solve(slopes, NULL, self.scaled)
        self.decrease = 0.5 * dot(self.data.team, slopes, self.scaled, size)
        if not self.decrease < INFINITY:
            return INFINITY
        self.needed = aim / ((LOOSENESS if self.for_proof else SHORTFALL) * self.decrease)
        if not self.for_proof:
            return SHORTFALL * self.decrease
        if self.decrease > FAR_OFF * aim and self.penalty.l1 == 0.0 and not self.data.quadratic:
            return self.decrease  # the price does not matter yet
        cdef double cost = price(
            self.penalty, point, point.gradient, NULL, self.hessian.heavy,
            self.data.n_selected_features,
        )
        cost = max(cost, self.decrease)
        # Under L1 alone the price falls only as the root of the error.
        self.needed = max(self.needed, aim / cost if self.penalty.l2 else (aim / cost) ** 2)
        return min(cost, LOOSENESS * self.decrease)

    cdef int propose(self, Point* point, double aim, double* candidate) except -1 nogil:
        copy(candidate, point.coef, self.data.size)
        return self.search_faces(point, candidate, False)

    cdef int search_faces(self, Point* point, double* x, bint moved) except -1 nogil:
        self.faces.allowance = (
            SOLVE_SHARE * self.budget / self.pass_work() if self.needed < NEARLY_DONE else INFINITY
        )
        self.faces.improve(point, self.hessian, self.needed, x, moved)
        if self.faces.overran:
            self.budget = -INFINITY
        self.spend(self.faces.n_products)
        return 0

    cdef double pass_work(self) noexcept nogil:
        cdef bint is_halved = self.data.rough and self.data.n_outputs == 1
        return self.data.pass_work * (0.5 if is_halved else 1.0) + 4.0 * self.data.size

    cdef void spend(self, double passes) noexcept nogil:
        self.preconditioner.spent += passes
        self.budget -= passes * self.pass_work()
        self.exhausted = self.budget < 0.0

    cdef int learn(self, Point* old, Point* new) except -1 nogil:
        self.spend(1.0)
        return 0

    cdef bint distrust(self) noexcept nogil:
        self.hessian.ready = self.hessian.drift == 0.0
        return self.faces.be_patient() or not self.hessian.ready
