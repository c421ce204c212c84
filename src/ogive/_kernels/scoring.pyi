import numpy as np
from numpy.typing import NDArray

from ogive._inputs.validation import Floats
from ogive._kernels.matrix import Matrix
from ogive._runtime.team import Team

class LinearModel:
    def __init__(self, coef: Floats, intercepts: Floats) -> None: ...
    def score(self, X: Matrix, offset: Floats | None, out: Floats, team: Team) -> bool: ...

def clear_winners(
    products: NDArray[np.float32], intercepts: NDArray[np.float32], margins: NDArray[np.float32]
) -> NDArray[np.intp]: ...
