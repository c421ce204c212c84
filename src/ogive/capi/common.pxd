# What the kernels and the fits share. Numbers and layouts are fixed within an ABI version.

cdef enum:
    ABI_VERSION = 1  # of the files that you compile against; compare it with abi_version()

# A negative status is a failure: no output was written, and last_error() says why.
cdef enum Status:
    OK = 0
    MAX_ITER = 1  # out of iterations
    STALLED = 2  # rounding stopped the fit short of tol
    SEPARATED = 3  # the classes are separable and unpenalised, so there is no optimum
    BAD_ARGUMENT = -1
    NOT_FINITE = -2  # in X, the offset or the scores
    BAD_TARGET = -3  # an entry of y or of the weights is not valid
    NO_WEIGHT = -4
    ONE_CLASS = -5  # a class has no weight
    NO_MEMORY = -6
    INTERRUPTED = -7  # by Ctrl-C, which Python raises when it next runs
    FAILED = -8  # any other error

cdef enum Layout:
    ROW_MAJOR = 0
    COLUMN_MAJOR = 1
    CSR = 2
    CSC = 3

# Your arrays, which are only read. Zero the struct first: that means row-major doubles.
cdef struct Dataset:
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    const void* values  # X, contiguous, or its stored entries
    const void* indices  # CSR and CSC only, as in SciPy
    const void* indptr
    const double* y  # n_rows
    const double* sample_weight  # n_rows, or NULL
    const double* offset  # n_rows (× n_classes, row-major), or NULL; fits only
    int layout  # a Layout
    bint float32  # `values` are floats, not doubles
    bint int64  # `indices` and `indptr` are int64_t, not int32_t

# The ABI version of the ogive that is installed.
cdef int abi_version() noexcept nogil

# Why this thread's latest failed call failed, in UTF-8. The next failure overwrites it.
cdef const char* last_error() noexcept nogil
