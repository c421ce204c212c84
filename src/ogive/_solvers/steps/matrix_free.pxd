from ogive._solvers.linalg.preconditioner cimport Preconditioner
from ogive._solvers.point cimport Point
from ogive._solvers.steps.face_search cimport FaceSearch
from ogive._solvers.steps.step cimport Step


cdef class MatrixFreeStep(Step):
    cdef Preconditioner preconditioner
    cdef FaceSearch faces
    cdef double needed  # the share of the present error that may be left at the end
    cdef double* slopes
    cdef double* scaled  # M⁻¹ × the smallest subgradient, at the point estimated last

    cdef double pass_work(self) noexcept nogil
    cdef void spend(self, double passes) noexcept nogil
    cdef int search_faces(self, Point* point, double* x, bint moved) except -1 nogil
