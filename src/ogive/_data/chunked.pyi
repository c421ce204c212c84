from typing import Any

from ogive._data.base import Data
from ogive._kernels.loss import Loss
from ogive._runtime.team import Team

class Chunked(Data):
    def __init__(self, source: Any, loss: Loss, team: Team, intercept: bool) -> None: ...
