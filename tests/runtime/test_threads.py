"""Python's threads: many at once on shared models, at exit, and when none can be started."""

import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import numpy as np
import pytest
from scipy import sparse

import ogive
from ogive._runtime.threads import eigh, run_side_by_side

PRELUDE = """
import sys, threading, time
import numpy as np
import ogive

rng = np.random.default_rng(0)
X = rng.standard_normal((3000, 520))
y = X[:, 0] + rng.standard_normal(len(X))
"""


def printed_by(script):
    command = [sys.executable, "-c", PRELUDE + dedent(script)]
    child = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert child.returncode == 0, child.stderr
    return child.stdout.split()


def test_many_threads_share_models_and_data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 20))
    y, rows = np.digitize(X[:, 0] + rng.logistic(size=3000), [-1, 1]), sparse.csr_array(X)
    model = ogive.LogisticRegression().fit(X, y)
    predictor = model.predictor()
    jobs = [
        lambda: model.predict_proba(X),
        lambda: model.predict_proba(rows),
        lambda: predictor.predict_proba(X[:1]),
        lambda: ogive.softmax(X),
        lambda: ogive.solve(X, y > 0, alpha=1e-3, n_jobs=2).coef,
        lambda: ogive.solve(rows, y, loss="squared", alpha=1e-2, l1_ratio=1).coef,
        lambda: ogive.LogisticRegression().fit(X, y).coef_,
    ]
    expected, start = [job().tobytes() for job in jobs], threading.Barrier(16)

    def run_all(first):
        start.wait()
        turns = [(first + turn) % len(jobs) for turn in range(2 * len(jobs))]
        return all(jobs[k]().tobytes() == expected[k] for k in turns)

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(run_all, range(16)))


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free threading")
def test_no_compiled_module_turns_the_gil_on():
    script = """
    import importlib, pkgutil
    from ogive._kernels import SUPPORTED

    ogive.LogisticRegression().fit(X, y > 0)
    for package in "_runtime", "_kernels", "_data", "_solvers", "capi":
        path = importlib.import_module(f"ogive.{package}").__path__
        for module in pkgutil.walk_packages(path, f"ogive.{package}."):
            if "dask" not in module.name and ("avx" not in module.name or "avx512" in SUPPORTED):
                importlib.import_module(module.name)
    print(sys._is_gil_enabled())
    """
    assert printed_by(script) == ["False"]


def test_python_exits_cleanly_while_daemon_threads_fit():
    script = """
    def fit():
        ogive.solve_many(X[:60, :3], [y[:60] > 0] * 2, alpha=0.1, n_jobs=1)
        ogive.LogisticRegression().fit(X[:60, :3], np.where(y[:60] > 0, "yes", "no"))

    def keep_fitting():
        while True:
            fit()

    fit()
    for _ in range(8):
        threading.Thread(target=keep_fitting, daemon=True).start()
    time.sleep(0.05)
    print("leaving")
    """
    assert [printed_by(script) for _ in range(3)] == [["leaving"]] * 3


def test_a_thread_that_outlives_the_main_script_can_fit():
    script = """
    def fit():
        threading.main_thread().join()
        print(model.fit(X, y).score(X, y) > 0.4)

    model = ogive.RidgeCV()
    threading.Thread(target=fit).start()
    """
    assert printed_by(script) == ["True"]


def test_the_caller_does_the_work_when_no_thread_can_be_started(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    done = []
    run_side_by_side(lambda number, worker: done.append((number, worker)), 3, 3)
    assert done == [(0, 0), (1, 0), (2, 0)]
    assert np.array_equal(eigh(np.diag(np.arange(500.0)))[0], np.arange(500))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("fitted_before", [False, True])
def test_a_tight_address_space_gives_the_fit_or_a_memory_error(fitted_before):
    script = f"""
    import resource, scipy.linalg, threadpoolctl
    from ogive import solve, solve_many

    def fits(n_jobs):
        options = dict(loss="squared", alpha=0.01, n_jobs=n_jobs)
        return solve(X, y, **options).coef.tobytes(), solve_many(X, Y, **options).coef.tobytes()

    X, Y = X[:, :200].copy(), np.array([y, -y] * 2)
    expected = fits(1) if {fitted_before} else None
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (used + 20 * 2**20, hard))
    if resource.getrlimit(resource.RLIMIT_AS)[0] == hard:
        sys.exit()
    try:
        print(fits(2) == expected)
    except MemoryError:
        print("MemoryError")
    """
    if not (printed := printed_by(script)):
        pytest.skip("qemu ignores the limit")
    assert printed == ["True" if fitted_before else "MemoryError"]
