from collections.abc import Callable
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ogive._data.base import Data
from ogive._inputs.validation import Floats
from ogive._solvers.linalg.null_space import NullSpace
from ogive._solvers.model import Model

class Origin(IntEnum):
    GIVEN = 0
    SOLUTION = 1
    LAST = 2

class Solver(Model):
    null_space: NullSpace | None
    objective: float
    gap: float
    n_iter: int
    step_name: str | None
    def __init__(
        self,
        data: Data,
        factors: Floats | None,
        lower: Floats | None,
        upper: Floats | None,
        standardize: bool,
        tol: float,
        max_iter: int,
    ) -> None: ...
    def run(
        self,
        l1: float,
        l2: float,
        coef: Floats,
        intercepts: Floats,
        start: tuple[Floats, Floats] | None = None,
        origin: int = ...,
        objectives: list[float] | None = None,
        watcher: Callable[[Solver, int, float], object] | None = None,
    ) -> int: ...
    def expect_path(self) -> None: ...
    def expect_ill_conditioning(self) -> None: ...
    def separating_columns(self) -> NDArray[np.intp]: ...
    def loss_gradient(self) -> Floats: ...
