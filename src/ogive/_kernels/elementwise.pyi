from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._runtime.team import Team

class Function(IntEnum):
    SIGMOID = 0
    LOG_SIGMOID = 1
    SOFTMAX = 2

def apply(
    function: Function,
    z: NDArray[np.floating[Any]],
    out: NDArray[np.floating[Any]],
    width: int,
    team: Team,
) -> None: ...
