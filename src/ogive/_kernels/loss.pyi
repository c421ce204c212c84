import numpy as np
from numpy.typing import NDArray

class Loss:
    n_rows: int
    n_outputs: int
    quadratic: bool
    baseline: float
    def __init__(
        self,
        y: NDArray[np.float64],
        weights: NDArray[np.float64] | None = None,
        offset: NDArray[np.float64] | None = None,
        n_outputs: int = 1,
    ) -> None: ...
