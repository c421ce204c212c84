"""Each thread's latest error message."""

from libc.string cimport strncpy

cdef extern from *:
    """
    #define OGIVE_MESSAGE_BYTES 511
    static _Thread_local char ogive_message[OGIVE_MESSAGE_BYTES + 1];
    """
    enum: MESSAGE_BYTES "OGIVE_MESSAGE_BYTES"
    char* ogive_message


cdef const char* message() noexcept nogil:
    return ogive_message


cdef void set_message(const char* text) noexcept nogil:
    strncpy(ogive_message, text, MESSAGE_BYTES)


cdef int set_message_from(str text) except -1:
    whole_characters = text.encode(errors="replace")[:MESSAGE_BYTES].decode(errors="ignore")
    set_message(whole_characters.encode())
    return 0
