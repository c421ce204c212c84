"""The public kernels. Importing them loads NumPy and nothing heavier."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ogive import _kernels
from ogive._data.memory import InMemory
from ogive._data.one_pass import cost_and_gradient, descend
from ogive._inputs.frames import column_names
from ogive._inputs.losses import LOGISTIC
from ogive._inputs.matrices import as_matrix, is_readable, raise_not_finite, refuse_dask, wrap
from ogive._inputs.validation import (
    as_floats,
    as_numbers,
    as_real,
    as_vector,
    as_weights,
)
from ogive._runtime.threads import new_team, thread_count

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ogive._inputs.validation import Floats

_SMALL_ENTRIES = 1 << 15  # fewer are done before a second thread could start


def _team(n_entries: int, n_jobs: int | None) -> Any:
    return new_team(1 if n_entries < _SMALL_ENTRIES and n_jobs is None else thread_count(n_jobs))


def _apply(function: str, z: ArrayLike, out: NDArray[Any] | None, n_jobs: int | None) -> Any:
    if type(z) is not np.ndarray:
        refuse_dask(function.lower(), z=z)
    values = as_numbers(z, "z")
    by_rows = function == "SOFTMAX"
    if by_rows and (values.ndim == 0 or values.shape[-1] == 0):
        raise ValueError(
            f"softmax needs a last axis that is not empty; z has shape {values.shape}."
        )
    if not is_readable(values) or (by_rows and not values.flags.c_contiguous):
        values = values.astype(np.float32 if values.dtype.char == "f" else np.float64, order="C")
    if out is not None and not (
        isinstance(out, np.ndarray)
        and out.shape == values.shape
        and out.dtype.kind == "f"
        and out.flags.writeable
    ):
        raise ValueError(f"out must be a writable array of floats with shape {values.shape}.")
    direct = out is values or (
        out is not None
        and (out.dtype, out.strides, out.flags.aligned) == (values.dtype, values.strides, True)
        and not np.may_share_memory(out, values)
    )
    result: Any = out if direct else np.empty_like(values)
    if values.size:
        _kernels.elementwise.apply(
            _kernels.elementwise.Function[function],
            values.ravel("K"),
            np.asarray(result).ravel("K"),
            values.shape[-1] if by_rows else 1,
            _team(values.size, n_jobs),
        )
    if out is None:
        return result if result.ndim else result[()]
    if not direct:
        out[...] = result
    return out


def sigmoid(z: ArrayLike, out: NDArray[Any] | None = None, *, n_jobs: int | None = None) -> Any:
    """1 / (1 + exp(−z)), within 4 ulp and with no overflow. Any shape; float32 stays float32."""
    return _apply("SIGMOID", z, out, n_jobs)


def log_sigmoid(z: ArrayLike, out: NDArray[Any] | None = None, *, n_jobs: int | None = None) -> Any:
    """log(sigmoid(z)), finite and accurate for any finite z. Any shape; float32 stays float32."""
    return _apply("LOG_SIGMOID", z, out, n_jobs)


def softmax(z: ArrayLike, out: NDArray[Any] | None = None, *, n_jobs: int | None = None) -> Any:
    """exp(z) / Σ exp(z) along the last axis, with no overflow. float32 stays float32."""
    return _apply("SOFTMAX", z, out, n_jobs)


def _evaluate(
    given: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike,
    l1: float,
    l2: float,
    sample_weight: ArrayLike | None,
    n_jobs: int | None,
) -> tuple[Floats, float, Floats]:
    """theta = (coef, intercept), the cost there, and the gradient of its smooth part."""
    X = as_matrix(given, n_jobs=n_jobs)
    refuse_dask("a kernel", y=y, sample_weight=sample_weight)
    n_rows, n_features = X.shape
    targets, weights = as_vector(y, "y", n_rows), as_weights(sample_weight, n_rows)
    w, b = as_floats(coef, "coef"), as_floats(intercept, "intercept")
    if w.shape not in ((n_features,), (1, n_features)) or b.size != 1:
        raise ValueError(
            f"X has {n_features} features, so coef needs shape ({n_features},) and intercept one "
            f"number; their shapes are {w.shape} and {b.shape}."
        )
    theta, slopes = np.concatenate((w, b), axis=None), np.empty(n_features + 1)
    data = InMemory(wrap(X), LOGISTIC.compiled(targets, weights, None), _team(X.size, n_jobs), True)
    status, cost = cost_and_gradient(data, theta, as_real(l1, "l1"), as_real(l2, "l2"), slopes)
    if status:
        LOGISTIC.check_target(targets)
        raise ValueError("The sample weights are too large to add up.")
    if not cost + np.abs(slopes).sum() < np.inf:
        if not np.isfinite(theta).all():
            raise ValueError("coef or intercept contains NaN or infinity.")
        raise_not_finite(X, column_names(given))
    return theta, cost, slopes


def cross_entropy(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike = 0.0,
    *,
    l1: float = 0.0,
    l2: float = 0.0,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> float:
    """The weighted mean cross-entropy + l1·Σ|coef| + l2/2·Σcoef², for y in [0, 1]."""
    return _evaluate(X, y, coef, intercept, l1, l2, sample_weight, n_jobs)[1]


def gradient(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike = 0.0,
    *,
    l2: float = 0.0,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> tuple[Floats, float]:
    """The gradient of `cross_entropy`, as (d_coef, d_intercept)."""
    slopes = _evaluate(X, y, coef, intercept, 0.0, l2, sample_weight, n_jobs)[2]
    return slopes[:-1], float(slopes[-1])


def gradient_step(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike,
    learning_rate: float,
    *,
    l1: float = 0.0,
    l2: float = 0.0,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> tuple[Floats, float, float]:
    """One step of batch gradient descent, from one pass over X. L1 acts by soft-thresholding.

    Returns the new coef, the new intercept, and the cost before the step.
    """
    rate = as_real(learning_rate, "learning_rate")
    theta, cost, slopes = _evaluate(X, y, coef, intercept, l1, l2, sample_weight, n_jobs)
    descend(theta, slopes, rate, l1)
    return theta[:-1], float(theta[-1]), cost
