ctypedef Py_ssize_t index


cdef class Workspace:
    cdef void* newest
    cdef dict large_blocks

    cdef int reserve_bytes(self, void** buffer, index size) except -1 nogil
    cdef int reserve(self, double** buffer, index count) except -1 nogil
    cdef int reserve_indices(self, index** buffer, index count) except -1 nogil
    cdef int reserve_ints(self, int** buffer, index count) except -1 nogil
