from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.penalty cimport Penalty

cdef enum:
    WILD_DRIFT = 30  # an outlier has moved, and old curvature may be all its own

cdef struct Point:
    double* coef
    double* gradient  # of the loss and the L2 term
    double loss, objective


cdef class Step(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef double budget, forecast, drift
    cdef bint exact, exhausted, certified

    cdef int begin(self) except -1 nogil
    cdef void resume(self, bint same_rows) noexcept nogil
    cdef double estimate(self, Point* point, double target) except -1 nogil
    cdef int propose(self, Point* point, double target, double* candidate) except -1 nogil
    cdef bint predict(self, Point* point, Point* candidate) noexcept nogil
    cdef bint foresee(
        self, Point* point, double* move, double* change, double* candidate
    ) except -1 nogil
    cdef int learn(self, Point* old, Point* new, double reach) except -1 nogil
    cdef bint distrust(self) noexcept nogil
    cdef int finish(self, double* coef) except -1 nogil


cdef void centre_gradient(
    Data data, const double* means, double* gradient, double sign
) noexcept nogil
cdef void uncentre_step(Data data, const double* means, double* step, double sign) noexcept nogil
cdef bint starts_gauge(Data data, Penalty penalty, index place) noexcept nogil
cdef void remove_gauge(Data data, Penalty penalty, double* vector) noexcept nogil


cdef inline bint is_nearly_perfect(Data data, double objective) noexcept nogil:
    """Whether an objective found by subtracting from the null one would have lost five digits."""
    return objective < 1e-5 * data.null_loss
