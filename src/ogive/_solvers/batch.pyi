import numpy as np
from numpy.typing import NDArray

from ogive._inputs.validation import Floats
from ogive._solvers.solver import Solver

def solve_range(
    solver: Solver,
    inputs: list[tuple[NDArray[np.uint8], NDArray[np.uint8]]],
    first: int,
    last: int,
    strengths: Floats,
    origin: int,
    coef_init: Floats | None,
    intercept_init: Floats | None,
    coefs: Floats,
    intercepts: Floats,
    reports: Floats,
) -> None: ...
