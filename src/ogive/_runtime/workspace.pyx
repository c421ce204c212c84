"""Buffers that grow without the GIL and are freed with their owner, however a fit ends."""

from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc

import numpy as np

cdef enum:
    CACHE_LINE = 64
    # From here NumPy allocates: it asks for huge pages, which saves most page faults.
    LARGE_BYTES = 1 << 22
    OVERHEAD = 2 * CACHE_LINE

# Stands just before each buffer.
cdef struct Header:
    index capacity
    void* allocation  # NULL when NumPy owns it
    Header* older


cdef inline Header* header_in(void* allocation) noexcept nogil:
    cdef size_t buffer = (<size_t> allocation + OVERHEAD) // CACHE_LINE * CACHE_LINE
    return <Header*> buffer - 1


cdef class Workspace:
    """Base of every compiled class that needs memory. A buffer starts as a NULL attribute."""

    def __dealloc__(self):
        cdef Header* header
        while self.newest != NULL:
            header = <Header*> self.newest
            self.newest = header.older
            PyMem_RawFree(header.allocation)

    cdef int reserve_bytes(self, void** buffer, index size) except -1 nogil:
        """Make room for `size` bytes. A buffer that has to grow loses its contents."""
        cdef Header* old = <Header*> buffer[0] - 1 if buffer[0] != NULL else NULL
        cdef Header* header
        cdef void* allocation = NULL
        if old != NULL and old.capacity >= size:
            return 0
        buffer[0] = NULL
        if old != NULL:
            release(self, old)
        if size >= LARGE_BYTES:
            header = large_block(self, size)
        else:
            allocation = PyMem_RawMalloc(size + OVERHEAD)
            if allocation == NULL:
                raise MemoryError
            header = header_in(allocation)
            header.older = <Header*> self.newest
            self.newest = header
        header.capacity = size
        header.allocation = allocation
        buffer[0] = header + 1
        return 0

    cdef int reserve(self, double** buffer, index count) except -1 nogil:
        return self.reserve_bytes(<void**> buffer, count * sizeof(double))

    cdef int reserve_indices(self, index** buffer, index count) except -1 nogil:
        return self.reserve_bytes(<void**> buffer, count * sizeof(index))

    cdef int reserve_ints(self, int** buffer, index count) except -1 nogil:
        return self.reserve_bytes(<void**> buffer, count * sizeof(int))


cdef int release(Workspace owner, Header* header) except -1 nogil:
    cdef Header** link = <Header**> &owner.newest
    if header.allocation == NULL:
        with gil:
            del owner.large_blocks[<size_t> header]
        return 0
    while link[0] != header:
        link = &link[0].older
    link[0] = header.older
    PyMem_RawFree(header.allocation)
    return 0


# Apart, because a function with a Python variable takes the GIL on every return.
cdef Header* large_block(Workspace owner, index size) except NULL with gil:
    block = np.empty(size + OVERHEAD, np.uint8)
    cdef Header* header = header_in(<void*> <size_t> block.ctypes.data)
    if owner.large_blocks is None:
        owner.large_blocks = {}
    owner.large_blocks[<size_t> header] = block
    return header
