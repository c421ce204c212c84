# An iterate, on the data's present selection.
cdef struct Point:
    double* coef
    double* gradient  # of the loss and the L2 term
    double loss, objective
    bint rough  # from float32 or stored scores, or to be evaluated again; it proves nothing
