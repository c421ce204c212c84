from ogive._runtime.workspace cimport index
from ogive._solvers.linalg.gram cimport Gram
from ogive._solvers.point cimport Point
from ogive._solvers.steps.face_search cimport FaceSearch
from ogive._solvers.steps.step cimport Step


cdef class GramStep(Step):
    cdef Gram gram
    cdef FaceSearch faces
    cdef bint cautious, refines
    cdef index age
    cdef double spent, last_decrease, contraction
    cdef double* minimiser

    cdef bint is_crawling(self, Point* point) noexcept nogil
    cdef int rebuild(self, Point* point) except -1 nogil
    cdef int solve(self, Point* point) except -1 nogil
    cdef bint worth_rebuilding(self, Point* point, double aim) noexcept nogil
