"""What Python knows of each loss. Its formulas are the compiled class that `kernel` names."""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ogive import _kernels
from ogive._inputs.validation import LARGEST_VALUE, MAX_CLASSES, Floats, require


class LossKind(NamedTuple):
    name: str
    kernel: str  # a name in _kernels, since a worker may have another instruction set
    link: str | None  # the public kernel that turns scores into means; None for the identity
    target_range: tuple[float, float]
    target_rule: str
    largest_curvature: float  # of one row's loss, by its score
    quadratic: bool = False
    per_class: bool = False  # y holds class codes, and each class has a score of its own

    def check_target(self, y: Floats, n_classes: int | None = None) -> None:
        lowest, highest = self.target_range
        highest = n_classes - 1 if n_classes else highest
        # On a short y, these take a third of the time of min and max. They too find a NaN.
        if self.per_class or not lowest <= y.item(y.argmin()) <= y.item(y.argmax()) <= highest:
            valid = (y >= lowest) & (y <= highest)
            if self.per_class:
                valid &= y == np.floor(y)
            require(valid, y, "y", self.target_rule.format(highest + 1))

    def compiled(
        self, y: Floats, weights: Any, offset: Any, n_outputs: int = 1, present: Any = None
    ) -> Any:
        """The compiled loss of these rows. Unless `present` is None, it has only those classes."""
        if present is not None:
            y = np.maximum(np.cumsum(present) - 1.0, 0.0)[y.astype(np.intp)]
            offset = None if offset is None else offset[:, present]
        kernel = attrgetter(self.kernel)(_kernels)
        return kernel(y, weights, None if offset is None else offset.ravel(), n_outputs)


LOGISTIC = LossKind(
    name="logistic",
    kernel="losses.LogisticLoss",
    link="sigmoid",
    target_range=(0.0, 1.0),
    target_rule="The logistic loss needs 0, 1 or a proportion; LogisticRegression takes labels.",
    largest_curvature=0.25,
)
MULTINOMIAL = LossKind(
    name="multinomial",
    kernel="multinomial.MultinomialLoss",
    link="softmax",
    target_range=(0, MAX_CLASSES - 1),
    target_rule="The multinomial loss needs class codes 0, 1, 2, … below {}.",
    largest_curvature=0.5,
    per_class=True,
)
SQUARED = LossKind(
    name="squared",
    kernel="losses.SquaredLoss",
    link=None,
    target_range=(-LARGEST_VALUE, LARGEST_VALUE),
    target_rule=f"Targets must be finite, and at most {LARGEST_VALUE:g} in size.",
    largest_curvature=1.0,
    quadratic=True,
)
LOSSES = {kind.name: kind for kind in (LOGISTIC, MULTINOMIAL, SQUARED)}


def loss_named(name: Any) -> LossKind:
    if not isinstance(name, str) or name not in LOSSES:
        raise ValueError(f"loss must be one of {list(LOSSES)}, not {name!r}.")
    return LOSSES[name]
