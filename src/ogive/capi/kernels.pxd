# The kernels of logistic regression. They import SciPy only when given a sparse X.

from ogive.capi.common cimport Dataset, Status


# These two never take the GIL.
cdef double sigmoid(double z) noexcept nogil
cdef double log_sigmoid(double z) noexcept nogil

# The others are the Python functions of the same names, on the calling thread alone. They take
# the GIL to check their arguments, and release it for the pass over X. `coef` has n_columns
# entries. Input that the Python function refuses gives BAD_ARGUMENT.

# cost = the weighted mean cross-entropy + l1·Σ|coef| + l2/2·Σcoef²
cdef Status cross_entropy(
    const Dataset* data, const double* coef, double intercept, double l1, double l2, double* cost
) noexcept nogil

# The gradient of that cost, with no L1 term.
cdef Status gradient(
    const Dataset* data, const double* coef, double intercept, double l2,
    double* d_coef, double* d_intercept,
) noexcept nogil

# One proximal step, in place. `cost` is the cost before the step.
cdef Status gradient_step(
    const Dataset* data, double* coef, double* intercept, double learning_rate,
    double l1, double l2, double* cost,
) noexcept nogil
