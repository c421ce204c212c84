from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._kernels.matrix import Matrix

class DenseMatrix(Matrix):
    def __init__(self, X: NDArray[np.floating[Any]]) -> None: ...
