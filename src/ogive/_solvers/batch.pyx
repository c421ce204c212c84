"""Many fits of one shape through one solver, with no GIL and no allocation between them."""

from libc.math cimport NAN
from libc.string cimport memcpy

from ogive._runtime.status cimport NOT_FINITE, Status
from ogive._runtime.workspace cimport index
from ogive._solvers.solver cimport Origin, Request, Solver

cdef enum:
    MAX_INPUTS = 4

cdef struct Input:
    const unsigned char* stack
    unsigned char* slot
    index size


def solve_range(
    Solver solver, list inputs, index first, index last, const double[:, :] strengths,
    int origin, const double[:, :, ::1] coef_init, const double[:, ::1] intercept_init,
    double[:, :, ::1] coefs, double[:, ::1] intercepts, double[:, ::1] reports,
):
    """Solve fits first … last. Each of `inputs` is a pair of byte arrays: a stack with one row
    a fit, and the slot that the solver's data reads. `strengths` has l1 and l2 for each fit.
    A report is status, objective, gap, n_iter.
    """
    cdef Input[MAX_INPUTS] copies
    cdef const unsigned char[:, ::1] stack
    cdef unsigned char[::1] slot
    cdef index fit, i, n_inputs = len(inputs)
    cdef bint warm = coef_init is not None
    cdef Status status
    cdef Request request = Request(0.0, 0.0, <Origin> origin, NULL, NULL, NULL, NULL)
    solver.check_shape(coefs.shape[1], coefs.shape[2], intercepts.shape[1])
    if min(strengths.shape[0], coefs.shape[0], intercepts.shape[0], reports.shape[0]) < last:
        raise ValueError("The arrays are shorter than the batch.")
    for i, (stack, slot) in enumerate(inputs[:MAX_INPUTS]):
        if stack.shape[0] < last or stack.shape[1] != slot.shape[0]:
            raise ValueError("A stack does not match the batch.")
        copies[i] = Input(&stack[0, 0], &slot[0], slot.shape[0])
    with nogil:
        for fit in range(first, last):
            for i in range(n_inputs):
                memcpy(copies[i].slot, copies[i].stack + fit * copies[i].size, copies[i].size)
            request.l1, request.l2 = strengths[fit, 0], strengths[fit, 1]
            request.coef, request.intercepts = &coefs[fit, 0, 0], &intercepts[fit, 0]
            if warm:
                request.start_coef = &coef_init[fit, 0, 0]
                request.start_intercepts = &intercept_init[fit, 0]
            status = solver.fit(&request)
            reports[fit, 0] = <int> status
            if status < NOT_FINITE:
                reports[fit, 1], reports[fit, 2] = solver.objective, solver.gap
                reports[fit, 3] = solver.n_iter
            else:
                reports[fit, 1], reports[fit, 2], reports[fit, 3] = NAN, NAN, 0
