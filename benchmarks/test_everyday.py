"""ogive against scikit-learn, both at their defaults."""

from functools import cache

import pytest

from .everyday import EVERYDAY, THEIRS
from .timing import estimate, measure, remote_clock
from .worker import OURS

pytestmark = remote_clock
# Where scikit-learn stops further than the first from the optimum, ogive may stop as far away.
FAR, LOOSEST_TOL = 1e-3, 0.1


@pytest.fixture(scope="session")
def their_heat(arena):
    @cache
    def their_heat(name):
        """The seconds, threads and loss of scikit-learn on its better thread count."""
        heats = []
        for threads in arena.thread_counts(THEIRS):
            worker = arena.prepare(name, THEIRS, threads)
            heats.append((estimate(worker), threads, *worker.ask("answer")))
        return min(heats)

    return their_heat


@pytest.mark.parametrize("side", ["peer", "ours"])
@pytest.mark.parametrize("name", EVERYDAY)
def test_everyday(benchmark, arena, their_heat, name, side):
    benchmark.group = name
    seconds, threads, their_loss = their_heat(name)
    if side == "peer":
        benchmark.extra_info.update(threads=threads)
        measure(benchmark, arena.prepare(name, THEIRS, threads), seconds)
        return
    worker = arena.prepare(name, OURS)
    seconds, case = estimate(worker), worker.ask("describe")
    excess = their_loss / worker.ask("answer")[0] - 1
    tol = min(excess, LOOSEST_TOL) if case["takes_tol"] and excess > FAR else None
    measure(benchmark, worker, seconds if tol is None else estimate(worker, tol), tol)
    benchmark.extra_info.update(shape=case["shape"], their_excess=excess, tol=tol)
    benchmark.extra_info.update(is_worse=excess < -case["slack"])
    assert excess >= -case["slack"], "ogive's answer is the worse one"
