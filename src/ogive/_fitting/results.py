"""What the solve functions return."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ogive import _functions
from ogive._fitting.compact import Compact, ReadAsArray, stored
from ogive._inputs.encoding import Encoding, coef_names
from ogive._inputs.losses import LOSSES
from ogive._inputs.matrices import is_dask, refuse_dask
from ogive._inputs.table_reader import TableReader
from ogive._inputs.validation import Floats, as_offset
from ogive._scoring import Scorer


class Status(IntEnum):
    """How a fit ended. From `NOT_FINITE` on there is no result."""

    __module__ = "ogive"

    CONVERGED = 0
    MAX_ITER = 1
    STALLED = 2
    SEPARATED = 3
    NOT_FINITE = 4
    BAD_TARGET = 5
    NO_WEIGHT = 6
    ONE_CLASS = 7


@dataclass
class History:
    """The objective, and the coefficients if they were kept: at the start and after each step."""

    __module__ = "ogive"

    objective: Floats
    coef: Floats | None = None


@dataclass
class Solution:
    """One fit. From `solve_many`, each field has a leading axis over the fits.

    Attributes
    ----------
    coef : array of shape (n_features,) or (n_classes, n_features)
    intercept : float, or array of shape (n_classes,)
    objective : float
        The penalised mean loss at these coefficients.
    gap : float
        A proved bound on P − P*, how far `objective` is above its minimum.
    n_iter : int
    converged : bool
    status : Status
    history : History or None
    separating_columns : array of int, or None
        If the classes are separated, the positions of the coefficients that grow without limit.
        For a batch, those of the first such fit.
    coef_names : array of str
    """

    __module__ = "ogive"

    coef: Floats
    intercept: Any
    objective: Any
    gap: Any
    n_iter: Any
    converged: Any
    status: Any
    history: History | None = None
    separating_columns: NDArray[np.intp] | None = field(default=None, repr=False)
    feature_names: NDArray[np.object_] | None = field(default=None, repr=False)
    encoding: Encoding | None = field(default=None, repr=False)

    @property
    def coef_names(self) -> NDArray[np.object_]:
        """A name for each coefficient."""
        return coef_names(self.encoding, self.feature_names, self.coef.shape[-1])

    def store(self, number: int, one: Solution) -> None:
        """Put one fit in its place in this batch."""
        for name in "coef", "intercept", "objective", "gap", "n_iter", "converged", "status":
            getattr(self, name)[number] = getattr(one, name)


@dataclass
class Path:
    """Fits at several strengths. The arrays have a leading axis over `alphas`.

    Attributes
    ----------
    alphas, objectives, gaps, converged, n_iter, statuses : arrays of shape (n_alphas,)
        Each gap is a proved bound on P − P*, as in `Solution`.
    coefs : array of shape (n_alphas, n_features) or (n_alphas, n_classes, n_features)
        Held without its all-zero columns until it is first read, and pickled without them.
    intercepts : array of shape (n_alphas,) or (n_alphas, n_classes)
    separating_columns : array of int, or None
        As in `Solution`, for the strongest penalty at which the classes are separated.
    loss : str
    l1_ratio : float
    coef_names : array of str
    """

    __module__ = "ogive"

    alphas: Floats
    coefs: Any
    intercepts: Floats
    objectives: Floats
    gaps: Floats
    converged: NDArray[np.bool_]
    n_iter: NDArray[np.int64]
    statuses: NDArray[np.int64]
    loss: str
    l1_ratio: float
    feature_names: NDArray[np.object_] | None = None
    needs_offset: bool = False
    standardize: bool = False
    deviations: Compact | None = None  # of the columns in use, by which plots rank them
    encoding: Encoding | None = None
    handle_unknown: str = "warn"
    separating_columns: NDArray[np.intp] | None = None

    @property
    def coef_names(self) -> NDArray[np.object_]:
        """A name for each coefficient."""
        return coef_names(self.encoding, self.feature_names, stored(self, "coefs").width)

    def predict(self, X: Any, offset: ArrayLike | None = None) -> Any:
        """The fitted means at every strength: values, or probabilities for a classifier.

        The shape is (n_alphas, n_samples), with a last axis over the classes if multinomial.
        For a Dask X the result is a lazy Dask array.
        """
        reader = TableReader(self.feature_names, self.encoding, self.handle_unknown)
        if is_dask(X):
            from ogive._data.chunks.dask_predictions import predict_lazily

            return predict_lazily(partial(self._means, n_jobs=1), reader, X, offset, 1)
        refuse_dask("a prediction for an X in memory", offset=offset)
        return self._means(reader.read(X), offset, None)

    def _means(self, X: Any, offset: ArrayLike | None, n_jobs: int | None) -> Floats:
        if self.needs_offset and offset is None:
            raise ValueError("This path was fitted with an offset, so predict needs one too.")
        coefs, intercepts = stored(self, "coefs"), self.intercepts.ravel()
        rows = coefs.values.reshape(len(intercepts), -1)
        scorer = Scorer(rows, intercepts, coefs.columns, coefs.width)
        scores = scorer.scores(X, None, n_jobs).reshape(-1, *self.intercepts.shape)
        scores = np.ascontiguousarray(np.moveaxis(scores, 0, 1))
        if offset is not None:
            scores += as_offset(offset, scores.shape[1:])
        link = LOSSES[self.loss].link
        return getattr(_functions, link)(scores, out=scores, n_jobs=n_jobs) if link else scores


Path.coefs = ReadAsArray("coefs")  # in the class it would be taken for a default
