"""Cross-validation: a path on every fold, scored on the rows that the fold held out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ogive._fitting.fit import fit
from ogive._fitting.path import fit_path
from ogive._fitting.problem import Problem
from ogive._fitting.results import Path, Solution
from ogive._runtime.threads import thread_count
from ogive._selection.dataset import Dataset
from ogive._selection.pool import run_in_order

# A class that a fold never saw scores this far below one that it did. Its probability is then under
# the log loss's floor at every strength, so its rows cannot sway the choice.
_UNSEEN_CLASS_HANDICAP = 50.0

# From models (n_alphas, n_scores, n_features + 1; intercepts last) and rows to n_alphas scores.
PathScorer = Callable[[np.ndarray, np.ndarray], np.ndarray]

_THREADED_ENTRIES = 1 << 20  # one fit on this much keeps many threads busy


@dataclass(frozen=True)
class Search:
    """What to try, and how to run it."""

    strengths: np.ndarray  # (n_l1_ratios, n_alphas), in any order
    l1_ratios: np.ndarray
    summed: bool  # the strengths are set against the summed loss, as 1/C and Ridge's alpha are
    solver: Any
    n_jobs: int | None
    verbose: int
    keep_models: bool

    def alphas(self, problem: Problem) -> np.ndarray:
        """The strengths as `problem` takes them, set against its mean loss."""
        return self.strengths / problem.total_weight if self.summed else self.strengths


@dataclass
class FoldResults:
    """What the folds found. The leading axes are (n_folds, n_l1_ratios, n_alphas)."""

    scores: np.ndarray  # NaN where a fold holds out no weight
    n_iter: np.ndarray
    models: np.ndarray | None
    model_sum: np.ndarray  # over the folds that saw every class
    unseen: dict[int, np.ndarray] = field(default_factory=dict)  # classes with weight, by fold
    unconverged: Path | Solution | None = None  # the first

    def mean_model(self, index: tuple[int, int]) -> np.ndarray | None:
        """The folds' average model at one point of the grid: a good start for the refit."""
        complete = len(self.scores) - len(self.unseen)
        return self.model_sum[index] / complete if complete else None


@dataclass
class _FoldPath:
    models: np.ndarray
    n_iter: np.ndarray
    unseen: np.ndarray
    unconverged: Path | Solution | None = None
    scores: np.ndarray | None = None


