"""A fit is a good guest: threads, signals, forks and memory."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from textwrap import dedent

import numpy as np
import pytest
from hard_inputs.cases import base_data, draw_targets
from numpy.testing import assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import ogive

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and per-thread clocks")

# name: (loss, shape, storage, alpha, l1_ratio). Each is large enough to be threaded.
PROBLEMS = {
    "tall": ("logistic", (40_000, 30), np.asarray, 1e-4, 0.0),
    "tall F float32 l1": ("logistic", (20_000, 80), lambda X: X.astype("f", "F"), 1e-3, 1.0),
    "tall squared": ("squared", (20_000, 80), np.asarray, 1e-3, 0.5),
    "multinomial": ("multinomial", (20_000, 30), np.asarray, 1e-4, 0.0),
    "multinomial l1": ("multinomial", (10_000, 40), np.asarray, 1e-3, 1.0),
    "wide": ("logistic", (200, 3000), np.asarray, 1e-2, 0.0),
    "wide l1": ("squared", (200, 3000), np.asfortranarray, 5e-2, 1.0),
    "csr": ("logistic", (10_000, 4000), sparse.csr_array, 1e-5, 0.0),
    "csr l1": ("logistic", (10_000, 4000), sparse.csr_array, 1e-4, 1.0),
    "csc": ("squared", (10_000, 4000), sparse.csc_array, 1e-5, 0.0),
    "csc l1": ("logistic", (10_000, 4000), sparse.csc_array, 1e-4, 1.0),
    "csr multinomial": ("multinomial", (10_000, 4000), sparse.csr_array, 1e-4, 0.0),
}
every_problem = pytest.mark.parametrize("name", PROBLEMS)


@cache
def data_for(name):
    loss, shape, store, _, _ = PROBLEMS[name]
    if store in (sparse.csr_array, sparse.csc_array):
        rng = np.random.default_rng(0)
        X = sparse.random_array(shape, density=0.005, random_state=rng)
        return store(X), draw_targets(X @ rng.standard_normal(shape[1]), loss, rng)
    X, y = base_data(loss, *shape)
    return store(X), y


def solve(name, **options):
    loss, _, _, alpha, l1_ratio = PROBLEMS[name]
    return ogive.solve(*data_for(name), loss=loss, alpha=alpha, l1_ratio=l1_ratio, **options)


def bits(fit):
    return np.hstack([fit.coef.ravel(), fit.intercept, fit.objective, fit.gap]).tobytes()


def run_child(script, **environment):
    """Run in a new interpreter that has `X` and `y`, and return the words that it prints."""
    prelude = """
        import os, sys, time
        import numpy as np
        import ogive

        rng = np.random.default_rng(0)
        X = rng.standard_normal((40_000, 30))
        y = X[:, 0] + rng.logistic(size=len(X)) > 0
        ogive.solve(X, y, alpha=1e-4, n_jobs=1)

        def memory(field):
            lines = open("/proc/self/status").read().splitlines()
            return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))
    """
    inherited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    command = [sys.executable, "-c", dedent(prelude) + dedent(script)]
    options = {"env": inherited | environment, "timeout": 120}
    child = subprocess.run(command, capture_output=True, text=True, **options)
    assert child.returncode == 0, child.stderr
    return child.stdout.split()


@every_problem
def test_the_thread_count_changes_no_bit(name):
    assert len({bits(solve(name, n_jobs=n_jobs)) for n_jobs in (1, 2, 5)}) == 1


def test_paths_batches_descent_and_kernels_keep_their_bits_on_any_threads():
    X, y = data_for("tall")
    weights = np.random.default_rng(0).poisson(1, (3, len(y)))
    descent = {"solver": ogive.GradientDescent(), "tol": 0, "max_iter": 5}

    def results(n_jobs):
        yield ogive.solve_path(X, y, alphas=4, n_jobs=n_jobs).coefs
        yield ogive.solve_many(X, y, alpha=1e-4, sample_weight=weights, n_jobs=n_jobs).coef
        yield solve("tall", n_jobs=n_jobs, **descent).coef
        yield ogive.gradient(X, y, X[0], n_jobs=n_jobs)[0]
        yield ogive.softmax(X, n_jobs=n_jobs)

    for alone, threaded in zip(results(1), results(7), strict=True):
        assert_array_equal(alone, threaded)


def test_fits_from_several_python_threads_keep_their_bits():
    names = ["tall", "wide", "csr l1", "multinomial"]
    expected = [bits(solve(name)) for name in names]
    with ThreadPoolExecutor(4) as pool:
        assert [bits(fit) for fit in pool.map(solve, names * 3)] == expected * 3


def longest_share_with_the_gil(name):
    """Of a fit's CPU time, the longest stretch in which another Python thread did not run."""
    clock, done = time.pthread_getcpuclockid(threading.get_ident()), threading.Event()
    readings = []

    def tick():
        while not done.wait(1e-4):
            readings.append(time.clock_gettime(clock))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(tick)
        start = time.clock_gettime(clock)
        try:
            solve(name, n_jobs=1)
        finally:
            end = time.clock_gettime(clock)
            done.set()
    return np.diff(np.clip([start, *readings, end], start, end)).max() / (end - start)


