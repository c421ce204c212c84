"""Seeded problems. Each is a function of a random generator."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import expit

from .task import Task

SIGNAL = 2.0  # the spread of the true scores: about 78% accuracy on balanced classes
TOPICS = 20


def labelled(rng, X, *, classes=2, loss="logistic", informative=None, shift=0.0, **settings):
    """A task whose targets follow a random linear model on X's first `informative` columns."""
    coef = np.zeros((X.shape[1], 1 if classes == 2 else classes), dtype=X.dtype)
    coef[:informative] = rng.standard_normal(coef[:informative].shape)
    scores = np.asarray(X @ coef, dtype=float)
    scores = SIGNAL * (scores - scores.mean(axis=0)) / scores.std() + shift
    if classes > 2:
        y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        return Task(X, y, "multinomial", **settings)
    scores = scores[:, 0] + settings.get("offset", 0)
    if loss == "squared":
        return Task(X, scores + rng.standard_normal(len(scores)), loss, **settings)
    return Task(X, (rng.random(len(scores)) < expit(scores)).astype(int), **settings)


def dense(rng, n, p, *, correlation=0.0, dtype=float, order="C", **settings):
    """Standard normal columns, each correlated with the one before."""
    columns = rng.standard_normal((p, n), dtype=dtype)
    if correlation:
        for j in range(1, p):
            columns[j] = correlation * columns[j - 1] + (1 - correlation**2) ** 0.5 * columns[j]
    return labelled(rng, np.asarray(columns.T, order=order), **settings)


def weighted(rng, n, p, **settings):
    return dense(rng, n, p, weight=rng.lognormal(size=n), **settings)


def with_offset(rng, n, p, **settings):
    return dense(rng, n, p, offset=rng.normal(size=n), **settings)


def raw(rng, n, p, **settings):
    """Columns as in a business table: uncentred, on scales from 0.01 to 1,000, a third skewed."""
    task = dense(rng, n, p, correlation=0.5, **settings)
    task.X[:, ::3] = np.exp(task.X[:, ::3])
    return replace(task, X=(task.X + rng.uniform(0, 5, p)) * 10 ** rng.uniform(-2, 3, p))


def text(rng, n, p, per_row, *, layout="csr", **settings):
    """Unit rows of `per_row` words with Zipf-like frequencies; half follow the row's topic."""
    span = p - per_row
    ranks = (100 * ((span / 100 + 1) ** rng.random((n, per_row)) - 1)).astype(np.int32)
    ranks[:, ::2] += span // TOPICS * rng.integers(TOPICS, size=(n, 1), dtype=np.int32)
    columns = np.sort(ranks % span, axis=1) + np.arange(per_row, dtype=np.int32)  # all distinct
    values = rng.lognormal(sigma=0.5, size=columns.shape)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    indptr = per_row * np.arange(n + 1, dtype=np.int32)
    X = sparse.csr_matrix((values.ravel(), columns.ravel(), indptr), shape=(n, p))
    return labelled(rng, X.asformat(layout), **settings)


def embeddings(rng, n, p, classes, *, dtype=float, **settings):
    """Unit vectors around class centres, with a common mean and a decaying spectrum."""
    y = np.unique(rng.integers(classes, size=n), return_inverse=True)[1]  # no class is empty
    latent = 0.2 * rng.standard_normal((classes, p))[y] + rng.standard_normal((n, p)) + 0.5
    X = (latent / np.sqrt(np.arange(1, p + 1))) @ rng.standard_normal((p, p))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return Task(X.astype(dtype), y, "multinomial", **settings)


def in_frame(task):
    import pandas as pd

    return replace(task, X=pd.DataFrame({f"x{j}": column for j, column in enumerate(task.X.T)}))


