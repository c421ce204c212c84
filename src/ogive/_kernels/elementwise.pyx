"""Sigmoid, log-sigmoid and softmax over arrays. float32 is computed in float64 and rounded."""

from cython cimport floating

from ogive._kernels.scalar cimport log_sigmoid, sigmoid, softmax_rows
from ogive._runtime.team cimport Team
from ogive._runtime.vectors cimport ceil_divide
from ogive._runtime.workspace cimport Workspace, index

cdef enum:
    TASK_ENTRIES = 16384  # small enough to balance threads, large enough to hide the hand-over

cpdef enum Function:
    SIGMOID
    LOG_SIGMOID
    SOFTMAX


cdef void apply_softmax(
    const floating[::1] z, floating[::1] out, index start, index stop, index width, double* scratch
) noexcept nogil:
    cdef index i
    for i in range(start, stop):
        scratch[i - start] = z[i]
    softmax_rows(scratch, (stop - start) // width, width)
    for i in range(start, stop):
        out[i] = <floating> scratch[i - start]


cdef void apply_range(
    Mapping job, const floating[::1] z, floating[::1] out, index number, int slot
) noexcept nogil:
    cdef index start = number * job.task_entries
    cdef index stop = min(start + job.task_entries, z.shape[0])
    cdef index i
    if job.function == SIGMOID:
        for i in range(start, stop):
            out[i] = <floating> sigmoid(z[i])
    elif job.function == LOG_SIGMOID:
        for i in range(start, stop):
            out[i] = <floating> log_sigmoid(z[i])
    else:
        apply_softmax(z, out, start, stop, job.width, job.scratch + slot * job.task_entries)


cdef class Mapping(Workspace):
    cdef const double[::1] doubles
    cdef double[::1] doubles_out
    cdef const float[::1] singles
    cdef float[::1] singles_out
    cdef bint single
    cdef Function function
    cdef index width, task_entries
    cdef double* scratch


cdef void run_task(void* job, index number, int slot) noexcept nogil:
    if (<Mapping> job).single:
        apply_range[float](
            <Mapping> job, (<Mapping> job).singles, (<Mapping> job).singles_out, number, slot
        )
    else:
        apply_range[double](
            <Mapping> job, (<Mapping> job).doubles, (<Mapping> job).doubles_out, number, slot
        )


def apply(Function function, z, out, index width, Team team):
    """out = function(z), for flat arrays of one dtype. A softmax is over runs of `width`."""
    cdef Mapping job = Mapping()
    cdef index size = len(z)
    if len(out) != size or width < 1 or size % width:
        raise ValueError("z and out must hold the same number of whole rows.")
    job.function, job.width, job.single = function, width, z.itemsize == 4
    job.task_entries = max(min(size, TASK_ENTRIES) // width, 1) * width
    if job.single:
        job.singles, job.singles_out = z, out
    else:
        job.doubles, job.doubles_out = z, out
    if function == SOFTMAX:
        job.reserve(&job.scratch, team.size * job.task_entries)
    with nogil:
        team.run(run_task, <void*> job, ceil_divide(size, job.task_entries), 0.6 * size)
