"""How many threads to use, keeping BLAS's own out of the way, and fits side by side."""

import itertools
import os
import threading
from collections.abc import Callable
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from ogive._runtime.team import Team

_BRIEF_EIGH_SIZE = 500  # an eigendecomposition of this order takes a few hundredths of a second


def _available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # joblib's worker processes set this too. A list is for nested regions: the first applies.
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores or 1, int(limit)) if limit.isdecimal() and int(limit) else cores or 1


def thread_count(n_jobs: int | None) -> int:
    """The number of threads for `n_jobs`. As in joblib, −1 is all and −2 all but one."""
    if n_jobs is None:
        return _available_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(_available_cores() + 1 + int(n_jobs), 1)


@cache
def blas_libraries() -> list[Any]:
    """threadpoolctl's controllers. Finding them takes milliseconds, so it is done once."""
    import scipy.linalg  # noqa: F401  (loads the BLAS that the solvers call)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any fit runs: its idle workers spin and starve ours."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.settings: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        libraries = blas_libraries()
        with self.lock:
            if self.holders == 0:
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

    def forget_other_threads(self) -> None:
        """In a forked child, the fits of the parent's other threads will never end."""
        if self.holders:
            self.apply(restore=True)
        self.lock, self.holders = threading.Lock(), 0


_SINGLE_THREADED_BLAS = _SingleThreadedBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_SINGLE_THREADED_BLAS.forget_other_threads)


def single_threaded_blas() -> _SingleThreadedBlas:
    """A context that may be nested, and entered from several threads."""
    return _SINGLE_THREADED_BLAS


def eigh(matrix: Any) -> tuple[Any, Any]:
    """`numpy.linalg.eigh`. LAPACK ignores Ctrl-C, so a large one runs in a thread of its own,
    which is left to end by itself if the wait is interrupted."""
    if len(matrix) < _BRIEF_EIGH_SIZE:
        return np.linalg.eigh(matrix)
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(1)
    outcome = executor.submit(np.linalg.eigh, matrix)
    executor.shutdown(wait=False)
    return outcome.result()


_running = threading.local()


def new_team(n_threads: int) -> Team:
    """A team for one fit. Inside `run_side_by_side`, it stops when a sibling fails."""
    return Team(n_threads, getattr(_running, "parent", None))


def run_side_by_side(task: Callable[[int, int], None], n_tasks: int, n_threads: int) -> None:
    """Call `task(number, worker)` for each number, on this thread and up to `n_threads` − 1 more.

    The first exception, Ctrl-C included, stops the other fits and is raised here.
    """
    parent = new_team(1)
    numbers = itertools.count()
    errors: list[BaseException] = []

    def stop(error: BaseException) -> None:
        errors.append(error)
        parent.cancel()

    def work(worker: int) -> None:
        outer, _running.parent = getattr(_running, "parent", None), parent
        try:
            while not errors and (number := next(numbers)) < n_tasks:
                task(number, worker)
        except BaseException as error:
            stop(error)
        finally:
            _running.parent = outer

    others = [threading.Thread(target=work, args=(k,)) for k in range(1, min(n_threads, n_tasks))]
    with single_threaded_blas():
        for thread in others:
            thread.start()
        work(0)
        for thread in others:
            try:
                thread.join()
            except BaseException as error:
                stop(error)
                thread.join()
    if errors:
        raise errors[0]
