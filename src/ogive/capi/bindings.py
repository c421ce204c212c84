"""`ogive.h` for ctypes and Numba. The header describes each field and argument.

Every pointer is a `void *`, so it takes an address, as from ``array.ctypes.data`` or
``ctypes.addressof(struct)``, or ``ctypes.byref(struct)``. An address does not keep its array alive.
"""

import ctypes
from ctypes import c_char_p, c_double, c_int, c_ssize_t, c_uint64, c_void_p, py_object
from enum import IntEnum
from importlib import import_module
from typing import Any


class Status(IntEnum):
    OK = 0
    MAX_ITER = 1
    STALLED = 2
    SEPARATED = 3
    BAD_ARGUMENT = -1
    NOT_FINITE = -2
    BAD_TARGET = -3
    NO_WEIGHT = -4
    ONE_CLASS = -5
    NO_MEMORY = -6
    INTERRUPTED = -7
    FAILED = -8


class Layout(IntEnum):
    ROW_MAJOR = 0
    COLUMN_MAJOR = 1
    CSR = 2
    CSC = 3


class Loss(IntEnum):
    LOGISTIC = 0
    SQUARED = 1
    MULTINOMIAL = 2


def _fields(**kinds: Any) -> list[tuple[str, Any]]:
    return list(kinds.items())


class Dataset(ctypes.Structure):
    _fields_ = _fields(
        n_rows=c_ssize_t,
        n_columns=c_ssize_t,
        values=c_void_p,
        indices=c_void_p,
        indptr=c_void_p,
        y=c_void_p,
        sample_weight=c_void_p,
        offset=c_void_p,
        layout=c_int,
        float32=c_int,
        int64=c_int,
    )


class Options(ctypes.Structure):
    _fields_ = _fields(
        loss=c_int,
        n_classes=c_int,
        fit_intercept=c_int,
        standardize=c_int,
        warm_start=c_int,
        n_threads=c_int,
        tol=c_double,
        max_iter=c_ssize_t,
        seed=c_uint64,
        penalty_factor=c_void_p,
        lower=c_void_p,
        upper=c_void_p,
        reserved=c_uint64 * 8,
    )


class Result(ctypes.Structure):
    _fields_ = _fields(
        coef=c_void_p, intercept=c_void_p, objective=c_double, gap=c_double, n_iter=c_ssize_t
    )


class Fitter(ctypes.Structure):
    _fields_ = _fields(state=c_void_p)


# Prototypes of our own, since the attributes of `pythonapi` are shared with other packages.
_name_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_address_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_POINTER, _REAL = c_void_p, c_double


def _function(module: str, name: str, returns: Any, *arguments: Any) -> Any:
    capsule = import_module(f"ogive.capi.{module}").__pyx_capi__[name]
    return ctypes.CFUNCTYPE(returns, *arguments)(_address_in(capsule, _name_of(capsule)))


abi_version = _function("common", "abi_version", c_int)
last_error = _function("common", "last_error", c_char_p)

sigmoid = _function("kernels", "sigmoid", _REAL, _REAL)
log_sigmoid = _function("kernels", "log_sigmoid", _REAL, _REAL)
cross_entropy = _function(
    "kernels", "cross_entropy", c_int, _POINTER, _POINTER, _REAL, _REAL, _REAL, _POINTER
)
gradient = _function(
    "kernels", "gradient", c_int, _POINTER, _POINTER, _REAL, _REAL, _POINTER, _POINTER
)
gradient_step = _function(
    "kernels", "gradient_step", c_int, _POINTER, _POINTER, _POINTER, _REAL, _REAL, _REAL, _POINTER
)

default_options = _function("fit", "default_options", Options)
fit = _function("fit", "fit", c_int, _POINTER, _POINTER, _REAL, _REAL, _POINTER)
open_fitter = _function("fit", "open_fitter", c_int, _POINTER, _POINTER, _POINTER)
refit = _function("fit", "refit", c_int, _POINTER, _REAL, _REAL, _POINTER)
close_fitter = _function("fit", "close_fitter", None, _POINTER)
