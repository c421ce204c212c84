"""ogive alone: memory, growth with the data's size, and import time."""

import sys

import pytest

from .synthetic import MEMORY, SIZES
from .timing import estimate, measure, record, remote_clock
from .worker import OURS

pytestmark = remote_clock
WARM_UP = "fresh-tiny-l2"  # loads the libraries, whose memory is not the fit's
IMPORT = """
import time, numpy
start = time.perf_counter()
import ogive
ogive.sigmoid(numpy.zeros(1))
print(time.perf_counter() - start)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("name", SIZES)
def test_size(benchmark, arena, memory_arena, name):
    memory_arena.prepare(WARM_UP, OURS).ask("run")
    worker = memory_arena.prepare(name, OURS)
    memory = worker.ask("memory")
    worker.ask("rest")
    benchmark.extra_info.update(worker.ask("describe"), **memory)
    if name in MEMORY:
        record(benchmark, lambda: memory["seconds"], rounds=1)
    else:  # timed again, under the usual allocator
        worker = arena.prepare(name, OURS)
        measure(benchmark, worker, estimate(worker))
    assert memory["before"] > benchmark.extra_info["x_bytes"], "X must be resident before the fit"


@pytest.mark.parametrize("name", ["import"])
def test_start(benchmark, arena, name):
    record(benchmark, lambda: float(arena.output_of(IMPORT)), rounds=7)
