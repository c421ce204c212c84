from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.linalg.hessian cimport Hessian
from ogive._solvers.penalty cimport Penalty


cdef class ConjugateGradients(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef double damping  # times the preconditioner's diagonal, added to the Hessian
    cdef void* preconditioner
    cdef const double* jacobi
    cdef index first  # the coordinates before it take no part
    cdef const char* face
    cdef double* residual
    cdef double* solution
    cdef double* image  # the loss's Hessian times `solution`
    cdef double* search
    cdef double* product
    cdef double error  # residual·M⁻¹·residual
    cdef double decrease  # of the quadratic model, since `reset`
    cdef double fall  # a bound on the data's `fall` for `solution`

    cdef int reset(self, index first) except -1 nogil
    cdef int start(self, Hessian preconditioner, const char* face) except -1 nogil
    cdef int start_on_intercepts(self, const double* diagonal) except -1 nogil
    cdef int precondition(self, double* out) except -1 nogil
    cdef int advance(self) except -1 nogil
    cdef int turn(self) except -1 nogil
    cdef void add(self, double* out, double scale, const double* vector) noexcept nogil
    cdef bint is_within(self, const double* limits) noexcept nogil
