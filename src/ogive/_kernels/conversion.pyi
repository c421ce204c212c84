from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._runtime.team import Team

SOURCES: dict[np.dtype[Any], int]

def to_floats(array: NDArray[Any], team: Team) -> NDArray[np.floating[Any]]: ...
def group_copies(
    vector: NDArray[Any], limit: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None: ...
def split_in_two(vector: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float64]] | None: ...
