from ogive._data.sweep cimport Sweep, Visit, Visitor
from ogive._kernels.loss cimport Curvature, Loss
from ogive._kernels.matrix cimport Matrix
from ogive._runtime.workspace cimport Workspace, index


cdef class Passes(Workspace):
    cdef Sweep sweep
    cdef Loss loss
    cdef Matrix matrix
    cdef Matrix view
    cdef void* target  # the matrix whose columns the running pass adds up; NULL for none
    cdef const double* vector
    cdef const double* intercepts
    cdef const double* direction
    cdef const double* direction_intercepts
    cdef double* products
    cdef double* tolerances  # of a score's square, for each feature's square
    cdef bint square, revisited
    cdef Curvature kind
    cdef index curved_stride  # of the rows whose curvature is stored; 0 for none

    cdef double work(self, Matrix X) noexcept nogil
    cdef int run(self, Visitor visitor, Matrix X, index width, index length) except -1 nogil
    cdef int run_for(
        self, void* owner, Visitor visitor, Matrix X, index width, index length
    ) except -1 nogil
    cdef int totals(self, double* out) except -1 nogil
    cdef void aim(self, const double* vector, const double* intercepts) noexcept nogil
    cdef int evaluate(self, Matrix target) except -1 nogil
    cdef int store_curvature(self) except -1 nogil
    cdef int hessian_product(self, Matrix target) except -1 nogil
    cdef int find_leaks(self, const double* direction) except -1 nogil
    cdef void add_leaks(self, Visit* visit) noexcept nogil
    cdef int margins(self) except -1 nogil
    cdef void add_margins(self, Visit* visit) noexcept nogil
    cdef int diagonal(self, bint square) except -1 nogil
    cdef int moments(self) except -1 nogil
    cdef int multiply(self, const double* vector, bint square, double* out) except -1 nogil
    cdef void find_scores(self, Visit* visit, const double* vector, double* out) noexcept nogil
    cdef void add_gradient(self, Visit* visit) noexcept nogil
    cdef void add_hessian_product(self, Visit* visit) noexcept nogil
    cdef void add_to_target(self, Visit* visit) noexcept nogil
    cdef void add_powers(self, Visit* visit, Matrix X, bint square) noexcept nogil
