from ogive._inputs.validation import Floats
from ogive._kernels.loss import Loss

class LogisticLoss(Loss): ...
class SquaredLoss(Loss): ...

class MultinomialLoss(Loss):
    def __init__(
        self, y: Floats, weights: Floats | None, offset: Floats | None, n_outputs: int
    ) -> None: ...
