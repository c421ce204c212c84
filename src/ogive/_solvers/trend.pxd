from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.newton cimport Newton

# One coordinate at the two solutions before the present one, the later first.
cdef struct Past:
    double coef[2]
    double gradient[2]  # of the loss alone
    index since, until  # it was in the working set from one of these solutions to the other


cdef class Trend(Workspace):
    cdef Newton newton
    cdef Past* pasts
    cdef double steps[2]  # in the logarithm of the strength, the later first
    cdef double weights[2]
    cdef index n_solutions

    cdef int follow(self, double step) except -1 nogil
    cdef index choose_weights(self, double step) noexcept nogil
    cdef bint foresee(self, index order) except -1 nogil
    cdef void draw_line(self, double ratio) noexcept nogil
    cdef void remember(self, double step) noexcept nogil