FRESH = {
    "fresh-tiny-l2": lambda r: dense(r, 50, 2, l2=1, times_conversion=True),
    "fresh-small-raw-l1": lambda r: raw(r, *r.about(400, 20), l1=1),
    "fresh-5m-rows-l2": lambda r: dense(r, *r.about(5_000_000, 10), correlation=0.5, l2=1),
    "fresh-raw-weak-l2": lambda r: raw(r, *r.about(150_000, 40), l2=1e-3),
    "fresh-strong-l1": lambda r: dense(r, *r.about(50_000, 200), informative=20).with_l1(0.2),
    "fresh-rare-l2": lambda r: dense(r, *r.about(300_000, 30), correlation=0.5, shift=-9, l2=1),
    "fresh-correlated-l2": lambda r: dense(r, *r.about(20_000, 300), correlation=0.99, l2=0.1),
    "fresh-correlated-enet": lambda r: dense(r, *r.about(5000, 300), correlation=0.95).with_l1(
        0.005, 0.005
    ),
    "fresh-square-l2": lambda r: dense(r, *r.about(4000, 1500), correlation=0.7, l2=10),
    "fresh-square-weak-l1": lambda r: dense(r, *r.about(2000, 2000), informative=300).with_l1(0.03),
    "fresh-wide-strong-l2": lambda r: dense(r, *r.about(400, 20_000), correlation=0.7, l2=1000),
    "fresh-fortran-wide-l1": lambda r: dense(
        r, *r.about(300, 20_000), order="F", informative=20
    ).with_l1(0.1),
    "fresh-float32-l2": lambda r: dense(
        r, *r.about(200_000, 100), correlation=0.7, dtype="f4", l2=1
    ),
    "fresh-frame-l2": lambda r: in_frame(raw(r, *r.about(100_000, 30), l2=1)),
    "fresh-csc-l1": lambda r: text(r, *r.about(50_000, 100_000), 40, layout="csc").with_l1(0.02),
    "fresh-1m-columns-l2": lambda r: text(r, *r.about(60_000, 1_000_000), 50, l2=0.3),
    "fresh-3-classes-l1": lambda r: dense(
        r, *r.about(10_000, 60), correlation=0.5, classes=3
    ).with_l1(0.01),
    "fresh-8-classes-sparse-l2": lambda r: text(r, *r.about(20_000, 20_000), 30, classes=8, l2=1),
    "fresh-10-classes-768-l2": lambda r: embeddings(r, *r.about(8000, 768), 10, dtype="f4", l2=0.1),
    "fresh-100-classes-256-l2": lambda r: embeddings(r, *r.about(10_000, 256), 100, l2=0.1),
    "fresh-weights-l1": lambda r: weighted(r, *r.about(50_000, 60), l1=50),
    "fresh-bounds-l2": lambda r: dense(
        r, *r.about(30_000, 80), correlation=0.5, bounds=(0, 0.3), l2=1
    ),
    "fresh-offset-l2": lambda r: with_offset(r, *r.about(100_000, 40), l2=1),
    "fresh-ridge": lambda r: raw(r, *r.about(100_000, 150), loss="squared", l2=1),
    "fresh-sparse-lasso": lambda r: text(r, *r.about(30_000, 50_000), 40, loss="squared").with_l1(
        0.05
    ),
    "fresh-path": lambda r: dense(
        r, *r.about(5000, 200), correlation=0.7, informative=30
    ).with_path(0.01),
}

# Linear probes: many classes on embeddings, as narrow floats.
PROBES = {
    "probe-10-float32": lambda r: embeddings(r, *r.about(20_000, 768), 10, dtype="f4", l2=1),
    "probe-10-float16": lambda r: embeddings(r, *r.about(15_000, 384), 10, dtype="f2", l2=0.1),
    "probe-100-float32": lambda r: embeddings(r, *r.about(10_000, 512), 100, dtype="f4", l2=1),
    "probe-100-float16": lambda r: embeddings(r, *r.about(6000, 384), 100, dtype="f2", l2=0.3),
    "probe-1000-float32": lambda r: embeddings(r, *r.about(8000, 128), 1000, dtype="f4", l2=1),
    "probe-few-shot": lambda r: embeddings(r, *r.about(800, 1024), 50, dtype="f4", l2=0.1),
}

# Fitted by ogive alone. A growth problem is a function of the generator and a size factor.
GROWTH = {
    "rows": lambda r, k: dense(r, 50_000 * k, 50, correlation=0.5, l2=1),
    "columns": lambda r, k: dense(r, 20_000, 100 * k, correlation=0.5, l2=1),
    "wide-columns": lambda r, k: dense(r, 300, 5000 * k, informative=20).with_l1(0.1),
    "non-zeros": lambda r, k: text(r, 50_000, 50_000, 10 * k, l2=1),
}
MEMORY = {
    "memory-c-order": lambda r: dense(r, 400_000, 100, l2=1),
    "memory-fortran": lambda r: dense(r, 400_000, 100, order="F", l2=1),
    "memory-float32": lambda r: dense(r, 400_000, 100, dtype="f4", l2=1),
    "memory-sparse-million": lambda r: text(r, 1_000_000, 1_000_000, 30, l2=1),
}
SIZES = MEMORY | {
    f"growth-{name}-{factor}x": lambda r, make=make, factor=factor: make(r, factor)
    for name, make in GROWTH.items()
    for factor in (1, 10)
}
