"""Cross-validation: a path on every fold, scored on the rows that the fold held out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ogive._fitting.compact import Compact, stored
from ogive._fitting.compiled import Start
from ogive._fitting.fit import fit
from ogive._fitting.path import fit_path
from ogive._fitting.problem import Problem
from ogive._fitting.results import Path, Solution
from ogive._fitting.stack import stack_size, stacked_starts
from ogive._inputs.matrices import check_finite
from ogive._runtime.progress import progress
from ogive._runtime.threads import thread_count
from ogive._selection.dataset import Dataset
from ogive._selection.fold_rows import without_weightless_rows
from ogive._selection.pool import run_in_order

# A class that a fold never saw scores this far below one that it did. Its probability is then under
# the log loss's floor at every strength, so its rows cannot sway the choice.
_UNSEEN_CLASS_HANDICAP = 50.0

# From models (n_alphas, n_scores, n_features + 1; intercepts last) and rows to n_alphas scores.
type PathScorer = Callable[[Compact, np.ndarray], np.ndarray]

_THREADED_ENTRIES = 1 << 20  # one fit on this much keeps many threads busy
_FEWEST_STACKED_FOLDS = 8  # fewer gain more from each keeping its own Hessian along its path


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
    kept: list[Compact] | None  # each path's models, until `models` gathers them
    model_sums: dict[int, Compact] = field(default_factory=dict)  # by l1 ratio, if none are kept
    unseen: dict[int, np.ndarray] = field(default_factory=dict)  # classes with weight, by fold
    unconverged: Path | Solution | None = None  # the first
    unconverged_folds: list[int] = field(default_factory=list)

    def where_unconverged(self) -> str:
        first, *others = sorted(set(self.unconverged_folds))
        also = f" (and in {len(others)} more)" if others else ""
        return f"In fold {first} of the cross-validation{also}"

    def mean_model(self, index: tuple[int, int]) -> np.ndarray | None:
        """The folds' average model at one point of the grid: a good start for the refit."""
        complete = [fold for fold in range(len(self.scores)) if fold not in self.unseen]
        if not complete:
            return None
        if self.kept is not None:
            return self.models[complete, *index].mean()
        return self.model_sums[index[0]][index[1]].toarray() / len(complete)

    @cached_property
    def models(self) -> Compact:
        """Every model, if the search kept them. The last axes are (n_scores, n_features + 1)."""
        paths = Compact.stack(self.kept or [])
        values = paths.values.reshape(*self.scores.shape[:2], *paths.values.shape[1:])
        return Compact(values, paths.columns, paths.width)


@dataclass
class _FoldPath:
    models: Compact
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
    shape = (len(splits), *search.strengths.shape)
    kept: Any = [] if search.keep_models else None
    results = FoldResults(np.full(shape, np.nan), np.zeros(shape, dtype=np.int32), kept)

    guesses = dict(_share_passes(data, splits, search))

    def run(n_jobs: int, task: tuple[int, ...]) -> _FoldPath:
        (train, test), row = splits[task[0]], task[1]
        weights, guess = data.fold_weights(train), guesses.pop(task, None)
        path = _fit_fold(data, weights, search, row, guess, n_jobs, on_point)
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


def _share_passes(
    data: Dataset, splits: list[tuple[np.ndarray, np.ndarray]], search: Search
) -> Iterator[tuple[tuple[int, ...], Start]]:
    """The L2 paths of many folds at once, by fold and l1 ratio, where that is faster."""
    problem = data.problem._replace(n_jobs=search.n_jobs)
    if search.solver != "auto" or problem.loss.quadratic or len(splits) < _FEWEST_STACKED_FOLDS:
        return
    for row, (l1_ratio, grid) in enumerate(zip(search.l1_ratios, search.strengths, strict=True)):
        size = stack_size(problem, l1_ratio, grid.min(), len(splits))
        for first in range(0, len(splits), size) if size else ():
            weights = np.array([data.fold_weights(train) for train, _ in splits[first:][:size]])
            totals = weights.sum(axis=1) if search.summed else np.ones(len(weights))
            alphas = np.sort(grid)[::-1] / totals[:, None]
            found = stacked_starts(problem, problem.y, weights, alphas)
            for fold, guess in enumerate(zip(*found or (), strict=True), first):
                yield (fold, row), guess


