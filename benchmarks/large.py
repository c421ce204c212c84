"""Data past memory: Dask against dask-ml, a fit that outgrows its workers, and memory maps.

    python -m benchmarks.large [speed] [spill] [map] [--scale 0.02] [--folder PATH]

It prints the tables of docs/large-data.md. A full run needs Linux, 6 GB of memory and 4 GB of disk.
"""

import argparse
import logging
import multiprocessing
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, SchedulerPlugin, wait
from scipy.optimize import fmin_l_bfgs_b
from scipy.special import expit

import ogive

N_FEATURES, N_WORKERS = 50, 2
SPEED_ROWS, SPEED_CHUNKS = 5_000_000, 20
FILE_ROWS, FILE_CHUNKS = 6_500_000, 65
WORKER_LIMIT, PROCESS_LIMIT = 400e6, 1e9  # bytes
ACCURACY = 1e-6
PEER_SECONDS = 25.0  # for each of dask-ml's solvers, until one has reached the accuracy
# Its other two solvers take no penalty, and its L-BFGS raises an error under L1.
PEER_SOLVERS = {"L2": ("lbfgs", "proximal_grad", "admm"), "L1": ("proximal_grad", "admm")}
TRUTH = np.random.default_rng(0).standard_normal(N_FEATURES) * (np.arange(N_FEATURES) < 25) * 0.4


def draw_rows(seed, n_rows):
    """Columns of unit variance, correlated at 0.2."""
    rng = np.random.default_rng([1, seed])
    return (2 * rng.standard_normal((n_rows, N_FEATURES)) + rng.normal(size=(n_rows, 1))) / 5**0.5


def draw_labels(seed, X):
    return 1.0 * (np.random.default_rng([2, seed]).random(len(X)) < expit(X @ TRUTH))


def lazily(make, n_chunks, n_rows):
    """X from `make(number, n_rows)` for each chunk."""
    chunks = ((n_rows,) * n_chunks, (N_FEATURES,))
    return da.map_blocks(
        lambda block_id=None: make(block_id[0], n_rows), chunks=chunks, meta=np.empty((0, 0))
    )


class Meter(SchedulerPlugin):
    """Counts the graphs that the scheduler gets, and all bytes that cross the loopback device."""

    graphs = 0

    def update_graph(self, *arguments, **options):
        self.graphs += 1

    def read(self):
        sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        return np.array([time.perf_counter(), self.graphs, sent / 1e6])


@contextmanager
def cluster(memory_limit):
    with (
        LocalCluster(
            n_workers=N_WORKERS,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        ) as local,
        Client(local) as client,
    ):
        local.scheduler.add_plugin(meter := Meter())
        yield client, meter


def objectives(X, y, coefs, alpha, l1_ratio):
    """One piece of code scores every contestant, for all its iterates in one pass."""

    def losses(rows, labels):
        return np.array([[(np.logaddexp(0, z) - labels[:, 0] * z).sum() for z in coefs @ rows.T]])

    chunks = (1, len(coefs))
    sums = da.map_blocks(losses, X, y[:, None], chunks=chunks, meta=np.empty((0, 0))).sum(axis=0)
    penalties = l1_ratio * np.abs(coefs).sum(axis=1) + (1 - l1_ratio) / 2 * (coefs**2).sum(axis=1)
    return sums.compute() / len(X) + alpha * penalties


def trace_peer(solver, X, y, alpha, l1_ratio, meter, seconds):
    """dask-ml's iterates, each with what it had cost. So it is stopped at the ideal moment."""
    from dask_glm.regularizers import L1, L2
    from dask_ml.linear_model import LogisticRegression

    kind, costs, coefs = L1 if l1_ratio else L2, [], []
    shrink, start = kind.proximal_operator, meter.read()

    def note(coef):
        costs.append(meter.read() - start)
        coefs.append(np.array(coef))
        if costs[-1][0] > seconds:
            raise TimeoutError
        return coef

    model = LogisticRegression(
        penalty=kind.name,
        C=1 / (alpha * len(X)),
        fit_intercept=False,
        solver=solver,
        tol=1e-12,
        max_iter=1000,
        solver_kwargs={"normalize": False},
    )
    # ADMM's workers call the same SciPy function, and must not be traced.
    minimise = partial(fmin_l_bfgs_b, callback=note) if solver == "lbfgs" else fmin_l_bfgs_b
    with (
        mock.patch("dask_glm.algorithms.fmin_l_bfgs_b", minimise),
        mock.patch.object(kind, "proximal_operator", lambda *given: note(shrink(*given))),
        suppress(TimeoutError),
    ):
        model.fit(X, y)
    return np.array(costs), np.array(coefs)


