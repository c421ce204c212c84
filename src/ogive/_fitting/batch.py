"""Many independent fits of one shape, in parallel over the fits."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ogive._fitting.compiled import Start, open_solver, refuse, start_arrays, strengths
from ogive._fitting.fit import fit
from ogive._fitting.narrowing import Narrowing
from ogive._fitting.pairing import check_rows
from ogive._fitting.problem import Problem, pose
from ogive._fitting.results import Solution, Status
from ogive._fitting.solve import start_point
from ogive._fitting.stack import stack_size, stacked_starts
from ogive._fitting.warnings import warn_unless_converged
from ogive._inputs.frames import column_names, is_frame, refuse_categorical
from ogive._inputs.losses import loss_named
from ogive._inputs.matrices import as_matrix, check_shape, is_sparse, refuse_dask
from ogive._inputs.validation import (
    LARGEST_VALUE,
    MAX_CLASSES,
    Floats,
    as_count,
    as_floats,
    as_numbers,
)
from ogive._runtime.progress import progress
from ogive._runtime.threads import run_side_by_side, thread_count
from ogive._solvers.batch import solve_range
from ogive._solvers.solver import Origin

_RANGES_PER_THREAD = 8  # more balance the threads better, and take the GIL more often
_TABLE_OPTIONS = {"categorical_features", "missing", "handle_unknown"}

type _Starts = tuple[Floats, Floats] | tuple[None, None]  # each fit's coefficients and intercepts


def solve_many(
    X: Any,
    y: ArrayLike,
    *,
    loss: str = "logistic",
    alpha: float,
    l1_ratio: float = 0.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    coef_init: ArrayLike | None = None,
    intercept_init: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    **options: Any,
) -> Solution:
    """`solve` for a batch: bootstrap weights, many targets, or a stack of small matrices.

    At least one of `X`, `y`, `sample_weight` and `offset` has a leading axis over the fits, and
    the start may have it too; the others are shared. A fit that fails has ``converged`` false and
    its reason in ``status``, and spoils no other. If its input was invalid, its results are NaN.
    A multinomial fit that lacks a class goes on without it, as long as two are left.

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_samples, n_features), or a stack of arrays
        Numbers only, in memory: categories and missing values are not encoded.
    y, sample_weight, offset, coef_init, intercept_init
        As in `solve`, with or without the leading axis.
    loss, alpha, l1_ratio, n_jobs
        As in `solve`.
    verbose : int
        If not 0, show a progress bar.

    Other Parameters
    ----------------
    penalty_factor, bounds, standardize, fit_intercept, tol, max_iter, random_state
        As in `solve`, and the same for every fit.

    Returns
    -------
    Solution
        Each field has the leading axis.
    """
    if refused := sorted(_TABLE_OPTIONS & options.keys()):
        raise TypeError(
            f"solve_many takes numbers only, and has no option {refused[0]!r}. Encode X first, "
            "or call solve for each fit."
        )
    l1, l2 = strengths(alpha, l1_ratio)
    verbose = as_count(verbose, "verbose", 0)
    kind, start = loss_named(loss), start_point(coef_init, intercept_init)
    options |= {"loss": loss, "feature_names": column_names(X)}
    batch = _Batch(*_split_inputs(X, y, sample_weight, offset, kind.per_class), options)
    if kind.per_class:
        options["n_classes"] = _count_classes((batch.shared | batch.stacks)["y"])
    problem = batch.on_slots(n_jobs)[0]
    starts = _starts(problem, start, batch.size)
    if kind.quadratic and start is None and batch.are_targets():
        stacked: dict[str, Any] = {name: stack.T for name, stack in batch.stacks.items()}
        targets = pose(**batch.shared, **stacked, **options, by_targets=True, n_jobs=n_jobs)
        with progress(batch.size, verbose, "batch") as advance:
            solution = fit(targets, alpha, l1_ratio)
            advance(batch.size)
        solution.history = None
    else:
        solution = _solve_in_ranges(batch, problem, (l1, l2), starts, n_jobs, verbose)
        _complete(solution, batch, alpha, l1_ratio, starts, n_jobs)
    solution.feature_names = problem.feature_names
    warn_unless_converged(solution, problem.tol)
    return solution


class _Batch(NamedTuple):
    shared: dict[str, Any]
    stacks: dict[str, NDArray[Any]]  # the arguments that have a leading axis over the fits
    options: dict[str, Any]

    @property
    def size(self) -> int:
        return len(next(iter(self.stacks.values())))

    def are_targets(self) -> bool:
        """Whether the fits differ only in valid targets, and so can share their passes over X."""
        return (
            self.stacks.keys() in ({"y"}, {"y", "offset"})
            and "offset" not in self.shared
            and all(
                -LARGEST_VALUE <= a.min() <= a.max() <= LARGEST_VALUE for a in self.stacks.values()
            )
        )

    def on_slots(self, n_jobs: int | None) -> tuple[Problem, list[tuple[Any, Any]]]:
        """A problem that reads its own slots, where each fit's part of the stacks is copied."""
        slots = {name: np.ones_like(stack[0]) for name, stack in self.stacks.items()}
        if "y" in slots:  # valid targets, so that only what the fits share is judged now
            weights = self.shared.get("sample_weight", slots["y"])
            turns = np.cumsum(np.resize(weights, slots["y"].size) > 0)
            slots["y"].flat = turns % self.options.get("n_classes", 2)
        inputs = [
            (stack.reshape(len(stack), -1).view(np.uint8), slots[name].reshape(-1).view(np.uint8))
            for name, stack in self.stacks.items()
        ]
        return pose(**self.shared, **slots, **self.options, n_jobs=n_jobs), inputs

    def problem(self, number: int, n_jobs: int | None) -> Problem:
        own = {name: stack[number] for name, stack in self.stacks.items()}
        return pose(**self.shared, **own, **self.options, n_jobs=n_jobs)


