"""The C interface, called as a module that was compiled against ABI version 1 would call it.

The layouts and numbers here are written out on purpose: they must never follow the .pxd files.
"""

import ctypes
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_double, c_int, c_ssize_t, c_uint64, c_void_p, py_object

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from threadpoolctl import threadpool_info, threadpool_limits

import ogive
from ogive.capi import common, fit, kernels

OK, MAX_ITER, SEPARATED = 0, 1, 3
BAD_ARGUMENT, NOT_FINITE, BAD_TARGET, NO_WEIGHT, ONE_CLASS = -1, -2, -3, -4, -5
LOSSES = {"logistic": 0, "squared": 1, "multinomial": 2}
UNTOUCHED = 7.0


def fields(kind, names):
    return [(name, kind) for name in names.split()]


class Dataset(ctypes.Structure):
    _fields_ = (
        *fields(c_ssize_t, "n_rows n_columns"),
        *fields(c_void_p, "values indices indptr y sample_weight offset"),
        *fields(c_int, "layout float32 int64"),
    )


class Options(ctypes.Structure):
    _fields_ = (
        *fields(c_int, "loss n_classes fit_intercept standardize warm_start n_threads"),
        *[("tol", c_double), ("max_iter", c_ssize_t), ("seed", c_uint64)],
        *fields(c_void_p, "penalty_factor lower upper"),
        ("reserved", c_uint64 * 8),
    )


class Result(ctypes.Structure):
    _fields_ = (
        *fields(c_void_p, "coef intercept"),
        *fields(c_double, "objective gap"),
        ("n_iter", c_ssize_t),
    )


def bind(module, name, returns, arguments=""):
    """An exported function, which runs without the GIL. p is a pointer and d a double."""
    api, capsule = ctypes.pythonapi, module.__pyx_capi__[name]
    signature = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", api))(capsule)
    pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", api))
    kinds = [{"p": c_void_p, "d": c_double}[letter] for letter in arguments]
    return ctypes.CFUNCTYPE(returns, *kinds)(pointer(capsule, signature))


last_error = bind(common, "last_error", c_char_p)
cross_entropy = bind(kernels, "cross_entropy", c_int, "ppdddp")
gradient = bind(kernels, "gradient", c_int, "ppddpp")
gradient_step = bind(kernels, "gradient_step", c_int, "pppdddp")
default_options = bind(fit, "default_options", Options)
fit_once = bind(fit, "fit", c_int, "ppddp")
open_fitter = bind(fit, "open_fitter", c_int, "ppp")
refit = bind(fit, "refit", c_int, "pddp")
close_fitter = bind(fit, "close_fitter", None, "p")


def filled(struct, **values):
    """Point the struct at these arrays, and keep them alive as `struct.arrays`."""
    struct.arrays = getattr(struct, "arrays", {}) | values
    for name, value in values.items():
        setattr(struct, name, value.ctypes.data if isinstance(value, np.ndarray) else value)
    return struct


def dataset(X, y, **rows):
    data = Dataset(*X.shape, float32=X.dtype == np.float32)
    if not sparse.issparse(X):
        return filled(data, values=X, y=y, layout=not X.flags.c_contiguous, **rows)
    data.layout, data.int64 = {"csr": 2, "csc": 3}[X.format], X.indices.itemsize == 8
    return filled(data, values=X.data, indices=X.indices, indptr=X.indptr, y=y, **rows)


def new_result(*shape):
    return filled(
        Result(), coef=np.full(shape, UNTOUCHED), intercept=np.full(shape[:-1], UNTOUCHED)
    )


def sample(loss="logistic", n=120, p=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.6)
    z = X[:, 0] - X[:, 1] + rng.logistic(size=n)
    y = {"logistic": z > 0, "squared": z, "multinomial": np.digitize(z, [-1, 1])}[loss]
    return X, y.astype(float), rng


