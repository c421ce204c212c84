from ogive._runtime.team cimport Team
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.linalg.cholesky cimport Cholesky
from ogive._solvers.penalty cimport Penalty


cdef class Quadratic(Workspace):
    cdef Penalty penalty
    cdef Team team
    cdef Cholesky cholesky
    cdef index size
    cdef double decrease, work, rough_above
    cdef double* hessian
    cdef double* scales
    cdef double* x
    cdef double* slope
    cdef double* direction
    cdef double* product
    cdef char* free
    cdef char* entering

    cdef int resize(self, index size) except -1 nogil
    cdef int minimise(self, const double* start, const double* gradient) except -1 nogil
    cdef int search_faces(self, const double* start, const double* gradient) except -1 nogil
    cdef double decrease_from(self, const double* start, const double* gradient) noexcept nogil
    cdef bint admit(self) noexcept nogil
    cdef bint factor_face(self) noexcept nogil
    cdef bint descend_on_face(self) noexcept nogil
    cdef void multiply(self, const double* vector, double* out) noexcept nogil
    cdef void update(self, const double* step, const double* change) noexcept nogil
