"""What a pass asks of each block. A question holds all it needs, so a worker keeps no state."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ogive._data.chunks.blocks import Block, Setup
from ogive._inputs.validation import Floats

WHOLE = -1
type Answer = dict[str, Any]  # sums over rows, and the maxima that `_MAXIMA` names

_MAXIMA = ("changes", "fall", "margins")


class GramPlan(NamedTuple):
    share: float  # of the rows to sample; 0 for all
    single: bool
    part: int  # WHOLE, or a block over the features: see base.pxd


@dataclass(frozen=True)
class Question:
    """Points have every coordinate. The curvature is that at `point`, for `coordinates`."""

    setup: Setup
    shift: Floats
    baseline: float
    point: Floats
    previous: Floats | None = None  # the point from which to measure the changes
    slope: bool = False  # the loss and its gradient
    coordinates: Any = None
    kind: dict[str, Any] | None = None  # of the curvature, unless it is the usual one
    gram: GramPlan | None = None
    diagonal: bool = False
    vector: Floats | None = None  # to multiply by the Hessian
    direction: Floats | None = None  # whose margins to find
    null_direction: Floats | None = None  # whose leaks to find

    def answer(self, block: Block) -> Answer:
        access, answer = self.setup.open(block), {}
        access.adopt_origin(self.shift, self.baseline)
        if self.setup.n_outputs > 1 and access.totals()[1]:  # a class code is used as an index
            raise ValueError("y changed between passes: it must compute to the same values.")
        access.select()
        if self.previous is not None:
            access.evaluate(self.previous)
        if self.slope or not self.setup.loss.quadratic:
            loss, gradient = access.evaluate(self.point)
        if self.slope:
            answer = {"loss": loss, "gradient": gradient, "changes": access.extremes[:2]}
        if self.kind is not None:
            access.set_curvature(self.kind)
        if self.coordinates is not None:
            access.select(self.coordinates)
        if self.gram is not None:
            share, single, part = self.gram
            answer["gram"] = access.gram(share * len(block.y), single, part)
        if self.diagonal:
            answer["diagonal"] = access.diagonal()
        if self.vector is not None:
            answer["product"] = access.hessian_product(self.vector)
            answer["fall"] = access.extremes[2]
        if self.direction is not None:
            answer["margins"] = access.margins(self.direction)
        if self.null_direction is not None:
            answer["leaks"] = access.leaking_share(self.null_direction)
        return answer


def merge_answers(first: Answer, second: Answer) -> Answer:
    return {
        name: (np.maximum if name in _MAXIMA else np.add)(value, second[name])
        for name, value in first.items()
    }
