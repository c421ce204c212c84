"""Holding BLAS to one thread during a fit.

Its idle workers spin and starve ours, and its sums change with their number. Some libraries have
one limit for the process. MKL, and OpenBLAS built with OpenMP, have one for each thread.
"""

import ctypes
import os
import sys
import threading
from functools import cache
from typing import Any

from ogive._runtime import blas
from ogive._runtime.address_space import THREAD_BYTES, require_room


@cache
def blas_libraries() -> list[Any]:
    """threadpoolctl's controllers. Finding them takes milliseconds, so it is done once."""
    from threadpoolctl import ThreadpoolController

    blas.load()
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _per_thread_functions(library: Any) -> list[str]:
    """The library's setter for one thread, and its getter if the setter returns no old value."""
    if library.internal_api == "mkl":
        return ["MKL_Set_Num_Threads_Local"]
    # Microsoft's OpenMP has one limit for the process.
    if library.internal_api == "openblas" and library.threading_layer == "openmp":
        return [] if sys.platform == "win32" else ["omp_set_num_threads", "omp_get_max_threads"]
    return []


@cache
def _process_wide_libraries() -> list[Any]:
    """The others go to the compiled layer, whose workers cannot call Python."""
    process_wide = []
    for library in blas_libraries():
        if functions := [library.dynlib[name] for name in _per_thread_functions(library)]:
            blas.add_thread_limit(*(ctypes.cast(f, ctypes.c_void_p).value for f in functions))
        else:
            process_wide.append(library)
    return process_wide


class _ProcessLimit:
    """A context that holds the limits that all threads share. Any thread may leave it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.settings: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        blas_libraries()  # it imports, which is not to be done under a lock
        with self.lock:
            if self.holders == 0:
                libraries = _process_wide_libraries()
                self.settings = [(library, library.get_num_threads()) for library in libraries]
                self.apply(restore=False)
            self.holders += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self.apply(restore=True)

    def apply(self, restore: bool) -> None:
        for library, n_threads in self.settings:
            if n_threads != 1:
                library.set_num_threads(n_threads if restore else 1)
                # From threadpoolctl 3.8, other threads' settings are ignored until this call.
                if hasattr(library, "clear_controlling_thread"):
                    library.clear_controlling_thread()


PROCESS_LIMIT = _ProcessLimit()
_threads_inside: set[int] = set()


class SingleThreadedBlas:
    """A context that holds all limits, for this thread. It may be nested."""

    def __enter__(self) -> None:
        self.is_outermost = threading.get_ident() not in _threads_inside
        if self.is_outermost and _threads_inside:
            require_room(len(_threads_inside) * THREAD_BYTES)
        PROCESS_LIMIT.__enter__()
        self.previous = blas.limit_this_thread()
        _threads_inside.add(threading.get_ident())

    def __exit__(self, *exception: object) -> None:
        if self.is_outermost:
            _threads_inside.discard(threading.get_ident())
        blas.restore_this_thread(self.previous)
        PROCESS_LIMIT.__exit__()


def _forget_other_threads() -> None:
    """In a forked child, the fits of the parent's other threads will never end."""
    if PROCESS_LIMIT.holders:
        PROCESS_LIMIT.apply(restore=True)
    PROCESS_LIMIT.lock, PROCESS_LIMIT.holders = threading.Lock(), 0
    _threads_inside.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
