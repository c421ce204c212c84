from ogive._data.base import Data
from ogive._inputs.validation import Floats

class Model:
    data: Data
    def __init__(
        self,
        data: Data,
        factors: Floats | None = None,
        lower: Floats | None = None,
        upper: Floats | None = None,
        standardize: bool = False,
    ) -> None: ...
    def restart(self) -> int: ...
    def start_from(self, coef: Floats, intercepts: Floats) -> None: ...
    def read_into(self, coef: Floats, intercepts: Floats) -> None: ...
    def column_variances(self) -> Floats: ...
