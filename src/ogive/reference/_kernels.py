"""Logistic regression by gradient descent, in six functions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]


def sigmoid(z: ArrayLike, out: Array | None = None) -> Array:
    """Return 1 / (1 + e⁻ᶻ), written as eᶻ / (1 + eᶻ) below zero so that nothing overflows."""
    z = _floats(z)
    return np.divide(np.exp(np.minimum(z, 0)), 1 + np.exp(-np.abs(z)), out=out)


def log_sigmoid(z: ArrayLike, out: Array | None = None) -> Array:
    """Return log(sigmoid(z)), accurate even where the sigmoid rounds to 0 or 1."""
    z = _floats(z)
    return np.subtract(np.minimum(z, 0), np.log1p(np.exp(-np.abs(z))), out=out)


def softmax(z: ArrayLike, out: Array | None = None) -> Array:
    """Return eᶻ / Σ eᶻ along the last axis."""
    z = _floats(z)
    with np.errstate(over="ignore"):  # a difference of -inf gives the right answer, 0
        powers = np.exp(z - z.max(axis=-1, keepdims=True))
    return np.divide(powers, powers.sum(axis=-1, keepdims=True), out=out)


def cross_entropy(
    X: ArrayLike,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: float = 0.0,
    *,
    l1: float = 0.0,
    l2: float = 0.0,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean of −y·log(p) − (1 − y)·log(1 − p), plus l1·|w|₁ + l2/2·|w|²."""
    X, y, coef = doubles(X), doubles(y), doubles(coef)
    scores = X @ coef + intercept
    losses = -y * log_sigmoid(scores) - (1 - y) * log_sigmoid(-scores)
    penalty = np.sum(l1 * np.abs(coef) + l2 / 2 * coef * coef)
    return float(shares(sample_weight, len(y)) @ losses + penalty)


def gradient(
    X: ArrayLike,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: float = 0.0,
    *,
    l2: float = 0.0,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, float]:
    """Return the derivatives of `cross_entropy` by the coefficients and by the intercept."""
    X, y, coef = doubles(X), doubles(y), doubles(coef)
    errors = shares(sample_weight, len(y)) * (sigmoid(X @ coef + intercept) - y)
    return X.T @ errors + l2 * coef, float(errors.sum())


def gradient_step(
    X: ArrayLike,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: float,
    learning_rate: float,
    *,
    l1: float = 0.0,
    l2: float = 0.0,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, float, float]:
    """Take one step downhill; return the new coefficients and intercept, and the cost before it."""
    cost = cross_entropy(X, y, coef, intercept, l1=l1, l2=l2, sample_weight=sample_weight)
    d_coef, d_intercept = gradient(X, y, coef, intercept, l2=l2, sample_weight=sample_weight)
    moved = doubles(coef) - learning_rate * d_coef
    # |w| has no slope at 0, so L1 acts afterwards: it pulls towards 0 and stops there.
    shrunk = moved - np.clip(moved, -learning_rate * l1, learning_rate * l1)
    return shrunk, intercept - learning_rate * d_intercept, cost


def _floats(values: ArrayLike) -> Array:
    array = np.asarray(values)
    return array if array.dtype == np.float32 else doubles(array)


def doubles(values: Any) -> Array:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, dtype=np.float64)


def shares(sample_weight: ArrayLike | None, n_samples: int) -> Array:
    weights = np.ones(n_samples) if sample_weight is None else doubles(sample_weight)
    return weights / weights.sum()
