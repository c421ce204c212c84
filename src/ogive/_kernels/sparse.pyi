from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._kernels.matrix import Matrix

class SparseMatrix(Matrix):
    arrays: tuple[NDArray[Any], NDArray[Any], NDArray[Any]]
    def __init__(
        self,
        data: NDArray[np.floating[Any]],
        indices: NDArray[np.signedinteger[Any]],
        indptr: NDArray[np.signedinteger[Any]],
        shape: tuple[int, int],
        by_columns: bool,
    ) -> None: ...
