"""The area under the ROC curve, for many models or many weightings of the same rows."""

from libc.math cimport NAN

import numpy as np


def areas_under_roc(
    const double[:, ::1] scores, const Py_ssize_t[:, ::1] order, const unsigned char[::1] is_event,
    const double[:, ::1] weights,
):
    """One area for each row of `scores`, which that row of `order` sorts. `weights` has a row
    for each, or one for all. A tie counts half. Without both kinds of row the area is NaN."""
    cdef Py_ssize_t model, n_models = scores.shape[0], n_rows = scores.shape[1]
    cdef double[::1] areas = np.empty(n_models)
    if not (
        order.shape[0] == n_models and weights.shape[0] in (1, n_models)
        and order.shape[1] == is_event.shape[0] == weights.shape[1] == n_rows > 0
    ):
        raise ValueError("The scores, their order, the events and the weights do not match.")
    with nogil:
        for model in range(n_models):
            areas[model] = area(
                &scores[model, 0], &order[model, 0], &is_event[0],
                &weights[model % weights.shape[0], 0], n_rows,
            )
    return areas.base


cdef double area(
    const double* scores, const Py_ssize_t* order, const unsigned char* is_event,
    const double* weights, Py_ssize_t n_rows,
) noexcept nogil:
    """By trapezoids, one for each run of equal scores."""
    cdef double events = 0.0, others = 0.0, events_before = 0.0, others_before = 0.0
    cdef double pairs = 0.0, score = NAN, own
    cdef Py_ssize_t place, row
    for place in range(n_rows):
        row = order[place]
        if not 0 <= row < n_rows:
            return NAN
        if scores[row] != score:
            pairs += (events - events_before) * (others + others_before)
            events_before, others_before, score = events, others, scores[row]
        own = weights[row] * is_event[row]
        events, others = events + own, others + (weights[row] - own)
    pairs += (events - events_before) * (others + others_before)
    return 0.5 * pairs / events / others if events > 0.0 and others > 0.0 else NAN
