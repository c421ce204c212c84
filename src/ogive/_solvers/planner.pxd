from ogive._data.base cimport Data
from ogive._solvers.linalg.preconditioner cimport Preconditioner
from ogive._solvers.penalty cimport Penalty
from ogive._solvers.steps.gram_step cimport GramStep
from ogive._solvers.steps.step cimport Step


cdef class Planner:
    cdef Data data
    cdef Penalty penalty
    cdef Preconditioner preconditioner
    cdef GramStep gram_step
    cdef Step quasi_newton, conjugate_gradient, coordinate
    cdef void* current  # a borrowed reference to one of those, so it can change without the GIL
    cdef bint was_hard  # steps without a matrix have failed in this fit
    cdef double proof_work
    cdef bint for_path, is_ill_conditioned

    cdef double gram_work(self, bint last_resort) noexcept nogil
    cdef bint uses_gram(self) noexcept nogil
    cdef double polish(self, double wanted) noexcept nogil
    cdef void charge_proof(self, double passes) noexcept nogil
    cdef bint prefers_gram(self, double gram_work) noexcept nogil
    cdef int begin(self) except -1 nogil
    cdef int resume(self, bint same_rows) except -1 nogil
    cdef int escalate(self) except -1 nogil
    cdef int use(self, Step step, double budget) except -1 nogil
    cdef int make_matrix_free_steps(self) except -1 with gil
