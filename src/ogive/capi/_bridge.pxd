from ogive.capi.common cimport Dataset, Status


cdef Status refuse(Status status, const char* reason) noexcept nogil
cdef Status status_of(BaseException error) noexcept
cdef object view(const void* address, Py_ssize_t count, str name, dtype=*)
cdef object optional_view(const double* address, Py_ssize_t count, str name)
cdef object matrix_of(const Dataset* data)
