"""From a C caller's pointers to arrays, and from exceptions to statuses."""

from cpython.buffer cimport PyBUF_READ
from cpython.exc cimport PyErr_SetInterrupt
from cpython.memoryview cimport PyMemoryView_FromMemory

from ogive.capi._message cimport set_message, set_message_from
from ogive.capi.common cimport (
    BAD_ARGUMENT, COLUMN_MAJOR, CSC, CSR, FAILED, INTERRUPTED, NO_MEMORY, ROW_MAJOR,
)

import numpy as np

from ogive._inputs.matrices import check_shape
from ogive._inputs.validation import as_count


cdef Status refuse(Status status, const char* reason) noexcept nogil:
    set_message(reason)
    return status


cdef Status status_of(BaseException error) noexcept:
    if isinstance(error, MemoryError):
        return refuse(NO_MEMORY, "Out of memory.")
    if isinstance(error, KeyboardInterrupt):
        PyErr_SetInterrupt()  # the caller's Python code must still see it
        return refuse(INTERRUPTED, "Interrupted.")
    cdef bint invalid = isinstance(error, ValueError)
    set_message_from(str(error) if invalid else repr(error))
    return BAD_ARGUMENT if invalid else FAILED


cdef object view(const void* address, Py_ssize_t count, str name, dtype=np.float64):
    """A read-only array on the caller's memory."""
    if count == 0:
        return np.empty(0, dtype)
    if address == NULL:
        raise ValueError(f"{name} is NULL.")
    cdef size_t itemsize = np.dtype(dtype).itemsize
    if <size_t> address % itemsize:
        raise ValueError(f"{name} is not aligned.")
    size = <object> count * itemsize  # in Python, which checks for overflow
    return np.frombuffer(PyMemoryView_FromMemory(<char*> address, size, PyBUF_READ), dtype)


cdef object optional_view(const double* address, Py_ssize_t count, str name):
    return None if address == NULL else view(address, count, name)


cdef object matrix_of(const Dataset* data):
    """X as an array or a SciPy matrix, for `as_matrix` to check."""
    if data == NULL:
        raise ValueError("data is NULL.")
    shape = as_count(data.n_rows, "n_rows", 1), as_count(data.n_columns, "n_columns", 1)
    check_shape(shape)
    dtype = np.float32 if data.float32 else np.float64
    if data.layout == CSR or data.layout == CSC:
        return compressed_matrix_of(data, shape, dtype)
    if data.layout != ROW_MAJOR and data.layout != COLUMN_MAJOR:
        raise ValueError(f"layout must be ROW_MAJOR, COLUMN_MAJOR, CSR or CSC, not {data.layout}.")
    values = view(data.values, shape[0] * shape[1], "values", dtype)
    return values.reshape(shape, order="C" if data.layout == ROW_MAJOR else "F")


cdef object compressed_matrix_of(const Dataset* data, shape, dtype):
    from scipy.sparse import csc_array, csr_array

    position = np.int64 if data.int64 else np.int32
    cdef Py_ssize_t n_lines = data.n_rows if data.layout == CSR else data.n_columns
    indptr = view(data.indptr, n_lines + 1, "indptr", position)
    n_entries = as_count(int(indptr[n_lines]), "The last entry of indptr", 0)
    values = view(data.values, n_entries, "values", dtype)
    indices = view(data.indices, n_entries, "indices", position)
    return (csr_array if data.layout == CSR else csc_array)((values, indices, indptr), shape=shape)
