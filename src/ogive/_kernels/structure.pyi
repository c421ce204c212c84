from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Structure(IntEnum):
    SORTED = 0
    UNSORTED = 1
    DUPLICATES = 2
    BAD_POINTERS = 3
    BAD_INDICES = 4

def inspect(
    indices: NDArray[np.signedinteger[Any]],
    indptr: NDArray[np.int64],
    line_length: int,
    thorough: bool,
) -> Structure: ...

class ColumnSet:
    def __init__(self, width: int) -> None: ...
    def __len__(self) -> int: ...
    def add(self, columns: NDArray[np.signedinteger[Any]]) -> None: ...
    def members(self) -> NDArray[np.int64]: ...
    def ranks(self, columns: NDArray[np.signedinteger[Any]]) -> NDArray[np.signedinteger[Any]]: ...
