"""The version of the C interface and its error messages. See common.pxd."""

from ogive.capi._message cimport message


cdef int abi_version() noexcept nogil:
    return ABI_VERSION


cdef const char* last_error() noexcept nogil:
    return message()
