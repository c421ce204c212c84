"""Keeps a fit's iterates, and prints them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ogive._fitting.compiled import read
from ogive._fitting.problem import Problem
from ogive._fitting.results import History
from ogive._inputs.validation import Floats


class Recorder:
    """Keeps a fit's history, and prints it if `verbose`."""

    def __init__(self, keep_coefs: bool, verbose: int) -> None:
        self.keep_coefs, self.verbose = keep_coefs, verbose
        self.objectives: list[float] = []
        self.coefs: list[Floats] = []
        self.first = 0  # the iteration from which the running solver counts

    def watcher(self, problem: Problem) -> Callable[[Any, int, float], None] | None:
        """What a solver calls at each iterate, if anything."""

        def watch(model: Any, iteration: int, objective: float) -> None:
            if self.first and not iteration:
                return
            if self.keep_coefs:
                self.coefs.append(read(problem, model)[0])
            if self.verbose:
                print(f"iteration {self.first + iteration:4d}   objective {objective:.12g}")

        return watch if self.keep_coefs or self.verbose else None

    def history(self) -> History:
        return History(np.array(self.objectives), np.array(self.coefs) if self.keep_coefs else None)


def joint_history(histories: list[Any]) -> History:
    """Targets side by side, objectives summed. One that has finished stays where it is."""
    steps = np.arange(max(len(history.objective) for history in histories))
    objective = np.sum(
        [history.objective.take(steps, mode="clip") for history in histories], axis=0
    )
    if histories[0].coef is None:
        return History(objective=objective, coef=None)
    coefs = [history.coef.take(steps, axis=0, mode="clip") for history in histories]
    return History(objective=objective, coef=np.stack(coefs, axis=1))
