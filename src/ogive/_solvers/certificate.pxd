from ogive._data.base cimport Data
from ogive._runtime.workspace cimport Workspace, index
from ogive._solvers.linalg.conjugate_gradients cimport ConjugateGradients
from ogive._solvers.linalg.hessian cimport Hessian
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.point cimport Point

# What a search for a proof aims at, and what it may spend.
cdef struct Effort:
    double target
    index stride  # q differs from μ on one row in so many
    index n_products
    bint is_retry  # an earlier proof of this fit has failed


cdef class Certificate(Workspace):
    cdef Data data
    cdef Penalty penalty
    cdef ConjugateGradients correction, intercepts
    cdef Point* point
    cdef Effort effort
    cdef double gap, floor
    cdef double decrease  # that the Newton step behind q promised
    cdef double cutoff  # q leaves a smaller probability as it is
    cdef bint corrected, infeasible
    cdef const double* diagonal
    cdef double* own_diagonal
    cdef double* slopes
    cdef double* roundings
    cdef signed char* sides
    cdef char* face
    cdef char* ignored
    cdef bint admits  # coordinates on kinks to the face

    cdef int prove(self, Point* point, Hessian hessian, Effort effort) except -1 nogil
    cdef int full_slopes(self, double* out) except -1 nogil
    cdef void use_proof_curvature(self, bint wanted) noexcept nogil
    cdef int measure_rounding(self, const double* diagonal) except -1 nogil
    cdef int confirm(self, Hessian hessian) except -1 nogil
    cdef int search_again(self, Hessian hessian, index n_products) except -1 nogil
    cdef int search(self, Hessian hessian) except -1 nogil
    cdef double divergence(self) noexcept nogil
    cdef double bound(self, const char* skipped, index count) noexcept nogil
    cdef bint is_cheap(self, const char* skipped) noexcept nogil
    cdef bint judge(self, const char* heavy) noexcept nogil
    cdef bint is_over(self) noexcept nogil
    cdef int correct_intercepts(self) except -1 nogil
    cdef int correct(self, Hessian hessian, const char* only) except -1 nogil
    cdef void aim(self, const char* only) noexcept nogil


cdef double rounding_floor(Data data, Point* point, const double* diagonal) noexcept nogil
cdef double price(
    Penalty penalty, Point* point, const double* slopes, const double* roundings,
    const char* skipped, index count,
) noexcept nogil
