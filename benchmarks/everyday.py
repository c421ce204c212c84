"""What changing the import gives: the same call on ogive and scikit-learn, both at their defaults.

A case is a function of a random generator, whose seed also redraws the sizes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module

import numpy as np
from scipy import sparse

from .synthetic import dense, embeddings, labelled, text
from .task import ACCURACY

THEIRS = "sklearn defaults"
LIBRARIES = {"ogive": "ogive", THEIRS: "sklearn.linear_model"}
SCORE_SLACK = 1e-2  # a fit that stops early can score a little better on held-out rows
SINGLE_SLACK = 1e-4  # scikit-learn predicts for float32 rows in float32


@dataclass(frozen=True)
class Case:
    call: Callable  # of a library's module, and of options for ogive
    loss: Callable  # of the call's result; lower is better
    shape: tuple[int, int]
    slack: float = ACCURACY  # how far below ogive's loss scikit-learn's may be
    takes_tol: bool = False

    def by(self, contestant):
        return partial(self.call, import_module(LIBRARIES[contestant]))


def fitting(estimator, X, y, **settings):
    return lambda library, **tol: getattr(library, estimator)(**settings, **tol).fit(X, y)


def logistic(task, X=None, labels=None):
    """`X` and `labels` are the task's, in another form."""
    X, y = task.X if X is None else X, task.y if labels is None else labels[task.y]
    call = fitting("LogisticRegression", X, y, C=task.C)

    def loss(model):
        return task.objective(model.coef_, model.intercept_)

    return Case(call, loss, X.shape, takes_tol=True)


def least_squares(X, y, l1=0.0, l2=0.0):
    """`l1` is Lasso's alpha and `l2` is Ridge's."""

    def loss(model):
        coef = model.coef_.astype(float)
        errors = X @ coef.T + model.intercept_ - y
        return (np.sum(errors**2) + l2 * np.sum(coef**2)) / 2 + l1 * len(y) * np.abs(coef).sum()

    return Case(fitting("Lasso" if l1 else "Ridge", X, y, alpha=l1 or l2), loss, X.shape)


def searching(estimator, X, y, **settings):
    def loss(model):
        if hasattr(model, "mse_path_"):
            return model.mse_path_.mean(axis=-1).min()
        if hasattr(model, "best_score_"):
            return -np.mean(model.best_score_)
        scores = model.scores_  # scikit-learn's may be a dict, with the same array for each class
        return -np.mean(
            next(iter(scores.values())) if isinstance(scores, dict) else scores, 0
        ).max()

    return Case(fitting(estimator, X, y, **settings), loss, X.shape, SCORE_SLACK)


def logistic_search(task):
    return searching("LogisticRegressionCV", task.X, task.y, Cs=10, scoring="neg_log_loss")


def predicting(task, method, X=None, labels=None, rows=None):
    """Both libraries hold ogive's coefficients, scikit-learn in the dtype it would fit them in."""
    import ogive

    X, y = task.X if X is None else X, task.y if labels is None else labels[task.y]
    ours = ogive.LogisticRegression(tol=1e-2).fit(X[:4000], y[:4000])
    theirs, part = ours.to_sklearn(), X[:rows]
    theirs.coef_ = theirs.coef_.astype(task.X.dtype)
    theirs.intercept_ = theirs.intercept_.astype(task.X.dtype)

    def call(library):
        return getattr(ours if library is ogive else theirs, method)(part)

    def loss(found):
        return 1.0 + (np.mean(found != y[:rows]) if method == "predict" else found.max(1).mean())

    return Case(call, loss, part.shape, SINGLE_SLACK)


def tall(rng, n, p, **settings):
    return dense(rng, *rng.about(n, p), correlation=0.5, informative=30, **settings)


def regression(rng, n, p, n_targets=None, **settings):
    task = tall(rng, n, p, loss="squared", **settings)
    if n_targets is None:
        return task.X, task.y.astype(task.X.dtype)
    mixing = rng.standard_normal((10, *rng.about(n_targets)))
    signal = task.X[:, :10] @ mixing
    return task.X, signal + 3 * rng.standard_normal(signal.shape)


def mixed_frame(rng, n, library):
    """A task, and its X as a table of floats, integers and booleans."""
    X = rng.standard_normal((*rng.about(n), 18))
    columns = [*X.T[:6], *np.rint(2 * X.T[6:12]).astype(int), *(X.T[12:] > 0.5)]
    frame = import_module(library).DataFrame({f"x{j}": each for j, each in enumerate(columns)})
    return labelled(rng, np.column_stack(columns), l2=1), frame


def probe(rng, n, p, classes, dtype):
    return embeddings(rng, *rng.about(n, p, classes), dtype=dtype, l2=1)


def small_integers(rng, n, p, dtype, highest, l2):
    """Pixels or genotypes: neighbouring columns are alike."""
    task = dense(rng, *rng.about(n, p), correlation=0.8, dtype="f4", informative=100, l2=l2)
    return replace(task, X=np.clip((task.X + 1) * highest / 3, 0, highest).astype(dtype))


def words(rng, n, **settings):
    return text(rng, *rng.about(n, 50_000, 100), **settings)


def word_counts(rng, n):
    task = words(rng, n, l2=1)
    task.X.data = np.ceil((task.X.data * 10) ** 2)
    return task


def one_hot(rng, n, width=None):
    """Fields of few to many levels, side by side or hashed into `width` columns."""
    (n,) = rng.about(n)
    n_levels = np.geomspace(4, 4000 if width is None else 80_000, 12).astype(int)
    levels = (n_levels ** rng.random((n, 12))).astype(int) + np.cumsum(n_levels) - n_levels
    total = n_levels.sum()
    columns = levels if width is None else rng.integers(width, size=total)[levels]
    places = np.repeat(np.arange(n), 12), columns.ravel()
    X = sparse.csr_matrix((np.ones(columns.size), places), (n, width or total))
    return labelled(rng, X, l2=1)


