from ogive._inputs.validation import Floats

class Loss:
    n_rows: int
    n_outputs: int
    quadratic: bool
    baseline: float
    def __init__(
        self,
        y: Floats,
        weights: Floats | None = None,
        offset: Floats | None = None,
        n_outputs: int = 1,
    ) -> None: ...
