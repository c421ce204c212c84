"""The three losses. Each maps targets and scores, both (n, K), to three things per row:

the loss (n,), its slope by the scores (n, K), and a root B of its curvature BᵀB (n, K, K).
"""

import numpy as np

from ogive.reference._kernels import Array, log_sigmoid, sigmoid

# A row that is confidently wrong has slope but no curvature, which would make a Newton step
# endless. Lending it this share of its slope changes the steps and not the optimum.
LEAST_CURVATURE = 1e-10


def squared(y: Array, scores: Array) -> tuple[Array, Array, Array]:
    errors = scores - y
    return errors[:, 0] ** 2 / 2, errors, np.ones((len(y), 1, 1))


def logistic(y: Array, scores: Array) -> tuple[Array, Array, Array]:
    losses = -y * log_sigmoid(scores) - (1 - y) * log_sigmoid(-scores)
    p, not_p = sigmoid(scores), sigmoid(-scores)
    slopes = (1 - y) * p - y * not_p
    root = np.sqrt(np.maximum(p * not_p, _least_curvature(slopes)))
    return losses[:, 0], slopes, root[:, :, None]


def multinomial(y: Array, scores: Array) -> tuple[Array, Array, Array]:
    identity, log_p = np.eye(y.shape[1]), log_softmax(scores)
    p, not_p = np.exp(log_p), -np.expm1(log_p)
    # diag(p) − ppᵀ = Σₖ pₖ·(eₖ − p)(eₖ − p)ᵀ
    deviations = np.where(identity, not_p[:, None, :], -p[:, None, :])
    slopes = (1 - y) * p - y * not_p
    root = np.sqrt(np.maximum(p, _least_curvature(slopes)))[:, :, None] * deviations
    return -np.sum(y * log_p, axis=1), slopes, root


def log_softmax(scores: Array) -> Array:
    # Leaving the largest term, 1, out of the sum keeps the digits of a probability near 1.
    shifted = scores - scores.max(axis=1, keepdims=True)
    others = np.exp(shifted)
    others[np.arange(len(scores)), scores.argmax(axis=1)] = 0
    return shifted - np.log1p(others.sum(axis=1, keepdims=True))


def _least_curvature(slopes: Array) -> Array:
    sizes = np.abs(slopes)
    return LEAST_CURVATURE * np.maximum(sizes, LEAST_CURVATURE * sizes.max())


LOSSES = {"squared": squared, "logistic": logistic, "multinomial": multinomial}
