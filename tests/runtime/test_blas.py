"""BLAS as it comes. `.ci/platforms` also runs these on MKL and on OpenBLAS built with OpenMP."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits

import ogive
from ogive._runtime import blas
from ogive._runtime.threads import eigh, run_side_by_side, single_threaded_blas


def limits():
    """This thread's, as the libraries report them."""
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_fits_each_get_one_thread_and_then_their_own_limit_back():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        with single_threaded_blas():
            first_in.set()
            second_in.wait()
            inside = limits()
        first_out.set()
        return inside

    def second():
        first_in.wait()
        with single_threaded_blas():
            second_in.set()
            first_out.wait()
            return limits()

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        before = [pool.submit(limits).result() for pool in (one, other)]
        fits = one.submit(first), other.submit(second)
        assert all(fit.result() <= {1} for fit in fits)
        assert [pool.submit(limits).result() for pool in (one, other)] == before


def test_fits_side_by_side_are_each_held_to_one_thread():
    everyone, seen = threading.Barrier(3), set()

    def task(number, worker):
        everyone.wait(60)
        seen.update(limits())

    run_side_by_side(task, 3, 3)
    assert seen <= {1}


def test_the_pool_s_workers_give_the_caller_s_bits_in_large_products():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((6000, 200))
    y = np.argmax(X[:, :20] + rng.gumbel(size=(6000, 20)), axis=1)
    for options in {"loss": "multinomial"}, {"loss": "squared"}:
        fits = [ogive.solve(X, y, alpha=1e-2, n_jobs=n_jobs, **options) for n_jobs in (1, 2, 3)]
        assert len({fit.coef.tobytes() for fit in fits}) == 1


def test_a_large_eigendecomposition_has_the_bits_of_one_thread():
    matrix = np.cov(np.random.default_rng(0).standard_normal((500, 600)))
    with threadpool_limits(1):
        expected = np.linalg.eigh(matrix)[1]
    assert eigh(matrix)[1].tobytes() == expected.tobytes()


def test_a_scipy_with_64_bit_blas_integers_is_refused(monkeypatch):
    signature = b"double (int64_t *, double *, int64_t *, double *, int64_t *)"
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_char_p] * 3)
    capsule = prototype(("PyCapsule_New", ctypes.pythonapi))(b"never called", signature, None)
    wide = SimpleNamespace(__pyx_capi__={"ddot": capsule})
    monkeypatch.setattr(scipy.linalg, "cython_blas", wide)
    blas.load.cache_clear()
    with pytest.raises(ImportError, match="64-bit integers"):
        ogive.solve(np.eye(2), [0, 1], alpha=1)
