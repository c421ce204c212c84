"""The penalised cross-entropy, its gradient and the gradient step, from one pass over X."""

from libc.math cimport fabs

from ogive._data.memory cimport InMemory
from ogive._runtime.status cimport CONVERGED, Status
from ogive._runtime.vectors cimport soft_threshold
from ogive._runtime.workspace cimport index


def cost_and_gradient(
    InMemory data, const double[::1] theta, double l1, double l2, double[::1] gradient
):
    """For theta = (w, intercept), return the status and the cost, and fill in the gradient of
    all but the L1 term."""
    cdef index j
    cdef double cost = 0.0
    cdef Status status
    if not theta.shape[0] == gradient.shape[0] == data.n_coordinates:
        raise ValueError("The coefficients' shape does not match the data.")
    with nogil:
        status = data.add_up()
        if status == CONVERGED:
            data.select(NULL, data.n_coordinates)
            data.evaluate(&theta[0], &cost, &gradient[0])
            for j in range(data.n_features):
                cost += l1 * fabs(theta[j]) + 0.5 * l2 * theta[j] * theta[j]
                gradient[j] += l2 * theta[j]
    return <int> status, cost


def descend(double[::1] theta, const double[::1] gradient, double rate, double l1):
    """theta ← theta − rate·gradient, with all but the intercept soft-thresholded by rate·l1."""
    cdef index j, last = theta.shape[0] - 1
    if gradient.shape[0] != theta.shape[0]:
        raise ValueError("The gradient's shape does not match the coefficients.")
    for j in range(last + 1):
        theta[j] = soft_threshold(theta[j] - rate * gradient[j], rate * l1 if j < last else 0.0)
