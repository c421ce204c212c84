from ogive._data.base cimport Data
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.step cimport Point


cdef class Spectrum:
    cdef Data data
    cdef Penalty penalty
    cdef bint has_null
    cdef object root, null_rows, null_scales

    cdef object as_vector(self, const double* values)
    cdef object as_matrix(self, const double* values)
    cdef object multiply(self, vector)
    cdef object magnitudes(self, scales)
    cdef int resolve(
        self, const double* gram, const double* diagonal, double empty
    ) except -1 with gil
    cdef double minimise(self, Point* point, double* out) except? -1 with gil
    cdef int stiffen(self, double* gram, const double* diagonal) except -1 with gil
    cdef int shorten(self, double* coef) except -1 with gil
