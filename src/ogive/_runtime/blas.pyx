"""SciPy's BLAS and LAPACK, bound on first use so that the kernels import without SciPy.

Sizes are 32-bit here: callers pass tiles and Gram matrices, never all of X.
"""

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer

from functools import cache

from ogive._runtime.address_space import map_first_buffers

ctypedef const char* flag
ctypedef const void* real  # points to a float or a double

cdef double (*ddot)(int*, real, int*, real, int*) noexcept nogil
cdef void (*daxpy)(int*, real, real, int*, real, int*) noexcept nogil
cdef float (*sdot)(int*, real, int*, real, int*) noexcept nogil
cdef void (*saxpy)(int*, real, real, int*, real, int*) noexcept nogil
cdef void (*dger)(int*, int*, real, real, int*, real, int*, real, int*) noexcept nogil
cdef void (*dtrsv)(flag, flag, flag, int*, real, int*, real, int*) noexcept nogil
cdef void (*dgemm)(
    flag, flag, int*, int*, int*, real, real, int*, real, int*, real, real, int*
) noexcept nogil
cdef void (*sgemm)(
    flag, flag, int*, int*, int*, real, real, int*, real, int*, real, real, int*
) noexcept nogil
cdef void (*dsyrk)(flag, flag, int*, int*, real, real, int*, real, real, int*) noexcept nogil
cdef void (*ssyrk)(flag, flag, int*, int*, real, real, int*, real, real, int*) noexcept nogil
cdef void (*dtrsm)(flag, flag, flag, flag, int*, int*, real, real, int*, real, int*) noexcept nogil
cdef void (*dpotrf)(flag, int*, real, int*, int*) noexcept nogil

cdef enum:
    GEMM_COLUMNS = 72  # up to here gemm beats syrk, since it need not repack a small matrix

cdef int UNIT_STEP = 1
cdef double ONE = 1.0
cdef float SINGLE_ONE = 1.0

ctypedef int (*Getter)() noexcept nogil
ctypedef void (*Setter)(int) noexcept nogil
ctypedef int (*Swapper)(int) noexcept nogil  # a setter that returns the old value

cdef int n_thread_limits = 0
cdef Getter getters[MAX_THREAD_LIMITS]
cdef Setter setters[MAX_THREAD_LIMITS]

cdef ProductKernel product_kernel = NULL
cdef GramKernel gram_kernel = NULL


cdef void prefer(ProductKernel product, GramKernel gram) noexcept:
    global product_kernel, gram_kernel
    product_kernel, gram_kernel = product, gram


cdef int bind(void* function, module, str name) except -1:
    capsule = module.__pyx_capi__[name]
    cdef const char* signature = PyCapsule_GetName(capsule)
    if b"int *" not in (<bytes> signature).partition(b"(")[2].rstrip(b")").split(b", "):
        raise ImportError(
            "This SciPy passes 64-bit integers to BLAS (ILP64), and ogive needs 32-bit ones. "
            "Install SciPy from PyPI or conda-forge, or build it with -Dcython-blas-abi=lp64."
        )
    (<void**> function)[0] = PyCapsule_GetPointer(capsule, signature)
    return 0


@cache
def load():
    """Bind the routines. Every solver calls this before it runs."""
    from scipy.linalg import cython_blas, cython_lapack

    bind(&ddot, cython_blas, "ddot")
    bind(&daxpy, cython_blas, "daxpy")
    bind(&sdot, cython_blas, "sdot")
    bind(&saxpy, cython_blas, "saxpy")
    bind(&dger, cython_blas, "dger")
    bind(&dtrsv, cython_blas, "dtrsv")
    bind(&dgemm, cython_blas, "dgemm")
    bind(&sgemm, cython_blas, "sgemm")
    bind(&dsyrk, cython_blas, "dsyrk")
    bind(&ssyrk, cython_blas, "ssyrk")
    bind(&dtrsm, cython_blas, "dtrsm")
    bind(&dpotrf, cython_lapack, "dpotrf")
    map_first_buffers()


