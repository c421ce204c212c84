"""`python -m benchmarks tune`: rewrites the selected entries of peers.json."""

import pytest

from .operations import OPERATIONS
from .problems import PROBLEMS
from .tuning import store, stored, tune

TUNABLE = [*PROBLEMS, *(name for name, operation in OPERATIONS.items() if operation.tuned)]


@pytest.mark.parametrize("name", TUNABLE)
def test_tune(tuning_arena, pytestconfig, name):
    if tuning_arena.seed:
        pytest.exit("peers.json is for seed 0; a run with --seed tunes the peers by itself")
    print(f"\n{name}")
    store(name, tune(tuning_arena, name, stored().get(name, {}), pytestconfig.option.stored_only))
