"""Does X predict y better than chance? Refit to shuffled labels, in one loop with no GIL."""

from libc.string cimport memset

from ogive.capi.common cimport ABI_VERSION, OK, Dataset, Status, abi_version, last_error
from ogive.capi.fit cimport (
    Fitter, Options, Result, close_fitter, default_options, open_fitter, refit,
)
from ogive.capi.kernels cimport sigmoid

import numpy as np

if abi_version() != ABI_VERSION:
    raise ImportError("permutation_test was built for another version of ogive. Rebuild it.")


cdef double brier_score(const double[:, ::1] X, const double[::1] y, Result* fit) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double score, total = 0.0
    for i in range(X.shape[0]):
        score = fit.intercept[0]
        for j in range(X.shape[1]):
            score += X[i, j] * fit.coef[j]
        total += (sigmoid(score) - y[i]) ** 2
    return total / X.shape[0]


def brier_scores(
    const double[:, ::1] X not None, const double[::1] y not None,
    const Py_ssize_t[:, ::1] orders not None, double alpha,
):
    """For each row of `orders`, the Brier score of a logistic regression of y[order] on X."""
    if not X.shape[0] == y.shape[0] == orders.shape[1]:
        raise ValueError("X, y and each order must have the same number of rows.")
    if not np.isin(orders, np.arange(y.shape[0])).all():
        raise ValueError("orders must hold row numbers.")
    cdef double[::1] shuffled = np.empty(y.shape[0]), coef = np.empty(X.shape[1])
    cdef double[::1] scores = np.empty(orders.shape[0])
    cdef double intercept
    cdef Py_ssize_t k, i

    cdef Dataset data
    memset(&data, 0, sizeof(data))
    data.n_rows, data.n_columns, data.values = X.shape[0], X.shape[1], &X[0, 0]
    data.y = &shuffled[0]
    cdef Options options = default_options()
    cdef Result result
    result.coef, result.intercept = &coef[0], &intercept
    cdef Fitter fitter
    cdef Status status

    with nogil:
        status = open_fitter(&fitter, &data, &options)
        for k in range(orders.shape[0] if status == OK else 0):
            for i in range(y.shape[0]):
                shuffled[i] = y[orders[k, i]]
            status = refit(&fitter, alpha, 0.0, &result)
            if status != OK:
                break
            scores[k] = brier_score(X, shuffled, &result)
        close_fitter(&fitter)
    if status < 0:
        raise ValueError(last_error().decode())
    if status != OK:
        raise RuntimeError("A fit did not converge. Raise alpha.")
    return np.asarray(scores)
