"""`python -m benchmarks tune`: rewrites the selected entries of peers.json."""

import pytest

from .operations import OPERATIONS
from .problems import PROBLEMS
from .tuning import entry_for_seed, store, stored, tune

TUNABLE = [*PROBLEMS, *(name for name, operation in OPERATIONS.items() if operation.tuned)]


@pytest.mark.parametrize("name", TUNABLE)
def test_tune(tuning_arena, pytestconfig, name):
    print(f"\n{name}")
    if tuning_arena.seed:
        entry_for_seed(tuning_arena, name)
    else:
        known = stored().get(name, {})
        store(name, tune(tuning_arena, name, known, pytestconfig.option.stored_only))
