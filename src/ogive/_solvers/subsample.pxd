from ogive._data.base cimport Data
from ogive._runtime.workspace cimport index

# A fit to one row in `stride`, which is worth solving to within `tol`. A stride of 1 means none.
cdef struct Subsample:
    index stride
    double tol


cdef Subsample plan_subsample(Data data, bint sparse_solution) noexcept nogil
cdef index proof_stride(Data data, bint has_l2) noexcept nogil
