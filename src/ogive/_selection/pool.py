"""Runs independent pieces of work on threads, and hands over their results in a fixed order."""

from collections.abc import Callable, Sequence

import numpy as np

from ogive._runtime.threads import run_side_by_side


def run_in_order[Item, Result](
    work: Callable[[Item], Result],
    items: Sequence[Item],
    collect: Callable[[Item, Result], None],
    n_threads: int,
) -> None:
    """Call `collect(item, work(item))` for each item: `work` on any thread, `collect` on this one.

    Results are collected in the items' order, so their sums do not depend on the thread count,
    and as the work goes on, so that few are held at once.
    """
    finished: dict[int, Result] = {}
    n_collected = 0

    def collect_finished() -> None:
        nonlocal n_collected
        while n_collected in finished:
            collect(items[n_collected], finished.pop(n_collected))
            n_collected += 1

    def task(number: int, worker: int) -> None:
        finished[number] = work(items[number])
        if worker == 0:
            collect_finished()

    run_side_by_side(task, len(items), n_threads)
    collect_finished()


def sum_in_order[Item](
    work: Callable[[Item], np.ndarray],
    items: Sequence[Item],
    shape: tuple[int, ...],
    n_threads: int,
) -> np.ndarray:
    """The sum of `work` over the items, the same to the last bit for any thread count."""
    total = np.zeros(shape)

    def add(_: Item, part: np.ndarray) -> None:
        np.add(total, part, out=total)

    run_in_order(work, items, add, n_threads)
    return total