def add_thread_limit(size_t setter, size_t getter=0):
    """Take the addresses of a library's functions for one thread's limit. Not reentrant."""
    global n_thread_limits
    if n_thread_limits < MAX_THREAD_LIMITS:
        setters[n_thread_limits], getters[n_thread_limits] = <Setter> setter, <Getter> getter
        n_thread_limits += 1


cdef int swap_limit(int library, int n_threads) noexcept nogil:
    if getters[library] == NULL:
        return (<Swapper> <void*> setters[library])(n_threads)
    cdef int previous = getters[library]()
    setters[library](n_threads)
    return previous


cpdef ThreadLimits limit_this_thread() noexcept nogil:
    """Hold this thread's BLAS to one thread, and return what it had."""
    cdef ThreadLimits previous
    cdef int library
    previous.count = n_thread_limits
    for library in range(MAX_THREAD_LIMITS):
        previous.n_threads[library] = swap_limit(library, 1) if library < previous.count else 0
    return previous


cpdef void restore_this_thread(ThreadLimits previous) noexcept nogil:
    cdef int library
    for library in range(previous.count - 1, -1, -1):  # two libraries may share one OpenMP
        swap_limit(library, previous.n_threads[library])


cdef double dot(const double* x, const double* y, index count) noexcept nogil:
    """x @ y"""
    cdef int n = count
    return ddot(&n, x, &UNIT_STEP, y, &UNIT_STEP)


cdef void add_scaled(double* y, double scale, const double* x, index count) noexcept nogil:
    """y += scale * x"""
    cdef int n = count
    daxpy(&n, &scale, x, &UNIT_STEP, y, &UNIT_STEP)


cdef double single_dot(const float* x, const float* y, index count) noexcept nogil:
    cdef int n = count
    return sdot(&n, x, &UNIT_STEP, y, &UNIT_STEP)


cdef void single_add_scaled(float* y, float scale, const float* x, index count) noexcept nogil:
    cdef int n = count
    saxpy(&n, &scale, x, &UNIT_STEP, y, &UNIT_STEP)


cdef void add_outer(double* A, double scale, const double* x, index size) noexcept nogil:
    """A += scale * np.outer(x, x)"""
    cdef int n = size
    dger(&n, &n, &scale, x, &UNIT_STEP, x, &UNIT_STEP, A, &n)


cdef void add_product(
    const double* A, const double* B, double* out, index rows, index inner, index columns
) noexcept nogil:
    """out += A @ B, for A of shape (rows, inner)"""
    cdef int m = columns, n = rows, k = inner
    if product_kernel == NULL or not product_kernel(A, False, B, out, rows, inner, columns):
        dgemm("N", "N", &m, &n, &k, &ONE, B, &m, A, &k, &ONE, out, &m)


cdef void add_transposed_product(
    const double* A, const double* B, double* out, index rows, index inner, index columns
) noexcept nogil:
    """out += A.T @ B, for A of shape (rows, inner)"""
    cdef int m = columns, n = inner, k = rows
    if product_kernel == NULL or not product_kernel(A, True, B, out, inner, rows, columns):
        dgemm("N", "T", &m, &n, &k, &ONE, B, &m, A, &n, &ONE, out, &m)


cdef void add_gram(const void* A, void* out, index rows, index columns, bint single) noexcept nogil:
    """out += A.T @ A, at least in the upper triangle, and in float32 if `single`"""
    cdef int n = columns, k = rows
    cdef real one = <real> &SINGLE_ONE if single else <real> &ONE
    if gram_kernel != NULL and gram_kernel(A, out, rows, columns, single):
        return
    if columns <= GEMM_COLUMNS:
        (sgemm if single else dgemm)("N", "T", &n, &n, &k, one, A, &n, A, &n, one, out, &n)
    else:
        (ssyrk if single else dsyrk)("L", "N", &n, &k, one, A, &n, one, out, &n)


