"""Options, selection, the contestants' processes, and what the report says of the machine."""

import sys
from pathlib import Path

import pytest

from .arena import Arena, version
from .peers import PACKAGES
from .real import needs_folder

SHOW_CONFIG = "import ogive; ogive.show_config()"
SMOKE = {
    *("cancer-raw-l2", "fresh-tiny-l2", "kernel-sigmoid-short", "descent-small", "small-solve"),
    *("predict-one-row", "everyday-small-frame", "growth-wide-columns-1x", "import"),
}


def pytest_addoption(parser):
    add = parser.getgroup("ogive benchmarks").addoption
    add("--data", help="the folder of the real data sets; without it they are skipped")
    add("--adelie", help="a Python interpreter that has adelie, which needs NumPy 1")
    add("--peers", help="one that has the other peers, but for scikit-learn")
    add("--seed", type=int, default=0, help="redraw the synthetic data and its shapes")
    add("--one-thread", action="store_true", help="run every contestant on one thread")
    add("--smoke", action="store_true", help="a few small cases, to check the harness")
    add("--stored-only", action="store_true", help="tune only the peers that are stored")


def pytest_configure(config):
    # A case whose peer is not installed skips before it times anything.
    config.addinivalue_line("filterwarnings", "ignore:Benchmark fixture was not used")


def pytest_collection_modifyitems(config, items):
    if config.option.smoke:
        items[:] = [item for item in items if item.callspec.params["name"] in SMOKE]
    for item in items:
        if needs_folder(item.callspec.params["name"]) and not config.option.data:
            item.add_marker(pytest.mark.skip(reason="needs --data"))


def open_arena(config, **settings):
    paths = (config.option.data, config.option.adelie, config.option.peers)
    folder, adelie, peers = (path and str(Path(path).absolute()) for path in paths)
    pythons = dict.fromkeys(PACKAGES.keys() - {"sklearn"}, peers) | {"adelie": adelie}
    settings.setdefault("one_thread", config.option.one_thread)
    return Arena(folder, config.option.seed, pythons, **settings)


@pytest.fixture(scope="session")
def arena(pytestconfig):
    with open_arena(pytestconfig) as arena:
        yield arena


@pytest.fixture(scope="session")
def tuning_arena(pytestconfig):
    with open_arena(pytestconfig, one_thread=True) as arena:
        yield arena


@pytest.fixture(scope="session")
def memory_arena(pytestconfig):
    # glibc then returns every large block when it is freed, so no fit can hide in an earlier one's.
    with open_arena(pytestconfig, environment={"MALLOC_MMAP_THRESHOLD_": "65536"}) as arena:
        yield arena


def pytest_benchmark_update_machine_info(config, machine_info):
    arena = open_arena(config)
    peers = {name: version(arena.python(module), name) for module, name in PACKAGES.items()}
    libraries = {name: version(sys.executable, name) for name in ("numpy", "scipy")}
    machine_info["setup"] = {"cores": arena.cores, "peers": peers, "libraries": libraries}
    machine_info["setup"] |= {"seed": arena.seed, "ogive": arena.output_of(SHOW_CONFIG)}
