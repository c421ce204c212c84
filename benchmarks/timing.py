"""Feeds pytest-benchmark with times that were taken in other processes."""

import pytest

FILL_SECONDS = 0.3  # a quick call is repeated for about this long
SHORTEST_ROUND = 0.002  # quicker calls are timed in a loop
SLOW_CALL = 1.0  # seconds; a slower call is timed by its first run, to keep the run to minutes
FEWEST_ROUNDS, MOST_ROUNDS = 3, 50

elapsed = 0.0


def clock():
    """Advances only by the reported times, so talking to a process costs nothing."""
    return elapsed


remote_clock = pytest.mark.benchmark(timer=clock)


def record(benchmark, timed_call, rounds):
    """Record `rounds` results of a function that returns its own duration."""

    def one_round():
        global elapsed
        elapsed += timed_call()

    benchmark.pedantic(one_round, rounds=rounds)


def estimate(worker, tol=None):
    """Roughly the seconds of a call. A quick one is repeated, as its first is cold."""
    times = [worker.ask("run", tol)]
    if times[0] < FILL_SECONDS:
        times.append(worker.ask("run", tol))
    if min(times) < 10 * SHORTEST_ROUND:
        times += [worker.ask("run", tol) for _ in range(5)]
    return min(times)


def measure(benchmark, worker, seconds, tol=None):
    """Time the prepared call of a warm worker, which takes about `seconds`."""
    if seconds > SLOW_CALL:
        record(benchmark, lambda: seconds, rounds=1)
        return
    loops = max(1, int(SHORTEST_ROUND / seconds))
    rounds = min(max(int(FILL_SECONDS / (loops * seconds)), FEWEST_ROUNDS), MOST_ROUNDS)
    record(benchmark, lambda: worker.ask("run", tol, loops), rounds)
