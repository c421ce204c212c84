cdef const char* message() noexcept nogil
cdef void set_message(const char* text) noexcept nogil
cdef int set_message_from(str text) except -1