def _record(results: FoldResults, fold: int, row: int, path: _FoldPath) -> None:
    results.n_iter[fold, row] = path.n_iter
    if path.scores is not None:
        results.scores[fold, row] = path.scores
    if results.kept is not None:
        results.kept.append(path.models)
    if len(path.unseen):
        results.unseen[fold] = path.unseen
    elif results.kept is None:
        total = results.model_sums.get(row)
        results.model_sums[row] = path.models if total is None else total + path.models
    if path.unconverged is not None:
        results.unconverged = results.unconverged or path.unconverged
        results.unconverged_folds.append(fold)


def _fit_fold(
    data: Dataset,
    weights: np.ndarray,
    search: Search,
    row: int,
    guesses: Start | None,
    n_jobs: int | None,
    on_point: Callable[[], object],
) -> _FoldPath:
    n_alphas, n_classes = search.strengths.shape[1], 0
    seen = np.ones(1, dtype=bool)
    if data.classes is not None:
        n_classes = len(data.classes)
        seen = np.bincount(data.y.astype(np.intp), weights, n_classes) > 0
    unseen = np.flatnonzero(~seen if data.weighted is None else data.weighted & ~seen)
    if n_classes == 0 or np.count_nonzero(seen) > 1:
        fold = data.problem.replace(sample_weight=weights, n_jobs=n_jobs)
        try:
            rows = fold if guesses else without_weightless_rows(fold)
            coefs, intercepts, solved = _solve(rows, search, row, guesses, on_point)
        except ValueError:
            check_finite(fold.X, fold.feature_names)  # names the row by its place in the user's X
            raise
        if data.problem.encoding and fold.encoding and fold.encoding.gaps:
            coefs = Compact.whole(coefs.toarray())
            data.problem.encoding.restate(coefs.values, fold.encoding)
    else:
        coefs = Compact(
            np.zeros((n_alphas, data.n_scores, 1)), np.zeros(1, np.intp), data.problem.n_features
        )
        intercepts, solved = np.zeros((n_alphas, data.n_scores)), []
    shape = n_alphas, data.n_scores
    values = coefs.values.reshape(*shape, coefs.values.shape[-1])
    models = Compact(values, coefs.columns, coefs.width).with_column(intercepts.reshape(shape))
    if n_classes == 2 and not seen.all():
        models.values[:, 0, -1] = _UNSEEN_CLASS_HANDICAP * (1 if seen[1] else -1)
    elif not seen.all():
        models.values[:, ~seen] = models.values[:, [seen.argmax()]]
        models.values[:, ~seen, -1] -= _UNSEEN_CLASS_HANDICAP
    # Finding a start optimal counts as one iteration.
    n_iter = np.reshape([each.n_iter for each in solved], (n_alphas, -1)).max(axis=1, initial=1)
    return _FoldPath(models, n_iter, unseen, first_unconverged(solved))


def _solve(
    problem: Problem,
    search: Search,
    row: int,
    guesses: Start | None,
    on_point: Callable[[], object],
) -> tuple[Compact, np.ndarray, list[Any]]:
    """The coefficients and intercepts at every strength, and the path or fits they come from."""
    alphas, l1_ratio = search.alphas(problem)[row], float(search.l1_ratios[row])
    if search.solver == "auto":
        path = fit_path(problem, alphas, l1_ratio, guesses=guesses, on_point=on_point)
        return stored(path, "coefs"), path.intercepts, [path]
    fits = []
    for alpha in alphas.tolist():  # textbook descent starts from zero at every strength
        fits.append(fit(problem, alpha, l1_ratio, solver=search.solver))
        on_point()
    coefs = Compact.stack([Compact.whole(each.coef).pruned() for each in fits])
    return coefs, np.array([each.intercept for each in fits]), fits


def first_unconverged(results: Iterable[Any]) -> Path | Solution | None:
    """One warning speaks for all the folds: this is the fit or path that it describes."""
    return next((result for result in results if not np.all(result.converged)), None)
