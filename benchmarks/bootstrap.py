"""`ogive.bootstrap` against a loop over scikit-learn's fits, at equal accuracy.

    python -m benchmarks.bootstrap [--one-thread]

The loop copies each resample's rows, fits, and scores the fit on them and on all rows, as a
correction for optimism needs. It uses the solver and tolerance that reach the accuracy soonest.
The last column leaves the scoring out of the loop, though ogive's time still includes it.
"""

import sys
import warnings
from dataclasses import replace
from time import perf_counter

import numpy as np
from sklearn import linear_model, metrics
from threadpoolctl import threadpool_limits

import ogive

from .synthetic import dense
from .task import ACCURACY

N_RESAMPLES = 200
LOOPED = 20  # the loop's time is scaled up from so many
TOLERANCES = 10.0 ** -np.arange(1, 9)
SOLVERS = {
    0.0: ["lbfgs", "newton-cholesky", "newton-cg"],
    1.0: ["liblinear", "saga", "newton-cd", "newton-cd-gram"],
}
CASES = [(500, 10, 0.0), (5000, 30, 0.0), (5000, 30, 1.0), (20_000, 50, 0.0), (20_000, 50, 1.0)]


def their_model(task, solver, tol):
    options = {"C": task.C, "l1_ratio": task.l1_ratio, "solver": solver, "tol": tol}
    if linear_model.LogisticRegression().get_params().get("penalty") == "l2":  # before 1.8
        options["penalty"] = "l1" if task.l1 else "l2"
    return linear_model.LogisticRegression(**options, intercept_scaling=100, max_iter=1000)


def accurate_models(task, draws):
    """Each solver that this scikit-learn has, at its loosest tolerance that is accurate."""
    resamples = [replace(task, X=task.X[rows], y=task.y[rows]) for rows in draws]
    optima = [each.objective(*each.fit(tol=1e-12)) for each in resamples]

    def is_accurate(model):
        fits = (model.fit(each.X, each.y) for each in resamples)
        return all(
            each.objective(fit.coef_, fit.intercept_) <= optimum * (1 + ACCURACY)
            for each, fit, optimum in zip(resamples, fits, optima, strict=True)
        )

    for solver in SOLVERS[task.l1_ratio]:
        models = (their_model(task, solver, tol) for tol in TOLERANCES)
        try:
            yield next(filter(is_accurate, models))
        except (StopIteration, ValueError):
            continue


def loop_seconds(task, model, draws):
    """The seconds of the fits alone, and with their scores, for all the resamples."""
    fitting, started = 0.0, perf_counter()
    for rows in draws:
        before = perf_counter()
        model.fit(task.X[rows], task.y[rows])
        fitting += perf_counter() - before
        chances = model.predict_proba(task.X)[:, 1]
        for score in (metrics.log_loss, metrics.roc_auc_score, metrics.brier_score_loss):
            score(task.y, chances), score(task.y[rows], chances[rows])
    return np.array([fitting, perf_counter() - started]) * N_RESAMPLES / len(draws)


def our_seconds(task, n_jobs):
    started = perf_counter()
    model = ogive.LogisticRegression(C=task.C, l1_ratio=task.l1_ratio)
    ogive.bootstrap(model, task.X, task.y, n_resamples=N_RESAMPLES, n_jobs=n_jobs)
    return perf_counter() - started


def main(n_jobs):
    warnings.simplefilter("ignore")  # scikit-learn's, at the tolerances that fall short
    print("| problem | ogive | loop | its solver | ratio (aim: 20) | to its fits alone |")
    print("|---|---|---|---|---|---|")
    for n, p, l1_ratio in CASES:
        rng = np.random.default_rng(0)
        task = dense(rng, n, p, correlation=0.5, informative=p // 3, l2=1.0)
        task = task.with_l1(0.02) if l1_ratio else task
        draws = rng.integers(n, size=(LOOPED, n))
        ours = min(our_seconds(task, n_jobs) for _ in range(3))
        with threadpool_limits(1):  # BLAS threads slow fits of this size down
            models = list(accurate_models(task, draws[:3]))
            best = min(models, key=lambda model: loop_seconds(task, model, draws[:3])[0])
            fitting, whole = loop_seconds(task, best, draws)
        print(
            f"| {n:,} × {p}, L{2 - int(l1_ratio)} | {ours:.3f} s | {whole:.2f} s | {best.solver}, "
            f"tol {best.tol:g} | {whole / ours:.1f}× | {fitting / ours:.1f}× |"
        )


if __name__ == "__main__":
    main(1 if "--one-thread" in sys.argv else None)
