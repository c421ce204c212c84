from ogive._data.base cimport Data
from ogive._runtime.status cimport RAISED, Status
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.penalty cimport Penalty


cdef class Model(Workspace):
    cdef readonly Data data
    cdef Penalty penalty
    cdef const double[::1] factors
    cdef const double[::1] lower
    cdef const double[::1] upper
    cdef bint standardize
    cdef double* means
    cdef double* variances
    cdef double* coef
    cdef double* gradient

    cdef Status prepare(self) except RAISED nogil
    cdef double variance_above_rounding(self, index j) noexcept nogil
    cdef int define_penalty(self) except -1 nogil
    cdef int centre_on_medians(self, double* coef) except -1 nogil
    cdef void start_at_null(self) noexcept nogil
    cdef void write(self, const double* coef, const double* intercepts) noexcept nogil
    cdef void read(self, double* coef, double* intercepts) noexcept nogil
    cdef int check_shape(self, index n_outputs, index n_features, index n_intercepts) except -1
