"""Calls other than a single fit, each against its usual alternative.

An operation returns three functions: ogive's call; `peer(name, threads)`, which gives a peer's
`call(tol)`; and one that turns either call's result into numbers, on which the two must agree.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn import linear_model
from sklearn.model_selection import KFold, StratifiedKFold

import ogive

from .peers import INTERCEPT_SCALING, MAX_ITER, PEERS
from .synthetic import dense, embeddings, text
from .task import ACCURACY

L2_SOLVERS = [f"sklearn {name}" for name in ("newton-cholesky", "lbfgs", "newton-cg", "liblinear")]
CV_AGREEMENT = 1e-4  # held-out scores are first order in the error that ACCURACY leaves
COMPARED_NUMBERS = 1000


@dataclass(frozen=True)
class Operation:
    make: Callable
    about: str
    peers: list[str]
    target: float | None = None  # the least speed-up aimed for
    accuracy: float = ACCURACY
    busy_core: bool = False

    @property
    def tuned(self):
        """Whether its peers iterate to a tolerance."""
        return self.accuracy == CV_AGREEMENT or self.peers == L2_SOLVERS


def sample(result):
    return np.ravel(result)[:COMPARED_NUMBERS]


def nothing(result):
    """For a peer that is only a yardstick, and computes something else."""
    return []


def plain(call):
    """A peer with no settings."""
    return lambda name, threads: lambda tol: call()


def sigmoid(rng, size):
    z = 5 * rng.standard_normal(size)
    return partial(ogive.sigmoid, z), plain(partial(expit, z)), sample


def numpy_step(X, y, coef, intercept, rate, l2):
    scores = X @ coef + intercept
    cost = np.mean(np.logaddexp(0, scores) - y * scores) + l2 / 2 * coef @ coef
    residual = expit(scores) - y
    gradient = residual @ X / len(y) + l2 * coef
    return coef - rate * gradient, intercept - rate * residual.mean(), cost


def gradient_step(rng, n, p):
    task = dense(rng, n, p)
    arguments = (task.X, task.y.astype(float), rng.standard_normal(p) / p**0.5, 0.1, 0.5)
    ours, theirs = (partial(f, *arguments, l2=0.01) for f in (ogive.gradient_step, numpy_step))
    return ours, plain(theirs), np.hstack


def pass_over_data(rng):
    ours, _, _ = gradient_step(rng, 500_000, 100)
    X, _, coef, *_ = ours.args
    return ours, plain(lambda: X @ coef), nothing


def tall_fit(rng):
    task = dense(rng, 500_000, 100, correlation=0.5, l2=1)
    coef = rng.standard_normal(100)
    return task.fit, plain(lambda: task.X @ coef), nothing


def gradient_descent(rng, n, p, steps=200, rate=0.5):
    task = dense(rng, n, p, l2=0.5)
    y = task.y.astype(float)

    def loop():
        coef, intercept = np.zeros(p), 0.0
        for _ in range(steps):
            coef, intercept, _ = numpy_step(task.X, y, coef, intercept, rate, task.l2 / n)
        return coef, intercept

    ours = partial(task.fit, solver=ogive.GradientDescent(rate), tol=0, max_iter=steps)
    return ours, plain(loop), lambda fit: np.append(*fit)


def small_fit(rng, entry):
    task = dense(rng, 100, 5, l2=1)
    alpha = float(task.alphas[0])

    def solve():
        solution = ogive.solve(task.X, task.y, alpha=alpha)
        return solution.coef, solution.intercept

    def peer(name, threads):
        return PEERS[name](task, threads)

    return solve if entry == "solve" else task.fit, peer, lambda fit: [task.objective(*fit)]


def small_batch(rng):
    tasks = [dense(rng, 100, 5, l2=1) for _ in range(300)]
    X, y = np.stack([task.X for task in tasks]), np.stack([task.y for task in tasks])

    def ours():
        solution = ogive.solve_many(X, y, alpha=tasks[0].alphas[0])
        return zip(solution.coef, solution.intercept, strict=True)

    def peer(name, threads):
        fits = [PEERS[name](task, threads) for task in tasks]
        return lambda tol: [fit(tol) for fit in fits]

    return ours, peer, lambda fits: [t.objective(*fit) for t, fit in zip(tasks, fits, strict=True)]


def resamples(rng):
    task = embeddings(rng, 10_000, 768, 2, dtype="f4")
    weights = rng.poisson(1.0, (25, len(task.y))).astype(float)
    options = {"X": task.X, "y": task.y, "alpha": 1e-5}

    def ours():
        return ogive.solve_many(sample_weight=weights, **options).objective

    def one_by_one():
        return [ogive.solve(sample_weight=each, **options).objective for each in weights]

    return ours, plain(one_by_one), np.array


def prediction(rng, make, one_row=False):
    task = make(rng)
    model = ogive.LogisticRegression().fit(task.X[:2000], task.y[:2000])
    X = task.X[:1] if one_row else task.X
    ours, theirs = model.predictor() if one_row else model, model.to_sklearn()
    return partial(ours.predict_proba, X), plain(partial(theirs.predict_proba, X)), sample


def cross_validation(task, estimator, shared, peer_options, answer):
    """Both libraries' class of the name `estimator`, on the same grid and folds."""

    def peer(name, threads):
        def call(tol):
            options = peer_options(name.split()[1], tol, threads)
            return getattr(linear_model, estimator)(**shared, **options).fit(task.X, task.y)

        if threads > 1:
            call(1.0)  # starts joblib's processes
        return call

    return lambda: getattr(ogive, estimator)(**shared).fit(task.X, task.y), peer, answer


