from ogive._data.base cimport Data
from ogive._runtime.workspace cimport index
from ogive._solvers.penalty cimport Penalty


cdef bint starts_feature(Data data, index place) noexcept nogil
cdef void remove_gauge(Data data, Penalty penalty, double* vector) noexcept nogil
cdef void settle_gauge(Data data, Penalty penalty, double* coef) noexcept nogil
cdef void hold_one_class(
    Data data, Penalty penalty, const double* coef, const double* diagonal, char* face
) noexcept nogil
cdef void complete_features(Data data, Penalty penalty, char* face) noexcept nogil
cdef void share_roundings(Data data, double* roundings) noexcept nogil
