from ogive._kernels.loss cimport Curvature, Loss
from ogive._runtime.status cimport RAISED, Status
from ogive._runtime.team cimport Team
from ogive._runtime.workspace cimport Workspace, index

# Which matrix a plan asks for, if not the block of the output with that number.
cdef enum:
    WHOLE = -1
    POOLED = -2  # one block over the features, with the outputs' mean curvature

cdef enum:
    ULPS = 2  # of X's entries; a direction no larger than this counts as absent

# How closely a Gram matrix must match the Hessian.
cdef struct GramPlan:
    double n_rows  # sample about this many; 0 for all
    bint single  # multiply in float32
    index part
    const index* places  # the WHOLE matrix on just `count` places of the selection; NULL for all
    index count


cdef inline GramPlan exact_plan(index part) noexcept nogil:
    return GramPlan(0.0, False, part, NULL, 0)


cdef inline Curvature step_curvature() noexcept nogil:
    """The usual kind. Its floor keeps the Newton step finite for a badly misclassified row."""
    return Curvature(1e-8, 0.0, False, 0.0)


cpdef double weight_scale(double typical) noexcept nogil


cdef class Data(Workspace):
    cdef readonly Team team
    cdef readonly index n_rows, n_features, n_outputs, n_coordinates
    cdef readonly bint intercept, quadratic, sparse
    cdef bint has_gauge  # the outputs are classes, so only their differences count
    cdef readonly double total_weight, null_loss, baseline
    cdef double* null_intercepts
    cdef const double* shift
    cdef readonly index size, n_selected_features
    cdef const index* coordinates
    cdef int* groups
    cdef readonly double move, drift, fall
    cdef readonly double epsilon  # the relative rounding of an entry of X
    cdef double least_share  # of the total weight that a row with weight has; 0 if unknown
    cdef double n_observations  # the rows or, if that is more, their total given weight
    cdef Curvature curvature
    cdef bint rough  # passes are made in float32
    cdef bint can_sample, offers_floors  # whether `sample` and `curvature.floor` take effect
    cdef bint offers_lines  # `draw_line` and `along`
    cdef bint holds_gram  # it reads a Gram matrix in place of X
    cdef double noise  # of the loss, beyond the rounding of the scores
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
    cdef index sample(self, index stride) noexcept nogil
    cdef int set_rough(self, bint rough) except -1 nogil
    cdef int evaluate(self, const double* coef, double* loss, double* gradient) except -1 nogil
    cdef int draw_line(self, const double* coef, const double* direction) except -1 nogil
    cdef int along(
        self, double length, double* loss, double* slope, double* gradient
    ) except -1 nogil
    cdef int full_gradient(
        self, const double* coef, const double* direction, double* out
    ) except -1 nogil
    cdef int column_moments(self, double* means, double* variances) except -1 nogil
    cdef int diagonal(self, double* sums, double* squares) except -1 nogil
    cdef int hessian_product(self, const double* vector, double* out) except -1 nogil
    cdef int intercept_product(self, const double* vector, double* out) except -1 nogil
    cdef int margins(self, const double* direction, double* rise, double* fall) except -1 nogil
    cdef double leaking_share(self, const double* direction) except -1 nogil
    cdef int gram(self, GramPlan plan, double* out) except -1 nogil
    cdef double gram_work(self, GramPlan plan) noexcept nogil
    cdef bint offers_columns(self) noexcept nogil
    cdef bint has_cheap_gram(self) noexcept nogil
    cdef tuple columns(self)
    cdef const double* row_curvature(self) except NULL nogil

    cdef inline index coordinate(self, index place) noexcept nogil:
        return place if self.coordinates == NULL else self.coordinates[place]

    cdef inline index gram_size(self, GramPlan plan) noexcept nogil:
        if plan.places != NULL:
            return plan.count
        return self.size if plan.part == WHOLE else self.size // self.n_outputs

    cdef inline index group(self, index place) noexcept nogil:
        return 0 if self.n_outputs == 1 else self.groups[place]
