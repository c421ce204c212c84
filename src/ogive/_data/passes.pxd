from ogive._data.sweep cimport Sweep, Visit, Visitor
from ogive._kernels.loss cimport Loss
from ogive._kernels.matrix cimport Matrix
from ogive._runtime.workspace cimport Workspace, index


cdef class Passes(Workspace):
    cdef Sweep sweep
    cdef Loss loss
    cdef Matrix matrix
    cdef Matrix view
    cdef const double* vector
    cdef const double* intercepts
    cdef double* products
    cdef bint square, revisited, curved

    cdef double work(self, Matrix X) noexcept nogil
    cdef int run(self, Visitor visitor, Matrix X, index width, index length) except -1 nogil
    cdef int totals(self, double* out) except -1 nogil
    cdef int evaluate(self, const double* coef, const double* intercepts, bint full) except -1 nogil
    cdef int store_curvature(self) except -1 nogil
    cdef int hessian_product(self, const double* vector, const double* intercepts) except -1 nogil
    cdef int diagonal(self) except -1 nogil
    cdef int moments(self) except -1 nogil
    cdef int multiply(self, const double* vector, bint square, double* out) except -1 nogil
    cdef void add_gradient(self, Visit* visit, Matrix target) noexcept nogil
    cdef void add_powers(self, Visit* visit, Matrix X) noexcept nogil
