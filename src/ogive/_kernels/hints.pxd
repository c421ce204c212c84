# Hints to the C compiler. Neither changes a result.

cdef extern from * nogil:
    """
    #ifdef __GNUC__
    /* The empty asm keeps GCC from dropping a loop that only prefetches. */
    #define ogive_prefetch(address) ({ __builtin_prefetch(address, 0, 2); __asm__ volatile(""); })
    #else
    #define ogive_prefetch(address) ((void) 0)
    #endif
    """
    void prefetch "ogive_prefetch" (const void* address)
    ctypedef double* unaliased "double* __restrict"


cdef inline void prefetch_range(const void* first, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t line
    for line in range((size + 63) // 64):
        prefetch(<const char*> first + 64 * line)
