from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.linalg.gram cimport Gram
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.point cimport Point

# One coordinate at the two solutions before the present one, the later first.
cdef struct Past:
    double coef[2]
    double gradient[2]  # of the loss alone
    index since, until  # it was in the working set from one of these solutions to the other


cdef class Extrapolation(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef Past* pasts
    cdef double* move
    cdef double steps[2]  # in the logarithm of the strength, the later first
    cdef double weights[2]
    cdef index n_solutions

    cdef void forget(self) noexcept nogil
    cdef int guess(
        self, Point* point, double step, Gram gram, bint by_gram, double* out
    ) except -1 nogil
    cdef index choose_weights(self, double step) noexcept nogil
    cdef int solve_model(self, Point* point, index order, Gram gram, double* out) except -1 nogil
    cdef void draw_line(self, Point* point, double ratio, double* out) noexcept nogil
    cdef void remember(self, Point* point, double step) noexcept nogil
