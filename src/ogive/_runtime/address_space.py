"""Room for BLAS under a cap on the address space, such as `ulimit -v`.

OpenBLAS maps a buffer for each thread that is inside it at once, and keeps it. If it cannot, it
retries for ever or ends the process. So ogive looks for the room first.
"""

import sys

import numpy as np

BUFFER_BYTES = 136 << 20  # OpenBLAS's default of 128 MiB, and some to spare
THREAD_BYTES = BUFFER_BYTES + (72 << 20)  # a thread also maps a stack and a malloc arena

if sys.platform == "win32":

    def is_capped() -> bool:
        return False

else:
    from resource import RLIM_INFINITY, RLIMIT_AS, RLIMIT_DATA, getrlimit

    def is_capped() -> bool:
        return not getrlimit(RLIMIT_AS)[0] == getrlimit(RLIMIT_DATA)[0] == RLIM_INFINITY


def has_room(size: int) -> bool:
    try:
        if is_capped():
            np.empty(size, np.uint8)  # never touched, so it takes addresses and no memory
    except MemoryError:
        return False
    return True


def require_room(size: int) -> None:
    if not has_room(size):
        raise MemoryError(f"The memory limit leaves under {size >> 20} MiB for BLAS's buffers.")


def map_first_buffers() -> None:
    """After this, one thread at a time can call NumPy's or SciPy's BLAS with no room left."""
    from scipy.linalg.lapack import dpotrf

    for factorise in np.linalg.cholesky, dpotrf:
        require_room(BUFFER_BYTES)
        factorise(np.ones((1, 1)))
