# An iterate, on the data's present selection.
cdef struct Point:
    double* coef
    double* gradient  # of the loss and the L2 term
    double loss, objective
    bint rough  # it was evaluated in float32, and so proves nothing
