from ogive._data.base import Data
from ogive._kernels.loss import Loss
from ogive._kernels.matrix import Matrix
from ogive._runtime.team import Team

class InMemory(Data):
    def __init__(
        self, matrix: Matrix, loss: Loss, team: Team, intercept: bool, seed: int = 0
    ) -> None: ...
