"""The kernels, for C callers. See kernels.pxd."""

from ogive._kernels cimport scalar
from ogive._runtime.vectors cimport copy
from ogive.capi._bridge cimport matrix_of, optional_view, refuse, status_of, view
from ogive.capi.common cimport BAD_ARGUMENT, OK

from ogive import _functions


cdef double sigmoid(double z) noexcept nogil:
    return scalar.sigmoid(z)


cdef double log_sigmoid(double z) noexcept nogil:
    return scalar.log_sigmoid(z)


cdef object call(function, const Dataset* data, const double* coef, dict arguments):
    X = matrix_of(data)
    if data.offset != NULL:
        raise ValueError("The kernels take no offset.")
    weights = optional_view(data.sample_weight, data.n_rows, "sample_weight")
    return function(
        X, view(data.y, data.n_rows, "y"), view(coef, data.n_columns, "coef"),
        sample_weight=weights, n_jobs=1, **arguments,
    )


cdef void store(double* target, const double[::1] values) noexcept:
    copy(target, &values[0], values.shape[0])


cdef Status cross_entropy(
    const Dataset* data, const double* coef, double intercept, double l1, double l2, double* cost
) noexcept nogil:
    if cost == NULL:
        return refuse(BAD_ARGUMENT, "cost is NULL.")
    with gil:
        try:
            cost[0] = call(
                _functions.cross_entropy, data, coef, dict(intercept=intercept, l1=l1, l2=l2)
            )
        except BaseException as error:
            return status_of(error)
    return OK


cdef Status gradient(
    const Dataset* data, const double* coef, double intercept, double l2,
    double* d_coef, double* d_intercept,
) noexcept nogil:
    if d_coef == NULL or d_intercept == NULL:
        return refuse(BAD_ARGUMENT, "d_coef or d_intercept is NULL.")
    with gil:
        try:
            slopes, d_intercept[0] = call(
                _functions.gradient, data, coef, dict(intercept=intercept, l2=l2)
            )
            store(d_coef, slopes)
        except BaseException as error:
            return status_of(error)
    return OK


cdef Status gradient_step(
    const Dataset* data, double* coef, double* intercept, double learning_rate,
    double l1, double l2, double* cost,
) noexcept nogil:
    if intercept == NULL or cost == NULL:
        return refuse(BAD_ARGUMENT, "intercept or cost is NULL.")
    with gil:
        try:
            stepped, intercept[0], cost[0] = call(
                _functions.gradient_step, data, coef,
                dict(intercept=intercept[0], learning_rate=learning_rate, l1=l1, l2=l2),
            )
            store(coef, stepped)
        except BaseException as error:
            return status_of(error)
    return OK
