# A whole fit: the objective and the solver of `ogive.solve`.

from libc.stdint cimport uint64_t

from ogive.capi.common cimport Dataset, Status


cdef enum Loss:
    LOGISTIC = 0  # y holds 0, 1 or proportions
    SQUARED = 1
    MULTINOMIAL = 2  # y holds the codes 0 … n_classes − 1, and each class needs weight

# Always start from default_options(). The defaults are in brackets.
cdef struct Options:
    int loss  # a Loss [LOGISTIC]
    int n_classes  # must be set for MULTINOMIAL, and is ignored otherwise
    bint fit_intercept  # [True]
    bint standardize  # [False]
    bint warm_start  # start from what the Result's arrays hold [False]
    int n_threads  # −1 is all cores [1]
    double tol  # for gap / objective, down to the objective's rounding [1e-7]
    Py_ssize_t max_iter  # [1000]
    uint64_t seed  # for row sampling and sweep order [0]
    const double* penalty_factor  # n_columns, or NULL [NULL]
    const double* lower  # the same
    const double* upper  # the same
    uint64_t reserved[8]  # for later options; leave as it is

# You set the two pointers, and a fit fills in the rest.
cdef struct Result:
    double* coef  # n_columns, or n_classes × n_columns, row-major
    double* intercept  # 1, or n_classes
    double objective
    double gap  # a proved bound on P − P*: `objective` less its minimum
    Py_ssize_t n_iter

# A solver bound to one Dataset's arrays. Use it from one thread at a time.
cdef struct Fitter:
    void* state

cdef Options default_options() noexcept nogil

# One fit. Takes the GIL to set up and tidy up, and every 20 ms to look for Ctrl-C.
cdef Status fit(
    const Dataset* data, const Options* options, double alpha, double l1_ratio, Result* result
) noexcept nogil

# Takes the GIL. The arrays of `data` must outlive the fitter; the two structs need not.
cdef Status open_fitter(Fitter* fitter, const Dataset* data, const Options* options) noexcept nogil

# Fit to what the arrays hold now: y, the weights, the offset and a dense X may have changed.
# Takes no GIL, but for the cases that docs/embedding.md lists.
cdef Status refit(Fitter* fitter, double alpha, double l1_ratio, Result* result) noexcept nogil

# Takes the GIL. Does nothing to a fitter that is closed or failed to open.
cdef void close_fitter(Fitter* fitter) noexcept nogil