@linux_only
@pytest.mark.parametrize("name", ["tall squared", "multinomial", "wide", "csr", "csc l1"])
def test_a_fit_releases_the_gil(name):
    solve(name)
    # A busy machine may starve the other thread in one attempt; a held GIL would in all.
    assert any(longest_share_with_the_gil(name) < 0.25 for _ in range(30))


COUNT_THREADS = """
    def extra_threads(n_jobs=None):
        ogive.solve(X, y, alpha=1e-4, n_jobs=1)
        time.sleep(0.25)  # idle workers end
        before, seen = set(os.listdir("/proc/self/task")), set()
        for _ in range(3):
            ogive.solve(X, y, alpha=1e-4, n_jobs=n_jobs)
            seen |= set(os.listdir("/proc/self/task"))
        return len(seen - before)
"""


@linux_only
def test_n_jobs_the_environment_affinity_and_joblib_set_the_thread_count():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    script = """
    from joblib import Parallel, delayed, parallel_config

    cores = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, cores)
    print(extra_threads(1), extra_threads(3), extra_threads())
    with parallel_config("loky", inner_max_num_threads=1):
        print(*Parallel(2)([delayed(extra_threads)()]))
    os.environ["OMP_NUM_THREADS"] = "1"
    print(extra_threads())
    del os.environ["OMP_NUM_THREADS"]
    os.sched_setaffinity(0, cores[:1])
    print(extra_threads())
    """
    assert run_child(COUNT_THREADS + script) == ["0", "2", "1", "0", "0", "0"]


def blas_settings():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_keeps_the_callers_setting_after_fits_and_errors():
    X, y = data_for("tall")
    solve("tall")
    with threadpool_limits(3, "blas"):
        expected = blas_settings()
        solve("tall")
        assert blas_settings() == expected
        with pytest.raises(ValueError, match="diverged"):
            solve("tall squared", solver=ogive.GradientDescent(1e3))
        assert blas_settings() == expected
        with pytest.raises(ValueError, match="NaN"):
            ogive.solve_many(np.where(X > 4, np.nan, X), [y, y], alpha=1)
        assert blas_settings() == expected


