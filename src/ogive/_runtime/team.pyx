"""One pool of worker threads for the process, and a fit's share of it.

The calling thread takes tasks too, and waits only for tasks that a worker has begun. So a
worker that is late, or whose core is busy, costs nothing, which no OpenMP barrier allows.
Work is in nanoseconds of one core, counted from the data's shape.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from cpython.time cimport perf_counter  # on Windows, `monotonic` may tick only every 16 ms

from ogive._runtime.blas cimport limit_this_thread

import os

cdef extern from "<stdatomic.h>" nogil:
    ctypedef long long atomic_llong
    long long atomic_load(atomic_llong*)
    void atomic_store(atomic_llong*, long long)
    long long atomic_exchange(atomic_llong*, long long)
    long long atomic_fetch_sub(atomic_llong*, long long)
    bint atomic_compare_exchange_strong(atomic_llong*, long long*, long long)

cdef extern from "pythread.h" nogil:
    ctypedef void* PyThread_type_lock
    const unsigned long PYTHREAD_INVALID_THREAD_ID
    unsigned long PyThread_start_new_thread(void (*)(void*) noexcept nogil, void*)
    PyThread_type_lock PyThread_allocate_lock()
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int)
    void PyThread_release_lock(PyThread_type_lock)

cdef enum:
    MAX_THREADS = 64
    WORK_PER_THREAD = 15_000  # less than this does not pay for handing it over
    IDLE_MICROSECONDS = 100_000  # then a sleeping worker ends, and the process has no extra thread

cdef enum:
    ABSENT
    AWAKE
    ASLEEP

cdef double SPIN_SECONDS = 200e-6  # bridges the serial work between two passes
cdef double POLL_SECONDS = 0.02  # each poll takes the GIL

cdef struct Pool:
    atomic_llong in_use
    atomic_llong ticket  # unclaimed tasks × MAX_THREADS + the highest slot that may claim one
    atomic_llong unfinished
    Task task
    void* context
    index n_tasks
    atomic_llong states[MAX_THREADS]
    PyThread_type_lock alarms[MAX_THREADS]  # held, except to wake that slot's sleeper

cdef Pool pool


def _reset_pool():
    """Start with no workers, as a forked child must."""
    atomic_store(&pool.in_use, 0)
    atomic_store(&pool.ticket, 0)
    for slot in range(MAX_THREADS):
        atomic_store(&pool.states[slot], ABSENT)
        pool.alarms[slot] = PyThread_allocate_lock()
        if pool.alarms[slot] == NULL:
            raise MemoryError
        PyThread_acquire_lock_timed(pool.alarms[slot], 0, 0)


_reset_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_pool)


cdef inline bint offers_task(long long ticket, int slot) noexcept nogil:
    return ticket >= MAX_THREADS and slot <= ticket % MAX_THREADS


cdef bint run_one_task(int slot) noexcept nogil:
    cdef long long ticket = atomic_load(&pool.ticket)
    while offers_task(ticket, slot):
        if atomic_compare_exchange_strong(&pool.ticket, &ticket, ticket - MAX_THREADS):
            if slot > 0:  # each time, since BLAS may be loaded after a worker starts
                limit_this_thread()
            pool.task(pool.context, pool.n_tasks - ticket // MAX_THREADS, slot)
            if atomic_fetch_sub(&pool.unfinished, 1) == 1 and slot > 0:
                if atomic_exchange(&pool.states[0], AWAKE) == ASLEEP:
                    PyThread_release_lock(pool.alarms[0])
            return True
    return False


cdef bint sleep_until_needed(int slot) noexcept nogil:
    cdef long long expected = ASLEEP
    cdef long long next_state = AWAKE
    atomic_store(&pool.states[slot], ASLEEP)
    if not offers_task(atomic_load(&pool.ticket), slot):
        if PyThread_acquire_lock_timed(pool.alarms[slot], IDLE_MICROSECONDS, 0) == 1:
            return True
        next_state = ABSENT
    if atomic_compare_exchange_strong(&pool.states[slot], &expected, next_state):
        return next_state == AWAKE
    PyThread_acquire_lock_timed(pool.alarms[slot], -1, 0)  # a caller is ringing just now
    return True


cdef void serve(void* argument) noexcept nogil:
    cdef int slot = <int> <size_t> argument
    cdef double bedtime = perf_counter() + SPIN_SECONDS
    while True:
        if not run_one_task(slot):
            if perf_counter() < bedtime:
                continue
            if not sleep_until_needed(slot):
                return
        bedtime = perf_counter() + SPIN_SECONDS


cdef void wake(int slot) noexcept nogil:
    cdef long long state = atomic_exchange(&pool.states[slot], AWAKE)
    if state == ASLEEP:
        PyThread_release_lock(pool.alarms[slot])
    elif state == ABSENT:
        if PyThread_start_new_thread(serve, <void*> <size_t> slot) == PYTHREAD_INVALID_THREAD_ID:
            atomic_store(&pool.states[slot], ABSENT)


cdef void sleep_until_finished() noexcept nogil:
    """The last worker rings. Short naps would not do: on Windows each lasts a clock tick."""
    atomic_store(&pool.states[0], ASLEEP)
    if atomic_load(&pool.unfinished) > 0:
        if PyThread_acquire_lock_timed(pool.alarms[0], <long long> (1e6 * POLL_SECONDS), 0) == 1:
            return
    if atomic_exchange(&pool.states[0], AWAKE) == AWAKE:
        PyThread_acquire_lock_timed(pool.alarms[0], -1, 0)  # a worker is ringing just now


cdef bint can_allocate(size_t size) noexcept nogil:
    cdef void* block = PyMem_RawMalloc(size)
    cdef bint succeeded = block != NULL
    PyMem_RawFree(block)
    return succeeded


cdef void share(Team team, Task task, void* context, index n_tasks, int threads) noexcept nogil:
    cdef int slot
    pool.task, pool.context, pool.n_tasks = task, context, n_tasks
    atomic_store(&pool.unfinished, n_tasks)
    atomic_store(&pool.ticket, n_tasks * MAX_THREADS + threads - 1)
    for slot in range(1, threads):
        wake(slot)
    while run_one_task(0):
        pass
    cdef double patience = perf_counter() + SPIN_SECONDS
    while atomic_load(&pool.unfinished) > 0:
        if perf_counter() > patience:  # lend this core: the worker may have lost its own
            sleep_until_finished()
            team.stopping(0)


cdef class Team:
    """The threads that one fit may use, and its link to Ctrl-C.

    A worker joins in only while `room_per_thread` bytes of address space are free for it.
    """

    def __init__(self, size, Team parent=None, size_t room_per_thread=0):
        self.room_per_thread = room_per_thread
        self.size = min(size, MAX_THREADS)
        self.parent = parent
        self.next_poll = perf_counter() + POLL_SECONDS

    def cancel(self):
        """Stop the fits of this team's children, which run in threads that no signal reaches."""
        self.cancelled = True

    cdef int run(self, Task task, void* context, index n_tasks, double work) except -1 nogil:
        """`share_out`, and then `poll`."""
        self.share_out(task, context, n_tasks, work)
        return self.poll() if work > WORK_PER_THREAD or self.cancelled else 0

    cdef void share_out(self, Task task, void* context, index n_tasks, double work) noexcept nogil:
        """Call `task` for 0 … n_tasks − 1. While another fit has the pool, do so alone."""
        cdef int threads = <int> min(<double> min(self.size, n_tasks), work / WORK_PER_THREAD)
        cdef index number
        if self.room_per_thread:
            while threads > 1 and not can_allocate((threads - 1) * self.room_per_thread):
                threads //= 2
        if threads > 1 and not atomic_exchange(&pool.in_use, 1):
            share(self, task, context, n_tasks, threads)
            atomic_store(&pool.in_use, 0)
        else:
            for number in range(n_tasks):
                task(context, number, 0)

    cdef bint stopping(self, int slot) noexcept nogil:
        """Whether a long task should return early. The caller's slot looks for signals."""
        if slot == 0 and not self.cancelled and perf_counter() > self.next_poll:
            look_for_signals(self)
            self.next_poll = perf_counter() + POLL_SECONDS
        return self.cancelled

    cdef int poll(self) except -1 nogil:
        """Raise what a signal handler has raised."""
        if self.stopping(0):
            with gil:
                self.cancelled = False
                try:
                    raise self.error
                finally:
                    self.error = None
        return 0


# Apart, because a function with a Python variable takes the GIL on every return.
cdef void look_for_signals(Team self) noexcept with gil:
    cdef Team ancestor = self.parent
    try:
        PyErr_CheckSignals()
        while ancestor is not None:
            if ancestor.cancelled:
                raise KeyboardInterrupt
            ancestor = ancestor.parent
    except BaseException as error:
        self.error = error
        self.cancelled = True
