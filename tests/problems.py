"""Seeded problems for the solver tests."""

import numpy as np
from scipy import sparse

LOSSES = ["logistic", "squared", "multinomial"]


def _wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


STORAGES = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "csr": sparse.csr_array,
    "csc": sparse.csc_array,
    "csr64": _wide_indices,
}


def draw_target(rng, X, loss, n_classes=3, strength=2.0):
    """A target that depends on X, with every class in its first rows."""
    width = n_classes if loss == "multinomial" else 1
    scores = X @ rng.standard_normal((X.shape[1], width))
    scores = strength * (scores - scores.mean(0)) / (scores.std() or 1)
    if loss == "squared":
        return scores[:, 0] + rng.standard_normal(len(scores))
    if loss == "logistic":
        scores = np.column_stack([np.zeros(len(scores)), scores])
    y = np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
    y[: scores.shape[1]] = range(scores.shape[1])
    return y


def correlated(rng, n_rows, n_columns, shared=1.0):
    return rng.standard_normal((n_rows, n_columns)) + shared * rng.standard_normal((n_rows, 1))


def word_counts(rng, n_rows, n_columns, per_row):
    """A few columns are common and most are rare."""
    columns = (n_columns * rng.random(n_rows * per_row) ** 3).astype(int)
    rows = np.repeat(np.arange(n_rows), per_row)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(n_rows, n_columns))


def draw_problem(seed):
    """X, y and the keywords of `solve`, with every option switched on at random."""
    rng = np.random.default_rng(seed)
    loss = LOSSES[seed % 3]
    n, p = rng.choice([25, 80, 300]), rng.choice([1, 3, 10, 40, 90])
    X = correlated(rng, n, p, rng.choice([0, 1, 3])) * (rng.random((n, p)) < rng.choice([1, 0.3]))
    y = draw_target(rng, X, loss)
    options = {
        "loss": loss,
        "alpha": 10 ** rng.uniform(-4, -0.5),
        "l1_ratio": rng.choice([0, 0.5, 1]),
        "standardize": rng.random() < 0.3,
        "fit_intercept": rng.random() < 0.8,
    }
    if rng.random() < 0.4:
        X *= 10 ** rng.uniform(-3, 3, p)
    if rng.random() < 0.2 and options["fit_intercept"]:
        X += 10 ** rng.uniform(0, 4, p) * (rng.random(p) < 0.3)
    if rng.random() < 0.4:
        options["sample_weight"] = np.r_[np.ones(3), rng.integers(0, 4, n - 3)]
    if rng.random() < 0.3:
        options["offset"] = rng.standard_normal((n, 3) if loss == "multinomial" else n)
    if rng.random() < 0.3:
        options["penalty_factor"] = rng.uniform(0.2, 2, p)
        options["penalty_factor"][0] *= n < 300 and loss != "squared"  # too few rows would separate
    if rng.random() < 0.3:
        options["bounds"] = rng.choice([-np.inf, -0.2, 0], p), rng.choice([np.inf, 0.3], p)
    return X.astype(rng.choice([np.float64, np.float32], p=[0.7, 0.3])), y, options
