"""How many threads to use, and fits side by side."""

import itertools
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from ogive._runtime.address_space import THREAD_BYTES, has_room, is_capped
from ogive._runtime.blas_limit import SingleThreadedBlas
from ogive._runtime.cores import available_cores
from ogive._runtime.team import Team

_BRIEF_EIGH_SIZE = 500  # an eigendecomposition of this order takes a few hundredths of a second


def thread_count(n_jobs: int | None) -> int:
    """The number of threads for `n_jobs`. As in joblib, −1 is all and −2 all but one."""
    if n_jobs is None:
        return available_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(available_cores() + 1 + int(n_jobs), 1)


def single_threaded_blas() -> SingleThreadedBlas:
    """A context that may be nested. Each thread that calls BLAS enters its own."""
    return SingleThreadedBlas()


def _start_thread(task: Callable[[], None]) -> threading.Thread | None:
    """None if no thread can be had: the system is at a limit, or Python is shutting down."""
    thread = threading.Thread(target=task)
    if has_room(THREAD_BYTES):
        with suppress(RuntimeError):
            thread.start()
            return thread
    return None


def eigh(matrix: Any) -> tuple[Any, Any]:
    """`numpy.linalg.eigh`. LAPACK ignores Ctrl-C, so a large one runs in a thread of its own,
    which is left to end by itself if the wait is interrupted."""
    outcome: list[Any] = []

    def decompose() -> None:
        with suppress(Exception), single_threaded_blas():  # the caller then meets the error itself
            outcome.append(np.linalg.eigh(matrix))

    if len(matrix) >= _BRIEF_EIGH_SIZE and (thread := _start_thread(decompose)):
        thread.join()
    values, vectors = outcome[0] if outcome else np.linalg.eigh(matrix)
    return values, vectors


_running = threading.local()


def new_team(n_threads: int) -> Team:
    """A team for one fit. Inside `run_side_by_side`, it stops when a sibling fails."""
    room = THREAD_BYTES if n_threads > 1 and is_capped() else 0
    return Team(n_threads, getattr(_running, "parent", None), room)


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

    def assist(worker: int) -> None:
        # With no room for this thread's BLAS, the other threads take its tasks.
        with suppress(MemoryError), single_threaded_blas():
            work(worker)

    with single_threaded_blas():
        others = [_start_thread(partial(assist, k)) for k in range(1, min(n_threads, n_tasks))]
        work(0)
        for thread in filter(None, others):
            try:
                thread.join()
            except BaseException as error:
                stop(error)
                thread.join()
    if errors:
        raise errors[0]
