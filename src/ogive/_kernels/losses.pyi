from ogive._kernels.loss import Loss
from ogive._validation import Floats

class LogisticLoss(Loss): ...
class SquaredLoss(Loss): ...

class MultinomialLoss(Loss):
    def __init__(
        self, y: Floats, weights: Floats | None, offset: Floats | None, n_outputs: int
    ) -> None: ...