def print_row(*cells):
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def print_head(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def compare(X, y, name, alpha, l1_ratio, meter):
    # dask-ml penalises the intercept, so only a problem without one is the same for both.
    model = ogive.LogisticRegression(mean_alpha=alpha, l1_ratio=l1_ratio, fit_intercept=False)
    tight = ogive.solve(X, y, alpha=alpha, l1_ratio=l1_ratio, fit_intercept=False, tol=1e-13)
    costs = []
    for _ in range(3):
        start = meter.read()
        model.fit(X, y)
        costs.append(meter.read() - start)
    best, ours = objectives(X, y, np.array([tight.coef, model.coef_[0]]), alpha, l1_ratio)
    seconds, limit = statistics.median(cost[0] for cost in costs), PEER_SECONDS
    limit *= max(len(X) / SPEED_ROWS, 0.1)
    print_row(name, "ogive", seconds, 1.0, *costs[-1][1:], ours / best - 1)
    for solver in PEER_SOLVERS[name] if find_spec("dask_ml") else ():
        spent, coefs = trace_peer(solver, X, y, alpha, l1_ratio, meter, limit)
        excess = objectives(X, y, coefs, alpha, l1_ratio) / best - 1
        reached = np.flatnonzero(excess <= ACCURACY)
        if len(reached):
            cost = spent[reached[0]]
            limit = min(limit, cost[0])
            print_row(name, solver, cost[0], cost[0] / seconds, *cost[1:], excess[reached[0]])
        else:
            cost = spent[-1]
            times = f"> {cost[0]:.3g}", f"> {cost[0] / seconds:.3g}"
            print_row(name, f"{solver}, stopped short", *times, *cost[1:], excess.min())


def speed(scale):
    with cluster(0) as (_, meter):
        X = lazily(draw_rows, SPEED_CHUNKS, int(scale * SPEED_ROWS) // SPEED_CHUNKS).persist()
        y = X.map_blocks(
            lambda rows, block_id=None: draw_labels(block_id[0], rows),
            drop_axis=1,
            meta=np.empty(0),
        ).persist()
        wait([X, y])
        zeroing = float(abs(X.T @ (y - 0.5)).max().compute()) / len(X)
        print(f"\n{len(X):,} × {N_FEATURES}, persisted on {N_WORKERS} workers")
        if not find_spec("dask_ml"):
            print("dask-ml is not installed, so it is skipped.")
        print_head("penalty", "solver", "seconds", "× ogive", "graphs run", "MB moved", "excess")
        compare(X, y, "L2", 1 / len(X), 0.0, meter)
        compare(X, y, "L1", 0.01 * zeroing, 1.0, meter)


def write_files(folder, scale):
    """The same whole numbers as float64 and as int32, and their labels."""
    n_rows = int(scale * FILE_ROWS) // FILE_CHUNKS
    with open(folder / "float64", "wb") as floats, open(folder / "int32", "wb") as integers:
        labels = []
        for number in range(FILE_CHUNKS):
            X = np.random.default_rng([3, number]).integers(
                -170, 171, (n_rows, N_FEATURES), np.int32
            )
            X.tofile(integers)
            X.astype(float).tofile(floats)
            labels.append(draw_labels(number, X / 100))
    np.save(folder / "y.npy", np.concatenate(labels))


def read_chunk(path, number, n_rows):
    count = n_rows * N_FEATURES
    return np.fromfile(path, count=count, offset=8 * count * number).reshape(n_rows, -1)


def peak_memory():
    """Of this process, in bytes. Unlike getrusage, it leaves out the parent's before the fork."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def spill(folder):
    labels = np.load(folder / "y.npy")
    n_rows = len(labels) // FILE_CHUNKS
    X = lazily(partial(read_chunk, folder / "float64"), FILE_CHUNKS, n_rows)
    da.to_npy_stack(folder / "labels", da.from_array(labels, chunks=n_rows))
    y = da.from_npy_stack(folder / "labels")
    with cluster(WORKER_LIMIT) as (client, meter):
        workers, start = client.run(lambda: psutil.Process().pid), meter.read()
        solution = ogive.solve(X, y, alpha=1e-4)
        cost = meter.read() - start
        assert solution.converged
        assert client.run(lambda: psutil.Process().pid) == workers, "a worker was restarted"
        peak = max(client.run(peak_memory).values())
    limit = N_WORKERS * WORKER_LIMIT
    print_head(
        "X, GB",
        "× the workers' limit",
        "worker's peak, MB",
        "seconds",
        "passes",
        "MB moved",
        "objective",
    )
    print_row(X.nbytes / 1e9, X.nbytes / limit, peak / 1e6, *cost, f"{solution.objective:.9f}")


def fit_under_cap(folder, dtype):
    """RLIMIT_DATA counts the process's own memory, and not a file that it maps to read."""
    resource.setrlimit(resource.RLIMIT_DATA, (int(PROCESS_LIMIT),) * 2)
    X = np.memmap(folder / dtype, dtype, "r").reshape(-1, N_FEATURES)
    try:
        np.empty(X.shape, dtype)
        copy_fits = "yes"
    except MemoryError:
        copy_fits = "no"
    y, start = np.load(folder / "y.npy"), time.perf_counter()
    solution = ogive.solve(X, y, alpha=1e-4, n_jobs=N_WORKERS)
    assert solution.converged
    return X.nbytes / 1e9, copy_fits, time.perf_counter() - start, f"{solution.objective:.9f}"


def maps(folder):
    print_head("memory map", "cap, GB", "X, GB", "a copy would fit", "seconds", "objective")
    for dtype in ("float64", "int32"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            print_row(
                dtype, PROCESS_LIMIT / 1e9, *child.submit(fit_under_cap, folder, dtype).result()
            )


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "spill", "map"])
    parser.add_argument("--scale", type=float, default=1.0, help="of the rows, to check the script")
    parser.add_argument("--folder", help="on a disk, for temporary files")
    options = parser.parse_args()
    if not set(options.parts) <= {"speed", "spill", "map"}:
        parser.error("the parts are speed, spill and map")
    if "speed" in options.parts:
        speed(options.scale)
    if options.parts != ["speed"]:
        with tempfile.TemporaryDirectory(dir=options.folder) as name:
            write_files(Path(name), options.scale)
            if "spill" in options.parts:
                spill(Path(name))
            if "map" in options.parts:
                maps(Path(name))


if __name__ == "__main__":
    main()
