import numpy as np
from numpy.typing import NDArray

from ogive._runtime.team import Team

def solve_rows(factor: NDArray[np.float64], rows: NDArray[np.float64]) -> None: ...
def factorise_in_place(matrix: NDArray[np.float64], team: Team) -> bool: ...
