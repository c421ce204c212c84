from ogive._runtime.workspace cimport index

# `slot` is below the team's size and belongs to one thread, so it can index scratch space.
ctypedef void (*Task)(void* context, index number, int slot) noexcept nogil


cdef class Team:
    cdef readonly int size
    cdef Team parent
    cdef size_t room_per_thread
    cdef bint cancelled
    cdef double next_poll
    cdef object error

    cdef int run(self, Task task, void* context, index n_tasks, double work) except -1 nogil
    cdef void share_out(self, Task task, void* context, index n_tasks, double work) noexcept nogil
    cdef bint stopping(self, int slot) noexcept nogil
    cdef int poll(self) except -1 nogil
