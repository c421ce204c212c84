from ogive._runtime.workspace cimport index

# Kernels that may stand in for BLAS. Each returns false, having done nothing, where BLAS is better.
ctypedef bint (*ProductKernel)(
    const double* A, bint transposed, const double* B, double* out, index rows, index depth,
    index columns,
) noexcept nogil
ctypedef bint (*GramKernel)(
    const void* A, void* out, index rows, index columns, bint single
) noexcept nogil

cdef void prefer(ProductKernel product, GramKernel gram) noexcept

cdef enum:
    MAX_THREAD_LIMITS = 4  # NumPy and SciPy bring at most one library each

# One thread's own limits, in the libraries that have such.
cdef struct ThreadLimits:
    int count
    int n_threads[MAX_THREAD_LIMITS]

cpdef ThreadLimits limit_this_thread() noexcept nogil
cpdef void restore_this_thread(ThreadLimits previous) noexcept nogil

# Matrices are row-major. A factor U is upper triangular, with UᵀU = A and rows `stride` apart.
cdef double dot(const double* x, const double* y, index count) noexcept nogil
cdef void add_scaled(double* y, double scale, const double* x, index count) noexcept nogil
cdef double single_dot(const float* x, const float* y, index count) noexcept nogil
cdef void single_add_scaled(float* y, float scale, const float* x, index count) noexcept nogil
cdef void add_outer(double* A, double scale, const double* x, index size) noexcept nogil
cdef void add_product(
    const double* A, const double* B, double* out, index rows, index inner, index columns
) noexcept nogil
cdef void add_transposed_product(
    const double* A, const double* B, double* out, index rows, index inner, index columns
) noexcept nogil
cdef void add_gram(const void* A, void* out, index rows, index columns, bint single) noexcept nogil
cdef void add_gram_tile(
    const void* A, void* out, index rows, index columns, bint single, index top, index left,
    index side,
) noexcept nogil
cdef bint factorise(double* A, index size, index stride) noexcept nogil
cdef void solve_lower(const double* U, index size, index stride, double* x) noexcept nogil
cdef void solve_upper(const double* U, index size, index stride, double* x) noexcept nogil
cdef void solve_columns(const double* U, index size, double* B, index columns) noexcept nogil
cdef void solve_rows(const double* U, index size, double* B, index rows) noexcept nogil
cdef void solve_lower_tile(
    const double* U, double* B, index size, index columns, index stride
) noexcept nogil
cdef void subtract_cross_product(
    const double* A, double* out, index depth, index rows, index columns, index stride
) noexcept nogil
cdef void single_product(
    const float* A, bint transposed, const float* B, float* out, index rows, index inner,
    index columns,
) noexcept nogil
