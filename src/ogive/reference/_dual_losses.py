"""Each loss as its dual sees it: in terms of residuals r = y − q, for any means q.

Residuals keep their digits where a probability is near 0 or 1. Arrays are (n, K).
"""

import numpy as np

from ogive.reference._kernels import Array, log_sigmoid
from ogive.reference._losses import log_softmax

COLLAPSE = 1e-6  # a probability that one move cuts to this share was heading for exactly 0


class Squared:
    def __init__(self, y: Array) -> None:
        self.y = y

    def evaluate(self, scores: Array) -> tuple[Array, Array]:
        """Return each row's loss, and the residuals of the fitted means."""
        residuals = self.y - scores
        return residuals[:, 0] ** 2 / 2, residuals

    def variances(self, residuals: Array) -> Array:
        """Return the diagonal of each row's curvature V."""
        return np.ones_like(residuals)

    def response(self, residuals: Array, change: Array) -> Array:
        """Return V·change: how far the means follow a small change in the scores."""
        return self.variances(residuals) * change

    def moved(self, residuals: Array, response: Array) -> Array:
        """Return the residuals of q + response, or of valid means near that."""
        return residuals - response

    def divergence(self, residuals: Array, scores: Array) -> Array:
        """Return each row's KL(q‖μ), where μ are the means at these scores."""
        return (self.y - scores - residuals)[:, 0] ** 2 / 2


class Logistic(Squared):
    def evaluate(self, scores: Array) -> tuple[Array, Array]:
        y, log_p, log_not_p = self.y, log_sigmoid(scores), log_sigmoid(-scores)
        losses = -y * log_p - (1 - y) * log_not_p
        return losses[:, 0], y * np.exp(log_not_p) - (1 - y) * np.exp(log_p)

    def means(self, residuals: Array) -> tuple[Array, Array]:
        """Return q and 1 − q."""
        return np.maximum(self.y - residuals, 0), np.maximum(1 - self.y + residuals, 0)

    def variances(self, residuals: Array) -> Array:
        q, not_q = self.means(residuals)
        return q * not_q

    def moved(self, residuals: Array, response: Array) -> Array:
        q, not_q = self.means(residuals)
        moved = np.where(q + response <= COLLAPSE * q, self.y, residuals - response)
        return np.where(not_q - response <= COLLAPSE * not_q, self.y - 1, moved)

    def divergence(self, residuals: Array, scores: Array) -> Array:
        q, not_q = self.means(residuals)
        of_ones = _relative_entropy(q, not_q, log_sigmoid(scores))
        return of_ones + _relative_entropy(not_q, q, log_sigmoid(-scores))


class Multinomial(Logistic):
    def evaluate(self, scores: Array) -> tuple[Array, Array]:
        log_p = log_softmax(scores)
        return -np.sum(self.y * log_p, axis=1), self._residuals(np.exp(log_p))

    def response(self, residuals: Array, change: Array) -> Array:
        q = self.y - residuals
        change = change - np.sum(self.y * change, axis=1, keepdims=True)
        return q * (change - np.sum(q * change, axis=1, keepdims=True))

    def moved(self, residuals: Array, response: Array) -> Array:
        q = self.y - residuals
        return self._residuals(np.where(q + response <= COLLAPSE * q, 0, q + response))

    def divergence(self, residuals: Array, scores: Array) -> Array:
        return _relative_entropy(*self.means(residuals), log_softmax(scores))

    def _residuals(self, q: Array) -> Array:
        """The true class gets what the others leave."""
        others = (1 - self.y) * q
        total = others.sum(axis=1, keepdims=True)
        return (self.y * total - others) / np.maximum(total, 1)


def _relative_entropy(q: Array, not_q: Array, log_p: Array) -> Array:
    log_q = np.where(q > 0.5, np.log1p(-np.minimum(not_q, 0.5)), np.log(np.where(q > 0, q, 1)))
    return np.sum(q * (log_q - log_p), axis=1)


DUAL_LOSSES = {"squared": Squared, "logistic": Logistic, "multinomial": Multinomial}
