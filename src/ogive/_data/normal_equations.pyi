from ogive._data.base import Data
from ogive._inputs.validation import Floats
from ogive._runtime.team import Team

class Anchored(Data):
    def __init__(
        self, sizes: Floats, moments: Floats, anchor: Floats, rows: Data, team: Team
    ) -> None: ...

class NormalEquations(Anchored):
    def __init__(
        self, matrix: Floats, sizes: Floats, moments: Floats, anchor: Floats, rows: Data, team: Team
    ) -> None: ...
