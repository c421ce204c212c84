# How a fit ended. `ogive._fitting.results.Status` has the same numbers.
cdef enum Status:
    RAISED = -1  # a Python exception is set
    CONVERGED = 0
    MAX_ITER = 1
    STALLED = 2
    SEPARATED = 3
    NOT_FINITE = 4
    BAD_TARGET = 5
    NO_WEIGHT = 6
    ONE_CLASS = 7
