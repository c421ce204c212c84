"""Problems on real data."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from .task import Task

BUNDLED = "cancer"  # the one data set that needs no folder


def read(folder, name, target="y", loss="logistic", **settings):
    """A task on `folder/name.npz`, which holds a dense `X` or the arrays of a CSR matrix."""
    if name == BUNDLED:
        from sklearn.datasets import load_breast_cancer

        return Task(*load_breast_cancer(return_X_y=True), **settings)
    with np.load(Path(folder) / f"{name}.npz") as file:
        if "X" in file:
            X = np.ascontiguousarray(file["X"], dtype=float)
        else:
            indices, indptr = (file[key].astype(np.int32) for key in ("indices", "indptr"))
            X = sparse.csr_matrix((file["data"].astype(float), indices, indptr), file["shape"])
        y = file[target].astype(float if loss == "squared" else int)
    if loss == "multinomial":
        y = np.unique(y, return_inverse=True)[1]
    return Task(X, y, loss, **settings)


def standardised(task):
    spread = task.X.std(axis=0)
    return replace(task, X=(task.X - task.X.mean(axis=0)) / np.where(spread > 0, spread, 1))


def tfidf(task):
    from sklearn.feature_extraction.text import TfidfTransformer

    return replace(task, X=sparse.csr_matrix(TfidfTransformer().fit_transform(task.X)))


def pixels(task, rows=None):
    return replace(task, X=task.X[:rows] / 255, y=task.y[:rows])


CLASSES = {"target": "y_multi", "loss": "multinomial"}
SQUARED = {"loss": "squared"}

# name: (data set, how to read it, what to do to it)
REAL = {
    "cancer-l2": ("cancer", {"l2": 1}, standardised),
    "cancer-raw-l2": ("cancer", {"l2": 1}, None),
    "cancer-l1": ("cancer", {}, lambda t: standardised(t).with_l1(0.01)),
    "spambase-raw-l2": ("spambase", {"l2": 1}, None),
    "ijcnn1-l2": ("ijcnn1", {"l2": 1}, None),
    "ijcnn1-l1": ("ijcnn1", {}, lambda t: t.with_l1(0.01)),
    "flights-raw-l2": ("flights", {"l2": 1}, None),
    "fashion-l2": ("fashion_mnist", {"l2": 1}, pixels),
    "fashion-l1": ("fashion_mnist", {}, lambda t: pixels(t).with_l1(0.01)),
    "arcene-l2": ("arcene", {"l2": 1}, standardised),
    "arcene-l1": ("arcene", {}, lambda t: standardised(t).with_l1(0.02)),
    "prostate-enet": ("prostate_ge", {}, lambda t: standardised(t).with_l1(0.02, 0.02)),
    "a9a-l2": ("a9a", {"l2": 1}, None),
    "w8a-l1": ("w8a", {}, lambda t: t.with_l1(0.01)),
    "flights-onehot-l2": ("flights_onehot", {"l2": 1}, None),
    "imdb-l2": ("imdb", {"l2": 0.1}, tfidf),
    "imdb-l1": ("imdb", {}, lambda t: tfidf(t).with_l1(0.01)),
    "news20-nointercept-l2": ("news20", {"l2": 1, "fit_intercept": False}, tfidf),
    "news20-l1": ("news20", {}, lambda t: tfidf(t).with_l1(0.01)),
    "fashion10-l2": ("fashion_mnist", {"l2": 10, **CLASSES}, lambda t: pixels(t, 10_000)),
    "news20x20-l2": ("news20", {"l2": 1, **CLASSES}, tfidf),
    "khan4-l1": ("khan", CLASSES, lambda t: standardised(t).with_l1(0.02)),
    "diamonds-ridge": ("diamonds", {"l2": 1, **SQUARED}, None),
    "ames-lasso": ("ames", SQUARED, lambda t: standardised(t).with_l1(0.001)),
    "path-spambase": ("spambase", {}, lambda t: standardised(t).with_path(0.001)),
    "path-ijcnn1": ("ijcnn1", {}, lambda t: standardised(t).with_path(0.001)),
    "path-arcene": ("arcene", {}, lambda t: standardised(t).with_path(0.01)),
    "path-imdb": ("imdb", {}, lambda t: tfidf(t).with_path(0.01)),
    "path-ames": ("ames", SQUARED, lambda t: standardised(t).with_path(0.001)),
}


def needs_folder(name):
    return name in REAL and REAL[name][0] != BUNDLED


def build(name, folder):
    data_set, settings, prepare = REAL[name]
    task = read(folder, data_set, **settings)
    return prepare(task) if prepare else task