@contextmanager
def opened(data, **settings):
    fitter, options = c_void_p(), filled(default_options(), **settings)
    assert open_fitter(byref(fitter), byref(data), byref(options)) == OK, last_error()
    try:
        yield byref(fitter)
    finally:
        close_fitter(byref(fitter))


def assert_optimal(result, X, y, **settings):
    truth = ogive.reference.solve(X, y, **settings)
    assert_allclose(result.objective, truth.objective, rtol=1e-7)
    assert_allclose(result.arrays["coef"], truth.coef, atol=1e-5)
    assert_allclose(result.arrays["intercept"], truth.intercept, atol=1e-5)


def wide_csr(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


STORAGES = [np.array, np.asfortranarray, np.float32, sparse.csr_array, sparse.csc_array, wide_csr]


def test_the_abi_version_is_one():
    assert bind(common, "abi_version", c_int)() == 1


@pytest.mark.parametrize(
    ("name", "truth"), [("sigmoid", special.expit), ("log_sigmoid", special.log_expit)]
)
def test_scalar_kernels_are_accurate(name, truth):
    z = [-np.inf, -1e308, -700.0, -30.0, -1.0, 0.0, 1e-9, 2.0, 40.0, 1e308, np.inf, np.nan]
    assert_allclose(list(map(bind(kernels, name, c_double, "d"), z)), truth(z), rtol=2e-15)


@pytest.mark.parametrize("store", STORAGES)
def test_cost_gradient_and_step_equal_the_reference(store):
    X, y, rng = sample()
    X = X.round(0)  # exact in float32
    weights, coef, slopes = rng.random(len(y)), rng.normal(size=6), np.empty(6)
    data, cost, number = dataset(store(X), y, sample_weight=weights), c_double(), c_double()
    given, shared = (X, y, coef.copy(), 0.3), {"l2": 0.2, "sample_weight": weights}

    assert cross_entropy(byref(data), coef.ctypes, 0.3, 0.1, 0.2, byref(cost)) == OK
    assert_allclose(cost.value, ogive.reference.cross_entropy(*given, l1=0.1, **shared))

    assert gradient(byref(data), coef.ctypes, 0.3, 0.2, slopes.ctypes, byref(number)) == OK
    assert_allclose([*slopes, number.value], np.hstack(ogive.reference.gradient(*given, **shared)))

    cost.value, number.value = 0.0, 0.3
    assert gradient_step(byref(data), coef.ctypes, byref(number), 0.5, 0.1, 0.2, byref(cost)) == OK
    truth = ogive.reference.gradient_step(*given, 0.5, l1=0.1, **shared)
    assert_allclose([*coef, number.value, cost.value], np.hstack(truth))


def test_a_refused_step_names_the_cause_and_changes_nothing():
    X, y, _ = sample()
    X[4, 2] = np.nan
    coef, number = np.ones(6), c_double(UNTOUCHED)
    data = dataset(X, y)
    status = gradient_step(byref(data), coef.ctypes, byref(number), 0.5, 0, 0, byref(number))
    assert status == BAD_ARGUMENT
    assert b"NaN at row 4, column 2" in last_error()
    assert [*coef, number.value] == [1.0] * 6 + [UNTOUCHED]


def test_the_kernels_load_no_scipy():
    code = "import sys, ogive.capi.common, ogive.capi.kernels; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"


@pytest.mark.parametrize("store", STORAGES)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_fit_reaches_the_optimum(loss, store):
    X, y, _ = sample(loss)
    X = X.astype(np.float32).astype(float)
    data, result = dataset(store(X), y), new_result(*[3] * (loss == "multinomial"), 6)
    options = filled(default_options(), loss=LOSSES[loss], n_classes=3)
    assert fit_once(byref(data), byref(options), 0.02, 0.5, byref(result)) == OK
    assert_optimal(result, X, y, loss=loss, alpha=0.02, l1_ratio=0.5)
    assert 0 <= result.gap <= 1e-7 * result.objective


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_gap_of_a_fit_that_is_cut_short_is_a_bound(loss, l1_ratio):
    X, y, rng = sample(loss, n=60, p=20)
    weights, result = rng.random(60), new_result(*[3] * (loss == "multinomial"), 20)
    model = {"loss": loss, "alpha": 1e-3, "l1_ratio": l1_ratio, "sample_weight": weights}
    least, data = (
        ogive.reference.solve(X, y, **model).objective,
        dataset(X, y, sample_weight=weights),
    )
    for stop in ({"max_iter": 1}, {"max_iter": 3}, {"tol": 2.0}, {"tol": 0.01}):
        options = filled(default_options(), loss=LOSSES[loss], n_classes=3, **stop)
        assert fit_once(byref(data), byref(options), 1e-3, l1_ratio, byref(result)) in (
            OK,
            MAX_ITER,
        )
        point = result.arrays["coef"], result.arrays["intercept"]
        assert ogive.reference.objective(X, y, *point, **model) - least <= result.gap + 1e-13


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_every_option_reaches_the_solver(fit_intercept):
    X, y, rng = sample()
    rows = {"sample_weight": 1e-60 * rng.random(len(y)), "offset": rng.normal(size=len(y))}
    settings = dict(standardize=True, fit_intercept=fit_intercept, penalty_factor=rng.random(6))
    lower, upper, result = np.full(6, -0.3), np.full(6, 0.4), new_result(6)
    data = dataset(X, y, **rows)
    with opened(data, lower=lower, upper=upper, n_threads=2, **settings) as fitter:
        assert refit(fitter, 0.05, 0.3, byref(result)) == OK
    assert_optimal(
        result, X, y, alpha=0.05, l1_ratio=0.3, bounds=(lower, upper), **rows, **settings
    )


def test_a_fitter_follows_its_arrays_and_survives_failures():
    X, y, weights, offset = np.zeros((120, 6)), np.zeros(120), np.zeros(120), np.zeros(120)
    data, result = dataset(X, y, sample_weight=weights, offset=offset), new_result(6)
    faults = [
        *[(X, np.nan, NOT_FINITE), (offset, -np.inf, NOT_FINITE), (y, 2.0, BAD_TARGET)],
        *[(weights, -1.0, BAD_TARGET), (weights, np.inf, BAD_TARGET)],
        *[(weights, np.nan, BAD_TARGET), (weights, 0.0, NO_WEIGHT), (y, 1.0, ONE_CLASS)],
    ]
    with opened(data) as fitter:
        for seed, (array, value, status) in enumerate(faults):
            X[:], y[:], rng = sample(seed=seed)
            weights[:], offset[:] = rng.random((2, 120))
            assert refit(fitter, 0.01, 1.0, byref(result)) == OK
            assert_optimal(
                result, X, y, alpha=0.01, l1_ratio=1, sample_weight=weights, offset=offset
            )
            array[:], before = value, result.arrays["coef"].copy()
            assert refit(fitter, 0.01, 1.0, byref(result)) == status
            assert_array_equal(result.arrays["coef"], before)
    assert refit(fitter, 0.01, 1.0, byref(result)) == BAD_ARGUMENT
    assert b"not open" in last_error()


def test_a_warm_start_goes_on_from_the_result():
    X, y, _ = sample()
    data, result = dataset(X, y), filled(Result(), coef=np.zeros(6), intercept=np.zeros(()))
    with opened(data, warm_start=True, max_iter=1) as fitter:
        statuses = [refit(fitter, 0.01, 0.0, byref(result)) for _ in range(12)]
        assert (statuses[0], statuses[-1]) == (MAX_ITER, OK)
        assert_optimal(result, X, y, alpha=0.01)
        result.arrays["coef"][0] = np.nan
        assert refit(fitter, 0.01, 0.0, byref(result)) == BAD_ARGUMENT


def test_separable_classes_are_reported():
    X = sample()[0]
    data, options, result = dataset(X, 1.0 * (X.sum(axis=1) > 0)), default_options(), new_result(6)
    assert fit_once(byref(data), byref(options), 0.0, 0.0, byref(result)) == SEPARATED


@pytest.mark.parametrize(
    ("target", "change", "cause"),
    [
        ("data", {"n_rows": -1}, "n_rows"),
        ("data", {"n_columns": 0}, "n_columns"),
        ("data", {"layout": 4}, "layout"),
        ("data", {"values": None}, "values is NULL"),
        ("data", {"y": None}, "y is NULL"),
        ("data", {"indices": np.full(720, 6, np.int32)}, "indices point outside"),
        ("data", {"indptr": np.full(121, -1, np.int32)}, "indptr"),
        ("options", {"loss": 3}, "loss"),
        ("options", {"loss": 2}, "n_classes"),
        ("options", {"loss": 2, "n_classes": 121}, "n_classes"),
        ("options", {"n_threads": 0}, "n_threads"),
        ("options", {"tol": np.nan}, "tol"),
        ("options", {"penalty_factor": -np.ones(6)}, "penalty_factor"),
        ("options", {"lower": np.ones(6), "upper": np.zeros(6)}, "bounds"),
        ("result", {"intercept": None}, "NULL"),
    ],
)
def test_a_bad_argument_is_named(target, change, cause):
    X, y, _ = sample()
    data, options, result = dataset(sparse.csr_array(X), y), default_options(), new_result(6)
    filled({"data": data, "options": options, "result": result}[target], **change)
    assert fit_once(byref(data), byref(options), 0.1, 0.0, byref(result)) == BAD_ARGUMENT
    assert cause in last_error().decode()
    assert (result.arrays["coef"] == UNTOUCHED).all()


@pytest.mark.parametrize("strengths", [(-1, 0), (np.nan, 0), (np.inf, 0), (1, 1.5), (1, np.nan)])
def test_bad_strengths_are_refused(strengths):
    data, options, result = dataset(*sample()[:2]), default_options(), new_result(6)
    assert fit_once(byref(data), byref(options), *strengths, byref(result)) == BAD_ARGUMENT
    assert b"alpha" in last_error()


@pytest.mark.parametrize("position", range(3))
def test_null_structs_are_refused(position):
    structs = [byref(dataset(*sample()[:2])), byref(default_options()), byref(new_result(6))]
    structs[position] = None
    assert fit_once(*structs[:2], 0.1, 0.0, structs[2]) == BAD_ARGUMENT


def test_each_thread_has_its_own_error():
    assert refit(None, 0.1, 0.0, None) == BAD_ARGUMENT
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(open_fitter, None, None, None).result() == BAD_ARGUMENT
    assert last_error() == b"The fitter is not open."


def test_a_process_wide_blas_has_one_thread_while_a_fitter_is_open():
    def counts(layer=""):
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        return {pool["num_threads"] for pool in pools if layer in pool.get("threading_layer", "")}

    data = dataset(*sample(p=40)[:2])
    with threadpool_limits(2, "blas"):
        before = counts()
        with opened(data) as fitter:
            assert refit(fitter, 0.1, 0.0, byref(new_result(40))) == OK
            assert counts("pthreads") <= {1}
        assert counts() == before


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_refit_ends_while_another_thread_holds_the_gil(l1_ratio):
    data, result = dataset(*sample(n=100_000, p=30)[:2]), new_result(30)
    interval = sys.getswitchinterval()
    with opened(data) as fitter:
        assert refit(fitter, 1e-3, l1_ratio, byref(result)) == OK
        result.n_iter = -1
        worker = threading.Thread(target=refit, args=(fitter, 1e-3, l1_ratio, byref(result)))
        sys.setswitchinterval(60.0)  # so this thread keeps the GIL from when the fit lets it go
        try:
            time.sleep(0.05)  # a fit that looks for signals would now be due to
            worker.start()
            deadline = time.monotonic() + 10.0
            while result.n_iter < 0 and time.monotonic() < deadline:
                pass
            ended = result.n_iter >= 0
        finally:
            sys.setswitchinterval(interval)
            worker.join()
    assert ended
