"""One call's training data, and the problems that its folds pose."""

from dataclasses import dataclass

import numpy as np

from ogive._fitting.deviations import Moments
from ogive._fitting.problem import Problem
from ogive._model.inference import Request

_AUTOMATIC = Request()


@dataclass(slots=True)
class Dataset:
    """The checked arguments of one call to ``fit``."""

    problem: Problem  # its weights include the class weights
    y: np.ndarray  # class codes or targets: (n,), or (n, n_targets)
    sample_weight: np.ndarray | None  # without the class weights
    classes: np.ndarray | None = None
    class_weight: np.ndarray | str | None = None  # one for each class, or "balanced"
    weighted: np.ndarray | None = None  # which classes have weight; None if all do
    request: Request = _AUTOMATIC  # which standard errors to find
    moments: Moments | None = None  # if the final fit has found them

    @property
    def has_one_class(self) -> bool:
        """Whether one class has all the weight. Then `problem` is posed without the weights."""
        return self.weighted is not None and np.count_nonzero(self.weighted) == 1

    @property
    def n_scores(self) -> int:
        """How many linear scores a model gives to one row."""
        if self.classes is not None and len(self.classes) > 2:
            return len(self.classes)
        return self.n_targets

    @property
    def n_targets(self) -> int:
        return self.problem.n_targets or 1

    def weights(self) -> np.ndarray:
        """Each row's weight in a fit or a held-out score: its own times its class's."""
        if self.class_weight is not None:
            return apply_class_weight(self.class_weight, self.y, self.sample_weight)
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    def offsets(self) -> np.ndarray | None:
        """The offsets as a matrix, one column for each score."""
        offset = self.problem.offset
        return None if offset is None else offset.reshape(len(offset), -1)

    def fold_weights(self, train: np.ndarray) -> np.ndarray:
        """A fold is a set of weights: a row counts as often as it is listed."""
        return np.bincount(train, minlength=len(self.y)) * self.weights()


def apply_class_weight(
    class_weight: np.ndarray | str, codes: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Multiply each row's weight by its class's. "balanced" gives the classes equal totals."""
    codes = codes.astype(np.intp, copy=False)
    if isinstance(class_weight, str):
        totals = np.bincount(codes, weights=weights)
        share = totals.sum() / max(int(np.count_nonzero(totals)), 1)
        class_weight = np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
    return class_weight[codes] if weights is None else class_weight[codes] * weights
