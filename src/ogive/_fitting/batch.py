"""Many independent fits of one shape, in parallel over the fits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ogive._fitting.compiled import open_solver, refuse, start_arrays, strengths
from ogive._fitting.narrowing import Narrowing
from ogive._fitting.problem import Problem, pose
from ogive._fitting.results import Solution, Status
from ogive._fitting.solve import start_point
from ogive._fitting.warnings import warn_unless_converged
from ogive._inputs.frames import column_names, is_frame, refuse_categorical
from ogive._inputs.losses import loss_named
from ogive._inputs.matrices import as_matrix, is_sparse, refuse_dask
from ogive._inputs.validation import MAX_CLASSES, Floats, as_floats, as_numbers
from ogive._runtime.threads import run_side_by_side, thread_count
from ogive._solvers.batch import solve_range

_RANGES_PER_THREAD = 8  # more balance the threads better, and take the GIL more often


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
    **options: Any,
) -> Solution:
    """`solve` for a batch: bootstrap weights, many targets, or a stack of small matrices.

    Any of `X`, `y`, `sample_weight`, `offset` and the start may have a leading axis over the
    fits; the others are shared. A fit that fails has ``converged`` false and its reason in
    ``status``, and spoils no other. If its input was invalid, its results are NaN. The other
    parameters are those of `solve`.

    Returns
    -------
    Solution
        Each field has the leading axis.
    """
    l1, l2 = strengths(alpha, l1_ratio)
    names, per_class = column_names(X), loss_named(loss).per_class
    shared, stacks = _split_inputs(X, y, sample_weight, offset, per_class)
    n_fits = len(next(iter(stacks.values())))
    if per_class:
        options["n_classes"] = _count_classes(stacks.get("y", shared.get("y")))
    n_threads = thread_count(n_jobs)
    n_workers = min(n_threads, n_fits)
    options |= {"loss": loss, "feature_names": names, "n_jobs": n_threads // n_workers}
    problem, inputs = _pose_on_slots(shared, stacks, options)
    shape = (n_fits, problem.n_outputs, problem.n_features)
    starts = _starts(problem, start_point(coef_init, intercept_init), shape)
    if used := Narrowing.keeping(problem, starts[0]):
        shape, starts = (*shape[:2], len(used.columns)), (used.take(starts[0]), starts[1])
    n_targets = n_fits if "X" in shared and "sample_weight" not in stacks else 0
    workers = {0: (_open(problem, used, n_targets), inputs)}
    coefs, intercepts = np.full(shape, np.nan), np.full(shape[:2], np.nan)
    reports = np.empty((n_fits, 4))
    n_ranges = min(n_fits, n_workers * _RANGES_PER_THREAD)

    def solve_part(number: int, worker: int) -> None:
        if worker not in workers:  # made on its own thread, so that Ctrl-C can stop it
            own_problem, own_inputs = _pose_on_slots(shared, stacks, options)
            workers[worker] = _open(own_problem, used, n_targets), own_inputs
        fits = n_fits * number // n_ranges, n_fits * (number + 1) // n_ranges
        solve_range(*workers[worker], *fits, l1, l2, *starts, coefs, intercepts, reports)

    run_side_by_side(solve_part, n_ranges, n_workers)
    statuses, objectives, gaps, n_iter = reports.T.copy()
    if "X" in shared and "offset" not in stacks and (statuses == Status.NOT_FINITE).any():
        refuse(problem, Status.NOT_FINITE)
    if used:
        coefs = used.widen(coefs)
        coefs[statuses >= Status.NOT_FINITE] = np.nan
    if not per_class:
        coefs, intercepts = coefs[:, 0], intercepts[:, 0]
    converged = statuses == Status.CONVERGED
    solution = Solution(
        coefs, intercepts, objectives, gaps, n_iter.astype(int), converged, statuses.astype(int)
    )
    warn_unless_converged(solution, problem.tol)
    return solution


def _split_inputs(
    X: Any, y: Any, sample_weight: Any, offset: Any, per_class: bool
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The arguments that all fits share, and those with a leading axis over the fits."""
    refuse_dask("solve_many", X=X, y=y, sample_weight=sample_weight, offset=offset)
    if is_frame(X):
        refuse_categorical(X, "solve_many")
        X = as_matrix(X)
    X = X if is_sparse(X) else as_numbers(X, "X")
    shared: dict[str, Any] = {}
    stacks: dict[str, NDArray[Any]] = {}
    if X.ndim == 3:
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


def _pose_on_slots(
    shared: dict[str, Any], stacks: dict[str, NDArray[Any]], options: dict[str, Any]
) -> tuple[Problem, list[tuple[Any, Any]]]:
    """A problem that reads its own slots, into which each fit's part of the stacks is copied."""
    slots = {name: np.ones_like(stack[0]) for name, stack in stacks.items()}
    if "y" in slots:  # valid targets, so that only what the fits share is judged now
        weights = shared.get("sample_weight", slots["y"])
        turns = np.cumsum(np.resize(weights, slots["y"].size) > 0)
        slots["y"].flat = turns % options.get("n_classes", 2)
    problem = pose(**shared, **slots, **options)
    if problem.present is not None:
        raise ValueError("y must use every class code from 0 to its largest.")
    inputs = [
        (stack.reshape(len(stack), -1).view(np.uint8), slots[name].reshape(-1).view(np.uint8))
        for name, stack in stacks.items()
    ]
    return problem, inputs


def _open(problem: Problem, used: Narrowing | None, n_targets: int) -> Any:
    solver = open_solver(used.narrow(problem) if used else problem)
    if n_targets:
        solver.expect_targets(n_targets)
    return solver


def _starts(
    problem: Problem, start: tuple[Any, Any] | None, shape: tuple[int, int, int]
) -> tuple[Floats | None, Floats | None]:
    if start is None:
        return None, None
    coef = as_floats(start[0], "coef_init")
    if coef.shape != (shape[0], *problem.coef_shape):
        coef, intercept = start_arrays(problem, start)
    else:
        intercept = as_floats(0.0 if start[1] is None else start[1], "intercept_init")
        if not problem.loss.per_class:
            coef, intercept = coef[:, None], intercept[..., None]
    return np.broadcast_to(coef, shape).copy(), np.broadcast_to(intercept, shape[:2]).copy()
