"""Run the permutation test on the breast cancer data, and check it against `ogive.solve`."""

import numpy as np
from permutation_test import brier_scores
from sklearn.datasets import load_breast_cancer

import ogive

X, y = load_breast_cancer(return_X_y=True)
X, y = np.ascontiguousarray(X), y.astype(float)
rng = np.random.default_rng(0)
orders = np.array([np.arange(len(y)), *(rng.permutation(len(y)) for _ in range(199))], np.intp)

scores = brier_scores(X, y, orders, 0.01)

for order, score in zip(orders, scores, strict=True):
    fit = ogive.solve(X, y[order], alpha=0.01)
    errors = ogive.sigmoid(X @ fit.coef + fit.intercept) - y[order]
    np.testing.assert_allclose(score, np.mean(errors**2), rtol=1e-7)

print(f"Brier score {scores[0]:.3f}; with shuffled labels, {scores[1:].min():.3f} at best.")
print(f"p = {np.mean(scores <= scores[0]):.3f}. All {len(scores)} fits agree with ogive.solve.")
