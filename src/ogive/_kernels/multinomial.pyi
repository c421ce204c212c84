import numpy as np
from numpy.typing import NDArray

from ogive._kernels.loss import Loss

class MultinomialLoss(Loss):
    def __init__(
        self,
        y: NDArray[np.float64],
        weights: NDArray[np.float64] | None,
        offset: NDArray[np.float64] | None,
        n_outputs: int,
    ) -> None: ...