def checked_splits(splits: Iterable[Any], data: Dataset) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each split as two arrays of row numbers. Rows with no weight are never scored."""
    rows, weighted = np.arange(len(data.y)), data.weights() > 0
    checked = []
    for fold, (train, test) in enumerate(splits):
        try:
            train, test = rows[train], rows[test]
        except IndexError as error:
            raise ValueError(f"Fold {fold} of cv does not list rows of X: {error}") from error
        if not weighted[train].any():
            raise ValueError(f"Fold {fold} of cv has no training row with a weight above zero.")
        checked.append((train, test[weighted[test]]))
    if not checked:
        raise ValueError("cv gave no folds. A generator of splits can be used only once.")
    return checked


def cross_validate(
    data: Dataset,
    splits: list[tuple[np.ndarray, np.ndarray]],
    search: Search,
    score: PathScorer,
    *,
    score_is_thread_safe: bool,
) -> FoldResults:
    """Fit and score every penalty on every fold. The result does not depend on `n_jobs`."""
    tasks = list(np.ndindex(len(splits), len(search.l1_ratios)))
    n_threads = thread_count(search.n_jobs)
    # A last round that would leave half the threads idle goes one fit at a time, on all of them.
    n_left = len(tasks) % n_threads
    is_large = data.problem.X.size >= _THREADED_ENTRIES
    n_together = len(tasks) - (
        n_left if n_left == 1 or (is_large and 2 * n_left <= n_threads) else 0
    )
    results = _empty_results(data, len(splits), search)

    def run(n_jobs: int, task: tuple[int, ...]) -> _FoldPath:
        (train, test), row = splits[task[0]], task[1]
        path = _fit_fold(data, data.fold_weights(train), search, row, n_jobs, on_point)
        if score_is_thread_safe and len(test):
            path.scores = score(path.models, test)
        return path

    def collect(task: tuple[int, ...], path: _FoldPath) -> None:
        test = splits[task[0]][1]
        if not score_is_thread_safe and len(test):
            path.scores = score(path.models, test)
        _record(results, task[0], task[1], path)

    with progress(results.scores.size * data.n_targets, search.verbose) as on_point:
        run_in_order(partial(run, 1), tasks[:n_together], collect, n_threads)
        run_in_order(partial(run, n_threads), tasks[n_together:], collect, 1)
    return results


@contextmanager
def progress(n_fits: int, verbose: int) -> Iterator[Callable[[], object]]:
    """Gives a function to call after each fit, which moves a bar if `verbose` asks for one."""
    if not verbose:
        yield lambda: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=n_fits, desc="Cross-validating", unit="fit") as bar:
        yield bar.update


def _empty_results(data: Dataset, n_folds: int, search: Search) -> FoldResults:
    shape = (n_folds, *search.strengths.shape)
    model_shape = (data.n_scores, data.problem.n_features + 1)
    return FoldResults(
        scores=np.full(shape, np.nan),
        n_iter=np.zeros(shape, dtype=np.int32),
        models=np.empty(shape + model_shape) if search.keep_models else None,
        model_sum=np.zeros(shape[1:] + model_shape),
    )


def _record(results: FoldResults, fold: int, row: int, path: _FoldPath) -> None:
    results.n_iter[fold, row] = path.n_iter
    if path.scores is not None:
        results.scores[fold, row] = path.scores
    if results.models is not None:
        results.models[fold, row] = path.models
    if len(path.unseen):
        results.unseen[fold] = path.unseen
    else:
        results.model_sum[row] += path.models
    results.unconverged = results.unconverged or path.unconverged


def _fit_fold(
    data: Dataset,
    weights: np.ndarray,
    search: Search,
    row: int,
    n_jobs: int | None,
    on_point: Callable[[], object],
) -> _FoldPath:
    n_alphas, n_classes = search.strengths.shape[1], 0
    seen = np.ones(1, dtype=bool)
    if data.classes is not None:
        n_classes = len(data.classes)
        seen = np.bincount(data.y.astype(np.intp), weights, n_classes) > 0
    path = _FoldPath(
        models=np.zeros((n_alphas, data.n_scores, data.problem.n_features + 1)),
        n_iter=np.ones(n_alphas, dtype=np.int32),  # finding a start optimal counts as one
        unseen=np.flatnonzero(~seen if data.weighted is None else data.weighted & ~seen),
    )
    if n_classes == 0 or np.count_nonzero(seen) > 1:
        fold = data.problem.replace(sample_weight=weights, n_jobs=n_jobs)
        _fill_path(path, fold, search, row, on_point)
    if n_classes == 2 and not seen.all():
        path.models[:, 0, -1] = _UNSEEN_CLASS_HANDICAP * (1 if seen[1] else -1)
    elif not seen.all():
        path.models[:, ~seen] = path.models[:, [seen.argmax()]]
        path.models[:, ~seen, -1] -= _UNSEEN_CLASS_HANDICAP
    return path


def _fill_path(
    path: _FoldPath,
    problem: Problem,
    search: Search,
    row: int,
    on_point: Callable[[], object],
) -> None:
    """Solve at every strength, and write the models into `path`."""
    models = path.models
    alphas, l1_ratio = search.alphas(problem)[row], float(search.l1_ratios[row])
    solved: list[Any]
    if search.solver == "auto":
        solved = [fit_path(problem, alphas, l1_ratio, on_point=on_point)]
        coefs, intercepts = solved[0].coefs, solved[0].intercepts
    else:  # textbook descent starts from zero at every strength
        solved = []
        for alpha in alphas.tolist():
            solved.append(fit(problem, alpha, l1_ratio, solver=search.solver))
            on_point()
        coefs, intercepts = [each.coef for each in solved], [each.intercept for each in solved]
    models[:, :, :-1] = np.reshape(coefs, (*models.shape[:2], -1))
    models[:, :, -1] = np.reshape(intercepts, models.shape[:2])
    n_iter = np.reshape([each.n_iter for each in solved], (len(alphas), -1))
    path.n_iter = np.maximum(path.n_iter, n_iter.max(axis=1))
    path.unconverged = path.unconverged or first_unconverged(solved)


def first_unconverged(results: Iterable[Any]) -> Path | Solution | None:
    """One warning speaks for all the folds: this is the fit or path that it describes."""
    return next((result for result in results if not np.all(result.converged)), None)
