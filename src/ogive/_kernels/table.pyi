from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._kernels.matrix import Matrix

NUMBER_TYPES: tuple[np.dtype[Any], ...]

class TableMatrix(Matrix):
    def __init__(
        self,
        numbers: Sequence[NDArray[Any]],
        places: NDArray[np.intp],
        codes: NDArray[np.int32],
        width: int,
    ) -> None: ...
    def compress(
        self, rows: NDArray[np.intp]
    ) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[Any]]: ...
