from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.point cimport Point


cdef class Hessian(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef bint ready, is_matrix
    cdef double drift  # the logarithm of how far a row's curvature may have changed since
    cdef double* diagonal  # of the loss alone
    cdef double* means  # of the features, under the curvature
    cdef const char* heavy  # marks the intercepts and the features solved with them; may be NULL

    cdef int refresh(self, Point* point) except -1 nogil
    cdef int solve(self, const double* right, const char* face, double* out) except -1 nogil
    cdef void age(self, double drift) noexcept nogil
    cdef double spanning_level(self) noexcept nogil
    cdef void centre_gradient(self, double* gradient, double sign) noexcept nogil
    cdef void uncentre_step(self, double* step, double sign) noexcept nogil
