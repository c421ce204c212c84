"""A problem to fit, the one objective that judges every contestant, and ogive's call."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

ACCURACY = 1e-6  # a fit counts when its objective is this close to the optimum, relatively
PATH_LENGTH = 100
BOUND_SLACK = 1e-9  # rounding that a coefficient may show beyond its bound


@dataclass(frozen=True)
class Task:
    """Minimise Σ weight·loss + l1·|w|₁ + l2/2·|w|². With an array as `l1`, it is a lasso path."""

    X: Any
    y: np.ndarray
    loss: str = "logistic"
    l1: Any = 0.0
    l2: float = 0.0
    fit_intercept: bool = True
    weight: np.ndarray | None = None
    offset: np.ndarray | None = None
    bounds: tuple[float, float] | None = None
    times_conversion: bool = False  # to LIBLINEAR's own format; ogive's time includes its checks

    @property
    def is_path(self):
        return np.ndim(self.l1) == 1

    @property
    def total_weight(self):
        return len(self.y) if self.weight is None else self.weight.sum()

    @property
    def alphas(self):
        """The strengths on the scale of the mean loss; one, unless this is a path."""
        return np.atleast_1d(self.l1 + self.l2) / self.total_weight

    @property
    def C(self):
        return 1 / (self.l1 + self.l2)

    @property
    def l1_ratio(self):
        return 1.0 if self.is_path else self.l1 / (self.l1 + self.l2)

    def l1_max(self):
        """The smallest l1 that zeroes every coefficient, given an intercept and no offset."""
        y = np.eye(self.y.max() + 1)[self.y] if self.loss == "multinomial" else self.y[:, None]
        residual = y - np.average(y, axis=0, weights=self.weight)
        if self.weight is not None:
            residual *= self.weight[:, None]
        return float(np.abs(np.asarray(self.X.T @ residual)).max())

    def with_l1(self, share, l2_share=0.0):
        """This task with its penalties set to shares of `l1_max`."""
        largest = self.l1_max()
        return replace(self, l1=share * largest, l2=l2_share * largest)

    def with_path(self, last_share):
        return replace(self, l1=self.l1_max() * np.geomspace(1, last_share, PATH_LENGTH))

    def objective(self, coef, intercept):
        """The objective in float64; for a path, its sum over the strengths."""
        coef = coef.toarray() if sparse.issparse(coef) else coef
        coef = np.asarray(coef, dtype=float).reshape(-1, self.X.shape[1])
        if self.is_path and len(coef) != len(self.l1):
            return np.inf
        if self.bounds and np.abs(coef - coef.clip(*self.bounds)).max() > BOUND_SLACK:
            return np.inf
        scores = np.asarray(self.X @ coef.T) + np.ravel(intercept)
        if self.offset is not None:
            scores += self.offset[:, None]
        losses = self._row_losses(scores)
        total = losses.sum() if self.weight is None else self.weight @ losses
        return float(total + np.sum(self.l1 * np.abs(coef).sum(1)) + self.l2 / 2 * np.sum(coef**2))

    def _row_losses(self, scores):
        y = self.y[:, None]
        if self.loss == "multinomial":
            return logsumexp(scores, axis=1) - np.take_along_axis(scores, y, axis=1)[:, 0]
        if self.loss == "logistic":
            return np.logaddexp(0, np.where(y == 1, -scores, scores)).sum(1)
        return ((y - scores) ** 2).sum(1) / 2

    def fit(self, **options):
        """Coefficients and intercept from ogive's public interface, by default at its defaults."""
        import ogive

        options["fit_intercept"] = self.fit_intercept
        if self.bounds:
            options["bounds"] = self.bounds
        rows = {"sample_weight": self.weight, "offset": self.offset}
        if self.is_path:
            path = ogive.solve_path(
                self.X, self.y, loss=self.loss, alphas=self.alphas, **rows, **options
            )
            return path.coefs, path.intercepts
        if self.loss != "squared":
            model = ogive.LogisticRegression(C=self.C, l1_ratio=self.l1_ratio, **options)
        elif self.l1 == 0:
            model = ogive.Ridge(self.l2, **options)
        elif self.l2 == 0:
            model = ogive.Lasso(self.alphas[0], **options)
        else:
            model = ogive.ElasticNet(self.alphas[0], l1_ratio=self.l1_ratio, **options)
        model.fit(self.X, self.y, **rows)
        return model.coef_, model.intercept_
