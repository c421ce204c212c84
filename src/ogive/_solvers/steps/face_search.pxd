from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.linalg.conjugate_gradients cimport ConjugateGradients
from ogive._solvers.linalg.hessian cimport Hessian
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.point cimport Point


cdef class FaceSearch(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef ConjugateGradients solver
    cdef index n_products  # made by the last call
    cdef double allowance  # products, past which a smooth solve had better be given up
    cdef double damping  # of the solves that refine a matrix's step
    cdef bint overran
    cdef double lowest, halfway  # errors of a solve: so far, and after half its products
    cdef index patience  # multiplies the products that a face may take
    cdef double* slope
    cdef double* trial
    cdef char* face

    cdef bint be_patient(self) noexcept nogil
    cdef double improve(
        self, Point* point, Hessian hessian, double needed, double* x, bint moved
    ) except? -1 nogil
    cdef int choose_face(
        self, const double* x, Hessian hessian, bint admits, bint again
    ) except -1 nogil
    cdef int solve(self, Point* point, Hessian hessian, double needed) except -1 nogil
    cdef bint overruns(self, double target) noexcept nogil
    cdef double follow(self, double* x, bint may_project) except? -1 nogil
    cdef double best_length(self, const double* x, const double* product) noexcept nogil
    cdef double change(self, const double* x, const double* product) noexcept nogil
    cdef int multiply(self, const double* vector, double* out) except -1 nogil


cdef double forcing(Data data, double decrease, double objective, double needed) noexcept nogil