def one_vs_rest(rng):
    from sklearn.multiclass import OneVsRestClassifier

    X = words(rng, 8000).X
    tasks = [labelled(rng, X, shift=-4, l2=0.1) for _ in range(*rng.about(20))]
    Y = np.column_stack([task.y for task in tasks])

    def call(library):
        return OneVsRestClassifier(library.LogisticRegression(C=10)).fit(X, Y)

    def loss(model):
        fits = zip(tasks, model.estimators_, strict=True)
        return sum(task.objective(fit.coef_, fit.intercept_) for task, fit in fits)

    return Case(call, loss, X.shape)


def arrays_of(task):
    return task.X, task.y


def predicting_on_frame(rng, n, rows=None):
    task, frame = mixed_frame(rng, n, "pandas")
    return predicting(task, "predict_proba", frame, rows=rows)


NAMES = np.array(["kept", "left"], dtype=object)
PER_TARGET = {"alphas": np.geomspace(1, 1e4, 8), "alpha_per_target": True}

EVERYDAY = {
    "everyday-text-labels": lambda r: logistic(tall(r, 400_000, 20, l2=1), labels=NAMES),
    "everyday-pandas": lambda r: logistic(*mixed_frame(r, 400_000, "pandas")),
    "everyday-polars": lambda r: logistic(*mixed_frame(r, 400_000, "polars")),
    "everyday-small-frame": lambda r: logistic(*mixed_frame(r, 600, "pandas")),
    "everyday-float16-classes": lambda r: logistic(probe(r, 15_000, 768, 10, "f2")),
    "everyday-100-classes": lambda r: logistic(probe(r, 15_000, 512, 100, "f4")),
    "everyday-1000-classes": lambda r: logistic(probe(r, 10_000, 256, 1000, "f4")),
    "everyday-uint8": lambda r: logistic(small_integers(r, 10_000, 800, "u1", 255, 1e4)),
    "everyday-int8-wide": lambda r: logistic(small_integers(r, 2000, 15_000, "i1", 2, 100)),
    "everyday-square": lambda r: logistic(tall(r, 4000, 3000, l2=1)),
    "everyday-words": lambda r: logistic(words(r, 20_000, l2=1)),
    "everyday-word-counts": lambda r: logistic(word_counts(r, 20_000)),
    "everyday-words-20-classes": lambda r: logistic(words(r, 5000, classes=20, l2=1)),
    "everyday-one-hot": lambda r: logistic(one_hot(r, 200_000)),
    "everyday-hashed": lambda r: logistic(one_hot(r, 100_000, 2**20)),
    "everyday-one-vs-rest": one_vs_rest,
    "everyday-cv-tall": lambda r: logistic_search(tall(r, 80_000, 40)),
    "everyday-cv-wide": lambda r: logistic_search(tall(r, 200, 5000)),
    "everyday-cv-words": lambda r: logistic_search(words(r, 5000)),
    "everyday-cv-classes": lambda r: logistic_search(probe(r, 3000, 200, 10, "f4")),
    "everyday-ridge-wide": lambda r: least_squares(*regression(r, 1000, 15_000), l2=1),
    "everyday-ridge-square": lambda r: least_squares(*regression(r, 4000, 2500), l2=1),
    "everyday-ridge-float32": lambda r: least_squares(
        *regression(r, 100_000, 250, dtype="f4"), l2=1
    ),
    "everyday-ridge-words": lambda r: least_squares(
        *arrays_of(words(r, 20_000, loss="squared")), l2=1
    ),
    "everyday-ridge-targets": lambda r: least_squares(*regression(r, 3000, 600, 1500), l2=1),
    "everyday-ridgecv-wide": lambda r: searching("RidgeCV", *regression(r, 800, 10_000)),
    "everyday-ridge-wide-targets": lambda r: least_squares(*regression(r, 800, 4000, 400), l2=1),
    "everyday-ridgecv-targets": lambda r: searching(
        "RidgeCV", *regression(r, 3000, 500, 800), **PER_TARGET
    ),
    "everyday-lasso-tall": lambda r: least_squares(*regression(r, 150_000, 100), l1=0.01),
    "everyday-lasso-wide": lambda r: least_squares(*regression(r, 500, 15_000), l1=0.1),
    "everyday-lasso-targets": lambda r: least_squares(*regression(r, 1000, 250, 150), l1=0.1),
    "everyday-lassocv-wide": lambda r: searching("LassoCV", *regression(r, 250, 4000)),
    "everyday-enetcv-tall": lambda r: searching(
        "ElasticNetCV", *regression(r, 20_000, 150), l1_ratio=[0.3, 0.7, 1.0]
    ),
    "everyday-predict-labels": lambda r: predicting(tall(r, 400_000, 20), "predict", labels=NAMES),
    "everyday-predict-pandas": lambda r: predicting_on_frame(r, 400_000),
    "everyday-predict-classes": lambda r: predicting(probe(r, 20_000, 512, 100, "f4"), "predict"),
    "everyday-row-pandas": lambda r: predicting_on_frame(r, 4000, rows=1),
    "everyday-row-classes": lambda r: predicting(
        probe(r, 4000, 384, 400, "f4"), "predict_proba", rows=1
    ),
    "everyday-row-hashed": lambda r: predicting(one_hot(r, 4000, 2**22), "predict_proba", rows=1),
}
