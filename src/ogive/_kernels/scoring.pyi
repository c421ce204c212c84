import numpy as np
from numpy.typing import NDArray

from ogive._kernels.matrix import Matrix
from ogive._runtime.team import Team

class LinearModel:
    def __init__(self, coef: NDArray[np.float64], intercepts: NDArray[np.float64]) -> None: ...
    def score(
        self, X: Matrix, offset: NDArray[np.float64] | None, out: NDArray[np.float64], team: Team
    ) -> bool: ...

def clear_winners(
    products: NDArray[np.float32], intercepts: NDArray[np.float32], margins: NDArray[np.float32]
) -> NDArray[np.intp]: ...
