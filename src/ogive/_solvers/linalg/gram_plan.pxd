from ogive._data.base cimport Data, GramPlan
from ogive._runtime.workspace cimport index

cdef enum:
    MAX_GRAM_SIZE = 2500  # its matrices take 200 MB
    LAST_RESORT_SIZE = 5000  # when no step without a matrix gets there
    FIRST_ROWS = 16  # sampled for each coordinate; more give better steps from a dearer matrix


cdef GramPlan plan_gram(Data data, double rows_per_coordinate, index part) noexcept nogil
cdef double total_gram_work(Data data, GramPlan plan) noexcept nogil
cdef bint suits_single(const double* diagonal, index size) noexcept nogil
