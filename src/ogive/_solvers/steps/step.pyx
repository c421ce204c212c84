"""The interface of a way to take a step."""


cdef class Step(Workspace):
    """Minimises a quadratic model of the smooth part, plus the L1 term, within the bounds.

    A step asks to be replaced by becoming `exhausted`: when it fails, or has spent its `budget`.
    """

    cdef int begin(self) except -1 nogil:
        """Start afresh on the data's present selection."""
        return 0

    cdef void resume(self) noexcept nogil:
        """Go on from another point, with other strengths or rows but the same selection."""

    cdef double estimate(self, Point* point, double aim) except -1 nogil:
        """A guess at the bound that a proof would find. It decides only when to ask for one."""
        raise NotImplementedError

    cdef int propose(self, Point* point, double aim, double* candidate) except -1 nogil:
        """The model's minimiser, for the point just estimated."""
        raise NotImplementedError

    cdef int learn(self, Point* old, Point* new) except -1 nogil:
        return 0

    cdef bint distrust(self) noexcept nogil:
        """The last step or estimate was poor, so take more care. False if that is not possible."""
        return False
