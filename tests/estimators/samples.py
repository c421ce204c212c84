"""Small seeded data sets, and plain loops that the estimators are compared with."""

import numpy as np
import pytest
from scipy import sparse, special

allow_grid_edge = pytest.mark.filterwarnings("ignore::ogive._selection.GridEdgeWarning")
every_storage = pytest.mark.parametrize(
    "store",
    [np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix],
    ids=["C", "F", "csr", "csc"],
)

EFFECTS = np.array([1.5, -1.0, 0.7, 0.4, 0.0])


def assert_same(ours, theirs, atol):
    """Close, and of the same shape without broadcasting."""
    assert np.shape(ours) == np.shape(theirs)
    np.testing.assert_allclose(ours, theirs, atol=atol)


def regression(n=120, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 5))
    return X, X @ EFFECTS + 0.3 + 1.5 * rng.standard_normal(n)


def classification(n=120, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 5))
    if n_classes == 2:
        return X, (rng.random(n) < special.expit(X @ EFFECTS + 0.3)).astype(int)
    scores = X @ rng.standard_normal((5, n_classes)) + rng.gumbel(size=(n, n_classes))
    return X, scores.argmax(axis=1)


def sample_for(estimator, n=120):
    return classification(n) if hasattr(estimator, "predict_proba") else regression(n)


def counts(n, seed=1):
    """Whole-number weights, some of them zero."""
    return np.random.default_rng(seed).integers(0, 4, n)
