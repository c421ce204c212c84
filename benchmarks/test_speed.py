"""ogive against the fastest stored peer, at the same accuracy."""

import subprocess
import sys
from functools import cache

import pytest

from .operations import OPERATIONS
from .problems import PROBLEMS
from .timing import estimate, measure, remote_clock
from .tuning import LADDER, accuracy, entry_for_seed, error, truth_of
from .worker import OURS

pytestmark = remote_clock
RETRIES = 3  # tighter tolerances to try when a stored one falls short on this machine


@pytest.fixture(scope="session")
def entry_of(tuning_arena):
    @cache
    def entry_of(name):
        if name in OPERATIONS and not OPERATIONS[name].tuned:
            return {"contenders": dict.fromkeys(OPERATIONS[name].peers)}
        return entry_for_seed(tuning_arena, name)

    return entry_of


@pytest.fixture
def other_load(name):
    if name in OPERATIONS and OPERATIONS[name].busy_core:
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
            yield
            spinner.kill()
    else:
        yield


def time_ours(benchmark, arena, name, truth):
    worker = arena.prepare(name, OURS)
    measure(benchmark, worker, estimate(worker))
    reached = error(worker.ask("answer"), truth)
    if name in PROBLEMS:
        benchmark.extra_info.update(worker.ask("describe"), error=reached)
    assert reached <= accuracy(name)


def heats(arena, name, contenders, truth):
    """The seconds and settings of each contender and thread count that reaches the accuracy."""
    for peer in filter(arena.installed, contenders):
        first = contenders[peer]
        tolerances = [None] if first is None else LADDER[LADDER.index(first) :][: 1 + RETRIES]
        for threads in arena.thread_counts(peer):
            worker = arena.prepare(name, peer, threads)
            for tol in tolerances if worker else ():
                seconds = estimate(worker, tol)
                if error(worker.ask("answer"), truth) <= accuracy(name):
                    yield seconds, peer, threads, tol
                    break


def time_peer(benchmark, arena, name, contenders, truth):
    skipped = [peer for peer in contenders if not arena.installed(peer)]
    if len(skipped) == len(contenders):
        pytest.skip(f"not installed: {', '.join(skipped)}")
    finishers = list(heats(arena, name, contenders, truth))
    if not finishers and not any(arena.prepare(name, p) for p in contenders if p not in skipped):
        pytest.skip("the installed versions lack these solvers")
    assert finishers, "no stored peer reaches the accuracy: run `python -m benchmarks tune`"
    seconds, peer, threads, tol = min(finishers)
    benchmark.extra_info.update(peer=peer, threads=threads, tol=tol, skipped=skipped)
    measure(benchmark, arena.prepare(name, peer, threads), seconds, tol)


@pytest.mark.usefixtures("other_load")
@pytest.mark.parametrize("side", ["ours", "peer"])
@pytest.mark.parametrize("name", [*PROBLEMS, *OPERATIONS])
def test_speed(benchmark, arena, entry_of, name, side):
    benchmark.group = name
    entry = entry_of(name)
    truth = truth_of(arena, name, entry)
    if side == "ours":
        time_ours(benchmark, arena, name, truth)
    else:
        time_peer(benchmark, arena, name, entry["contenders"], truth)