def logistic_cv(rng, n, p, l1_ratio):
    task = dense(rng, n, p, correlation=0.5, informative=p // 4)
    shared = {"Cs": np.geomspace(3e-3, 30, 20), "l1_ratios": (l1_ratio,), "cv": StratifiedKFold(5)}

    def options(solver, tol, threads):
        own = {"solver": solver, "tol": tol, "n_jobs": threads, "max_iter": MAX_ITER}
        own |= {"intercept_scaling": INTERCEPT_SCALING, "random_state": 0}
        return own | {"scoring": "neg_log_loss", "use_legacy_attributes": False}

    return cross_validation(
        task, "LogisticRegressionCV", shared, options, lambda model: model.scores_.mean(axis=0)
    )


def lasso_cv(rng):
    task = dense(rng, 20_000, 200, correlation=0.7, informative=50, loss="squared")
    shared = {"alphas": task.with_path(1e-3).alphas, "cv": KFold(5)}

    def options(solver, tol, threads):
        return {"tol": tol, "n_jobs": threads, "max_iter": MAX_ITER}

    return cross_validation(
        task, "LassoCV", shared, options, lambda model: model.mse_path_.mean(axis=1)
    )


def ridge_cv(rng):
    task = dense(rng, 20_000, 200, correlation=0.7, loss="squared")
    shared = {"alphas": np.geomspace(0.01, 1e4, 20)}
    return cross_validation(task, "RidgeCV", shared, lambda *_: {}, lambda model: model.coef_)


def beside_busy_core(rng, n, p):
    task = dense(rng, n, p, correlation=0.5, l2=1)
    return task.fit, plain(partial(task.fit, n_jobs=1)), lambda fit: [task.objective(*fit)]


NUMPY, PRODUCT, EXPIT = ["NumPy"], ["NumPy X @ w"], ["SciPy expit"]
PREDICT = ["sklearn predict_proba"]

OPERATIONS = {
    "kernel-sigmoid": Operation(
        partial(sigmoid, size=10**6), "a million values; the aim is 5× with AVX-512", EXPIT, 3
    ),
    "kernel-sigmoid-short": Operation(partial(sigmoid, size=10**4), "10,000 values", EXPIT, 3),
    "kernel-step": Operation(
        partial(gradient_step, n=500_000, p=20), "`gradient_step`, 500,000 × 20", NUMPY, 3
    ),
    "kernel-pass": Operation(pass_over_data, "value and gradient, 500,000 × 100", PRODUCT, 0.8),
    "kernel-tall-fit": Operation(tall_fit, "a whole L2 fit, 500,000 × 100", PRODUCT, 0.1),
    "descent-small": Operation(
        partial(gradient_descent, n=500, p=30), "200 steps, 500 × 30", NUMPY
    ),
    "descent-tall": Operation(
        partial(gradient_descent, n=50_000, p=20), "200 steps, 50,000 × 20", NUMPY
    ),
    "small-solve": Operation(partial(small_fit, entry="solve"), "`solve`, 100 × 5", L2_SOLVERS, 15),
    "small-fit": Operation(partial(small_fit, entry="fit"), "`fit`, 100 × 5", L2_SOLVERS, 3),
    "small-batch": Operation(small_batch, "`solve_many`, 300 fits of 100 × 5", L2_SOLVERS, 50),
    "resamples": Operation(
        resamples, "`solve_many`, 25 weightings of 10,000 × 768", ["ogive.solve"]
    ),
    "predict-one-row": Operation(
        partial(prediction, make=partial(dense, n=2000, p=30), one_row=True),
        "`predictor()`, 1 × 30",
        PREDICT,
        25,
    ),
    "predict-dense": Operation(
        partial(prediction, make=partial(dense, n=500_000, p=30)), "500,000 × 30", PREDICT, 1.5
    ),
    "predict-sparse": Operation(
        partial(prediction, make=partial(text, n=200_000, p=50_000, per_row=30)),
        "200,000 × 50,000, sparse",
        PREDICT,
        1.5,
    ),
    "predict-classes": Operation(
        partial(prediction, make=partial(embeddings, n=30_000, p=256, classes=20)),
        "30,000 × 256, 20 classes",
        PREDICT,
        1.5,
    ),
    "cv-logistic-l2": Operation(
        partial(logistic_cv, n=20_000, p=50, l1_ratio=0.0),
        "5 folds, 20 strengths, 20,000 × 50",
        L2_SOLVERS,
        5,
        CV_AGREEMENT,
    ),
    "cv-logistic-l1": Operation(
        partial(logistic_cv, n=3000, p=50, l1_ratio=1.0),
        "5 folds, 20 strengths, 3,000 × 50",
        ["sklearn liblinear", "sklearn saga"],
        5,
        CV_AGREEMENT,
    ),
    "cv-lasso": Operation(
        lasso_cv, "5 folds, 100 strengths, 20,000 × 200", ["sklearn LassoCV"], None, CV_AGREEMENT
    ),
    "cv-ridge": Operation(
        ridge_cv, "leave one out, 20 strengths, 20,000 × 200", ["sklearn RidgeCV"]
    ),
    **{
        f"busy-core-{n}": Operation(
            partial(beside_busy_core, n=n, p=50),
            f"a fit of {n:,} × 50 while another process spins",
            ["n_jobs=1"],
            1 / 1.5,
            busy_core=True,
        )
        for n in (10_000, 200_000)
    },
}