def test_blas_is_handed_back_when_the_first_of_two_overlapping_fits_ends_first():
    script = """
    import threading
    from concurrent.futures import ThreadPoolExecutor
    from threadpoolctl import threadpool_info, threadpool_limits

    def settings():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    class Progress:
        # Holds each fit at its first line of output until it is that fit's turn.
        def write(self, text):
            if threading.current_thread() is threading.main_thread():
                second_began.set()
                first.result()
            else:
                first_began.set()
                second_began.wait()

        def flush(self):
            pass

    with threadpool_limits(1):
        pass
    before, first_began, second_began = settings(), threading.Event(), threading.Event()
    sys.stdout, pool = Progress(), ThreadPoolExecutor(1)
    first = pool.submit(ogive.solve, X, y, alpha=1e-4, verbose=1)
    first_began.wait()
    ogive.solve(X, y, alpha=1e-4, verbose=1)
    sys.stdout = sys.__stdout__
    print(settings() == before)
    with threadpool_limits(3):  # the caller can still change it
        print(settings() == {3})
    """
    assert run_child(script) == ["True", "True"]


@linux_only
def test_a_child_forked_after_or_during_a_fit_gets_the_same_bits():
    script = """
    import signal, threading

    def fit():
        return ogive.solve(X, y, alpha=1e-4, n_jobs=2).coef.tobytes()

    def fork_and_fit():
        if (pid := os.fork()) == 0:
            signal.alarm(20)
            os._exit(fit() != expected)
        print(os.waitpid(pid, 0)[1])

    def keep_fitting():
        while not done.is_set():
            fit()

    expected, done = fit(), threading.Event()
    fork_and_fit()
    threading.Thread(target=keep_fitting).start()
    for _ in range(5):
        fork_and_fit()
    done.set()
    """
    assert run_child(script) == ["0"] * 6


@contextmanager
def ctrl_c_after(seconds):
    """Counts the process's CPU time, so that a busy machine can't move the moment."""
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


@pytest.mark.skipif(sys.platform == "win32", reason="needs interval timers")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("csr l1", {"alpha": 1e-9, "l1_ratio": 1.0}),
        ("csr multinomial", {"alpha": 1e-13}),
        ("tall", {"solver": ogive.GradientDescent(1e-6), "max_iter": 10**5}),
    ],
)
def test_ctrl_c_ends_a_long_fit_and_leaves_the_old_one(name, parameters, n_jobs):
    X, y = data_for(name)
    model = ogive.LogisticRegression().fit(*base_data("logistic"))
    old = vars(model.set_params(tol=0, n_jobs=n_jobs, **parameters)).copy()
    started = time.thread_time()
    with pytest.raises(KeyboardInterrupt), ctrl_c_after(0.05):
        model.fit(X, y)
    assert time.thread_time() - started < 0.05 + 0.2
    assert vars(model).keys() == old.keys()
    assert all(vars(model)[key] is value for key, value in old.items())
    assert bits(solve("tall", n_jobs=2)) == bits(solve("tall", n_jobs=1))


@linux_only
def test_a_failed_allocation_is_a_memory_error_that_leaves_the_old_fit():
    script = """
    import resource
    from scipy import sparse

    model = ogive.LogisticRegression(n_jobs=1).fit(X, y)
    old = model.coef_
    wide = sparse.eye_array(100, 5_000_000, format="csr")
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    for megabytes in (10, 60, 200):
        resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + megabytes * 2**20, hard))
        try:
            model.fit(wide, np.arange(100) % 10)
        except MemoryError:
            print(model.coef_ is old)
        resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
    print(np.array_equal(model.fit(X, y).coef_, old))
    """
    assert run_child(script) == ["True"] * 4


@linux_only
def test_ten_thousand_fits_and_refusals_do_not_grow_the_process():
    script = """
    from scipy import sparse

    small, labels = X[:60, :4].copy(), np.arange(60) % 2
    forms = [small, sparse.csr_array(small), sparse.csc_array(small), small * np.nan]

    def fit(count):
        for k in range(count):
            loss = ["logistic", "multinomial", "squared"][k % 3]
            try:
                ogive.solve(forms[k % 4], labels, loss=loss, alpha=0.01, l1_ratio=k % 5 / 4)
            except ValueError:
                assert k % 4 == 3
        return memory("VmRSS")

    before = fit(600)
    print(fit(10_000) - before)
    """
    assert int(*run_child(script)) < 500_000  # 50 bytes a fit