def _solve_in_ranges(
    batch: _Batch,
    problem: Problem,
    pair: tuple[float, float],
    starts: tuple[Floats | None, Floats | None],
    n_jobs: int | None,
    verbose: int,
) -> Solution:
    n_fits, n_threads = batch.size, thread_count(n_jobs)
    n_workers = min(n_threads, n_fits)
    shape = (n_fits, problem.n_classes or 1, problem.n_features)
    if used := Narrowing.keeping(problem, starts[0]):
        shape, starts = (*shape[:2], len(used.columns)), (used.take(starts[0]), starts[1])
    origin = Origin.GIVEN
    if batch.stacks.keys() <= {"y", "sample_weight"} and (
        size := stack_size(problem, *pair, n_fits)
    ):
        starts, origin = _share_passes(batch, problem, pair[1], starts, size)
    workers: dict[int, tuple[Any, Any]] = {}
    pairs = np.broadcast_to(np.array(pair), (n_fits, 2))
    coefs, intercepts = np.full(shape, np.nan), np.full(shape[:2], np.nan)
    reports = np.tile([Status.ONE_CLASS, np.nan, np.nan, 0], (n_fits, 1))
    n_ranges = min(n_fits, n_workers * _RANGES_PER_THREAD) * (problem.present is None)

    def solve_part(number: int, worker: int) -> None:
        if worker not in workers:  # made on its own thread, so that Ctrl-C can stop it
            own, inputs = batch.on_slots(n_threads // n_workers)
            workers[worker] = open_solver(used.narrow(own) if used else own), inputs
        fits = n_fits * number // n_ranges, n_fits * (number + 1) // n_ranges
        results = coefs, intercepts, reports
        solve_range(*workers[worker], *fits, pairs, origin, *starts, *results)
        advance(fits[1] - fits[0])

    with progress(n_fits, verbose, "batch") as advance:
        run_side_by_side(solve_part, n_ranges, n_workers)
    statuses, objectives, gaps, n_iter = reports.T.copy()
    if "X" in batch.shared and "offset" not in batch.stacks and Status.NOT_FINITE in statuses:
        refuse(problem, Status.NOT_FINITE)
    if used:
        coefs = used.widen(coefs)
        coefs[statuses >= Status.NOT_FINITE] = np.nan
    if not problem.loss.per_class:
        coefs, intercepts = coefs[:, 0], intercepts[:, 0]
    flags = n_iter.astype(int), statuses == Status.CONVERGED, statuses.astype(int)
    return Solution(coefs, intercepts, objectives, gaps, *flags)


def _share_passes(
    batch: _Batch, problem: Problem, alpha: float, starts: Any, size: int
) -> tuple[_Starts, Origin]:
    """Starts that should be the solutions, from `size` fits at a time. `problem` is on slots."""
    coefs, intercepts = np.empty((batch.size, 1, problem.n_features)), np.empty((batch.size, 1))
    for first in range(0, batch.size, size):
        fits = slice(first, first + size)
        own = {name: stack[fits] for name, stack in batch.stacks.items()}
        y, weights = own.get("y", problem.y), own.get("sample_weight", problem.weights)
        start = None if starts[0] is None else (starts[0][fits, 0], starts[1][fits, 0])
        found = stacked_starts(problem, y, weights, np.full((len(coefs[fits]), 1), alpha), start)
        if found is None:  # each fit will name its own fault
            return starts, Origin.GIVEN
        coefs[fits], intercepts[fits] = found
    return (coefs, intercepts), Origin.SOLUTION


def _complete(
    solution: Solution,
    batch: _Batch,
    alpha: float,
    l1_ratio: float,
    starts: _Starts,
    n_jobs: int | None,
) -> None:
    """A fit that lacks a class has another shape, so it runs by itself. So does the first
    separated one, to name its columns."""

    def fit_alone(problem: Problem, number: int) -> Solution:
        start = None if starts[0] is None else (starts[0][number], starts[1][number])
        if start and not all(np.isfinite(part).all() for part in start):
            start = None  # a failed fit of an earlier batch; the other fits ignore such starts too
        return fit(problem, alpha, l1_ratio, start=start)

    lacking = np.flatnonzero((solution.status == Status.ONE_CLASS) & (solution.coef.ndim == 3))
    for number in lacking.tolist():
        with suppress(ValueError):
            problem = batch.problem(number, n_jobs)  # refuses a single class
            solution.status[number] = Status.NOT_FINITE  # all that the fit can still refuse
            solution.store(number, fit_alone(problem, number))
    for number in np.flatnonzero(solution.status == Status.SEPARATED)[:1].tolist():
        alone = fit_alone(batch.problem(number, n_jobs), number)
        solution.separating_columns = alone.separating_columns


def _split_inputs(
    X: Any, y: Any, sample_weight: Any, offset: Any, per_class: bool
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The arguments that all fits share, and those with a leading axis over the fits."""
    refuse_dask("solve_many", X=X, y=y, sample_weight=sample_weight, offset=offset)
    if is_frame(X):
        check_rows(X, y, sample_weight, offset)
        refuse_categorical(X, "solve_many")
        X = as_matrix(X)
    X = X if is_sparse(X) else as_numbers(X, "X")
    shared: dict[str, Any] = {}
    stacks: dict[str, NDArray[Any]] = {}
    if X.ndim == 3:
        check_shape(X.shape[1:])
        stacks["X"] = np.require(X, np.float32 if X.dtype.char == "f" else np.float64, ["C", "A"])
    else:
        shared["X"] = as_matrix(X)
    for name, values in {"y": y, "sample_weight": sample_weight, "offset": offset}.items():
        if values is not None or name == "y":
            array = as_floats(values, name)
            own_axes = 2 if name == "offset" and per_class else 1
            (stacks if array.ndim > own_axes else shared)[name] = array
    shapes = {name: stack.shape for name, stack in stacks.items()}
    if len({shape[0] for shape in shapes.values()}) != 1 or not all(map(all, shapes.values())):
        raise ValueError(
            "solve_many needs a leading axis over the fits on X, y, sample_weight or offset, of "
            f"one length and not empty. The arguments that have one are shaped {shapes}."
        )
    return shared, stacks


def _count_classes(y: Any) -> int:
    """Invalid codes are left for each fit to flag."""
    return max(int(y.max(where=(y >= 0) & (y < MAX_CLASSES), initial=0)) + 1, 2)


def _starts(problem: Problem, start: Start | None, n_fits: int) -> _Starts:
    """With a row for every class, since each fit may lack different ones."""
    if start is None:
        return None, None
    problem = problem._replace(present=None)
    shape = (n_fits, problem.n_outputs, problem.n_features)
    coef = as_floats(start[0], "coef_init")
    if coef.shape != (shape[0], *problem.coef_shape):
        coef, intercept = start_arrays(problem, start)
    else:
        intercept = as_floats(0.0 if start[1] is None else start[1], "intercept_init")
        if not problem.loss.per_class:
            coef, intercept = coef[:, None], intercept[..., None]
    return np.broadcast_to(coef, shape).copy(), np.broadcast_to(intercept, shape[:2]).copy()
