from ogive._kernels.loss import Loss

class StackedLoss(Loss):
    def __init__(self, entries: Loss, n_outputs: int) -> None: ...