cdef void add_gram_tile(
    const void* A, void* out, index rows, index columns, bint single, index top, index left,
    index side,
) noexcept nogil:
    """As `add_gram`, for out[top:top + side, left:left + side]"""
    cdef int m = min(side, columns - left), n = min(side, columns - top), k = rows, lda = columns
    cdef index size = 4 if single else 8
    cdef real one = <real> &SINGLE_ONE if single else <real> &ONE
    cdef real above = <const char*> A + size * top, beside = <const char*> A + size * left
    cdef real tile = <char*> out + size * (top * columns + left)
    if top == left:
        (ssyrk if single else dsyrk)("L", "N", &n, &k, one, above, &lda, one, tile, &lda)
    else:
        (sgemm if single else dgemm)(
            "N", "T", &m, &n, &k, one, beside, &lda, above, &lda, one, tile, &lda
        )


cdef bint factorise(double* A, index size, index stride) noexcept nogil:
    """A = np.linalg.cholesky(A).T; false if A is not positive definite"""
    cdef int n = size, lda = max(stride, 1), info
    dpotrf("L", &n, A, &lda, &info)
    return info == 0


cdef void solve_lower(const double* U, index size, index stride, double* x) noexcept nogil:
    """x = np.linalg.solve(U.T, x)"""
    cdef int n = size, lda = max(stride, 1)
    dtrsv("L", "N", "N", &n, U, &lda, x, &UNIT_STEP)


cdef void solve_upper(const double* U, index size, index stride, double* x) noexcept nogil:
    """x = np.linalg.solve(U, x)"""
    cdef int n = size, lda = max(stride, 1)
    dtrsv("L", "T", "N", &n, U, &lda, x, &UNIT_STEP)


cdef void solve_columns(const double* U, index size, double* B, index columns) noexcept nogil:
    """B = np.linalg.solve(U.T @ U, B)"""
    cdef int n = size, m = columns
    dtrsm("R", "L", "T", "N", &m, &n, &ONE, U, &n, B, &m)
    dtrsm("R", "L", "N", "N", &m, &n, &ONE, U, &n, B, &m)


cdef void solve_rows(const double* U, index size, double* B, index rows) noexcept nogil:
    """B = np.linalg.solve(U.T @ U, B.T).T"""
    cdef int n = size, m = rows
    dtrsm("L", "L", "N", "N", &n, &m, &ONE, U, &n, B, &n)
    dtrsm("L", "L", "T", "N", &n, &m, &ONE, U, &n, B, &n)


cdef void solve_lower_tile(
    const double* U, double* B, index size, index columns, index stride
) noexcept nogil:
    """B = np.linalg.solve(U.T, B), for parts of one matrix"""
    cdef int n = size, m = columns, lda = stride
    dtrsm("R", "L", "T", "N", &m, &n, &ONE, U, &lda, B, &lda)


cdef void subtract_cross_product(
    const double* A, double* out, index depth, index rows, index columns, index stride
) noexcept nogil:
    """out -= A[:, :rows].T @ A, for A of shape (depth, columns), both parts of one matrix"""
    cdef int m = columns, n = rows, k = depth, lda = stride
    cdef double minus_one = -1.0
    dgemm("N", "T", &m, &n, &k, &minus_one, A, &lda, A, &lda, &ONE, out, &lda)


cdef void single_product(
    const float* A, bint transposed, const float* B, float* out, index rows, index inner,
    index columns,
) noexcept nogil:
    """out = A @ B or A.T @ B, for A of shape (rows, inner)"""
    cdef int m = columns, n = rows, k = inner
    cdef float zero = 0.0
    if transposed:
        sgemm("N", "T", &m, &k, &n, &SINGLE_ONE, B, &m, A, &k, &zero, out, &m)
    else:
        sgemm("N", "N", &m, &n, &k, &SINGLE_ONE, B, &m, A, &k, &zero, out, &m)
