from ogive._kernels.loss cimport Loss
from ogive._runtime.status cimport RAISED, Status
from ogive._runtime.team cimport Team
from ogive._runtime.workspace cimport Workspace, index

# Which matrix a plan asks for, if not the block of the output with that number.
cdef enum:
    WHOLE = -1
    POOLED = -2  # one block over the features, with the outputs' mean curvature

# How closely a Gram matrix must match the Hessian.
cdef struct GramPlan:
    double n_rows  # sample about this many; 0 for all
    bint single  # multiply in float32
    index part


cdef class Data(Workspace):
    cdef readonly Team team
    cdef readonly index n_rows, n_features, n_outputs, n_coordinates
    cdef readonly bint intercept, quadratic, sparse
    cdef readonly double total_weight, null_loss, baseline
    cdef double* null_intercepts
    cdef const double* shift
    cdef readonly index size, n_selected_features
    cdef const index* coordinates
    cdef int* groups
    cdef readonly double reach
    cdef double pass_work, full_pass_work
    cdef index stride
    cdef unsigned long long seed
    cdef readonly index n_passes, n_grams

    cdef int set_shape(
        self, index n_rows, index n_features, index n_outputs, bint intercept
    ) except -1
    cdef Status prepare(self) except RAISED nogil
    cdef Status take_totals(self, const double* totals) noexcept nogil
    cdef Status find_null_model(self, Loss loss, const double* totals) noexcept nogil
    cdef int select(self, const index* coordinates, index size) except -1 nogil
    cdef int thin(self, index stride) except -1 nogil
    cdef int evaluate(self, const double* coef, double* loss, double* gradient) except -1 nogil
    cdef int full_gradient(self, const double* coef, double* out) except -1 nogil
    cdef int column_moments(self, double* means, double* variances) except -1 nogil
    cdef int diagonal(self, double* sums, double* squares) except -1 nogil
    cdef int hessian_product(self, const double* vector, double* out) except -1 nogil
    cdef bint set_caution(self, bint cautious) noexcept nogil
    cdef int gram(self, GramPlan plan, double* out) except -1 nogil
    cdef double gram_work(self, GramPlan plan) noexcept nogil
    cdef bint offers_columns(self) noexcept nogil
    cdef bint offers_rows(self) noexcept nogil
    cdef tuple columns(self)
    cdef const double* row_curvature(self) except NULL nogil

    cdef inline index coordinate(self, index place) noexcept nogil:
        return place if self.coordinates == NULL else self.coordinates[place]

    cdef inline index gram_size(self, GramPlan plan) noexcept nogil:
        return self.size if plan.part == WHOLE else self.size // self.n_outputs

    cdef inline index group(self, index place) noexcept nogil:
        return 0 if self.n_outputs == 1 else self.groups[place]
