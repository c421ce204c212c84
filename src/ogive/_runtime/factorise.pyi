import numpy as np
from numpy.typing import NDArray

def solve_rows(factor: NDArray[np.float64], rows: NDArray[np.float64]) -> None: ...
