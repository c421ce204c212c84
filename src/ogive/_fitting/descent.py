"""Textbook batch gradient descent, as a solver that users can choose."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from ogive._fitting.compiled import (
    Start,
    new_solver,
    open_data,
    read,
    refuse,
    run,
    start_arrays,
)
from ogive._fitting.history import Recorder
from ogive._fitting.problem import Problem
from ogive._fitting.results import Solution, Status
from ogive._inputs.losses import SQUARED
from ogive._solvers.descent import Descent

_POWER_ITERATIONS = 30
_DIVERGED = 1e6  # times the first objective


@dataclass(frozen=True)
class GradientDescent:
    """Batch gradient descent, step for step as textbooks have it; proximal under L1 or bounds.

    It starts from zero, on the columns as given (standardised under ``standardize=True``).
    ``tol=0`` runs exactly ``max_iter`` steps. Otherwise it stops within ``tol`` of the optimum,
    warns if it ends short of that, and raises a ValueError if it diverges.

    Parameters
    ----------
    learning_rate : float or "auto"
        The first step's size. "auto" is one over the objective's largest curvature, which
        always descends.
    decay : float
        Step k = 0, 1, … has size ``learning_rate * decay**k``.
    """

    __module__ = "ogive"

    learning_rate: float | str = "auto"
    decay: float = 1.0

    def __post_init__(self) -> None:
        rate, decay = self.learning_rate, self.decay
        if not (0 < float(rate) < np.inf if isinstance(rate, Real) else rate == "auto"):
            raise ValueError(f"learning_rate must be 'auto' or a positive number, not {rate!r}.")
        if not (isinstance(decay, Real) and 0 < decay <= 1):
            raise ValueError(f"decay must be above 0 and at most 1, not {decay!r}.")


def _safe_rate(problem: Problem, l2: float) -> float:
    """Any rate below twice this descends, so power iteration need only get within half."""
    squares = problem._replace(loss=SQUARED, n_classes=None).replace(offset=None)
    probe = Descent(open_data(squares), None, None, None, problem.standardize)
    probe.restart()
    largest = probe.largest_eigenvalue(_POWER_ITERATIONS) * problem.loss.largest_curvature
    if not np.isfinite(largest):
        refuse(problem, Status.NOT_FINITE)
    largest += l2 * (1.0 if problem.factors is None else problem.factors.max())
    return 1.0 / largest if largest > 0 else 1.0


def _optimum(problem: Problem, l1: float, l2: float) -> Solution:
    """Newton's method, whose proof bounds P* from below. A small step proves nothing."""
    strict = problem._replace(tol=0.1 * min(problem.tol or 1.0, 1e-7), max_iter=1000)
    return run(strict, new_solver(strict), l1, l2)


def run_descent(
    method: GradientDescent,
    problem: Problem,
    l1: float,
    l2: float,
    start: Start | None,
    recorder: Recorder,
) -> Solution:
    objectives, watcher = recorder.objectives, recorder.watcher(problem)
    best = _optimum(problem, l1, l2)
    optimum = max(best.objective - best.gap, 0.0)
    rate = (
        _safe_rate(problem, l2) if method.learning_rate == "auto" else float(method.learning_rate)
    )
    descent = Descent(
        open_data(problem), problem.factors, problem.lower, problem.upper, problem.standardize
    )
    descent.restart()
    descent.start_from(*start_arrays(problem, start or (np.zeros(problem.coef_shape), 0.0)))
    descent.begin(l1, l2)
    floor = 1e-14 * descent.data.null_loss  # for a perfect fit, whose objective only tends to 0
    status = Status.MAX_ITER
    for step in range(problem.max_iter + 1):
        objective = descent.evaluate()
        objectives.append(objective)
        if watcher is not None:
            watcher(descent, step, objective)
        limit = np.inf if problem.tol == 0 else _DIVERGED * max(objectives[0], floor)
        if not (objective <= limit and objective < np.inf):
            _raise_diverged(objectives)
        if problem.tol and objective - optimum <= max(problem.tol * objective, floor):
            status = Status.CONVERGED
            break
        if problem.tol and step and objective == objectives[-2]:
            status = Status.STALLED
            break
        if step < problem.max_iter:
            descent.step(rate * method.decay**step)
    if problem.tol and status == Status.MAX_ITER and objective > objectives[0]:
        _raise_diverged(objectives)
    if problem.tol and best.status == Status.SEPARATED:
        status = best.status
    gap = max(objective - optimum, 0.0)
    coef, intercept = read(problem, descent)
    return Solution(
        coef, intercept, objective, gap, step, not status, status, None, best.separating_columns
    )


def _raise_diverged(objectives: list[float]) -> None:
    raise ValueError(
        f"Gradient descent diverged: the objective rose from {objectives[0]:.3g} to "
        f"{objectives[-1]:.3g} in {len(objectives) - 1} steps. Lower learning_rate, use "
        "learning_rate='auto', or set standardize=True."
    )
