"""How exact a Gram matrix is worth making, and what it costs."""

from ogive._data.base cimport exact_plan


cdef GramPlan plan_gram(Data data, double rows_per_coordinate, index part) noexcept nogil:
    """Sample if that saves enough, and never fewer rows than half a pass would pay for."""
    cdef GramPlan full = exact_plan(part)
    cdef double size = data.gram_size(full), n_rows = <double> data.n_rows / data.stride
    # An exact matrix ends least squares in one step, so an inexact one must save more there.
    cdef double extra_passes = 6.0 if data.quadratic else 1.0
    full.single = not data.quadratic or data.gram_work(full) > extra_passes * data.pass_work
    cdef GramPlan sampled = full
    cdef double work = data.gram_work(full)
    sampled.n_rows = max(rows_per_coordinate * size, 0.5 * n_rows * data.pass_work / work)
    return sampled if data.gram_work(sampled) + extra_passes * data.pass_work < 0.7 * work else full


cdef double total_gram_work(Data data, GramPlan plan) noexcept nogil:
    """Of building and factorising."""
    cdef double size = data.gram_size(plan)
    return data.gram_work(plan) + size * size * (6.0 + size / 150.0)


cdef bint suits_single(const double* diagonal, index size) noexcept nogil:
    """Whether a Hessian with this diagonal is well within the range of float32."""
    cdef index i
    for i in range(size):
        if diagonal[i] != 0.0 and not 1e-30 < diagonal[i] < 1e30:
            return False
    return True
