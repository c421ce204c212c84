"""The columns' standard deviations, in which coefficients can be compared."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ogive._data.access import Access
from ogive._fitting.compact import Compact, stored
from ogive._fitting.compiled import open_solver
from ogive._fitting.narrowing import Narrowing
from ogive._fitting.problem import Problem
from ogive._fitting.results import Path
from ogive._inputs.validation import Floats


class Moments(NamedTuple):
    """Of the columns of X, under a problem's weights."""

    means: Floats
    variances: Floats
    null_loss: float  # the mean loss of the first target under an intercept alone
    narrowing: Narrowing | None = None  # if the arrays hold only the columns that it keeps

    @classmethod
    def of(cls, problem: Problem) -> Moments:
        single = problem.target(0) if problem.n_targets else problem
        narrowing = Narrowing.of(single)
        data = open_solver(narrowing.narrow(single) if narrowing else single).data
        return cls.in_data(data)._replace(narrowing=narrowing)

    @classmethod
    def in_data(cls, data: Any) -> Moments:
        """One pass, unless a fit to this prepared data has made it."""
        access = Access(data)
        means, variances = access.column_moments()
        return cls(means + access.shift(), variances, data.null_loss)

    def deviations(self, *coefs: Compact) -> Compact:
        """So that a sparse model stays small, 0 for the columns that none of `coefs` uses."""
        deviations, narrowing = Compact.whole(np.sqrt(self.variances)), self.narrowing
        if narrowing:
            deviations = deviations.spread(narrowing.columns, narrowing.whole.n_features)
        used = np.zeros(deviations.width, bool)
        for coef in coefs:
            nonzero = coef.values.any(axis=tuple(range(coef.values.ndim - 1)))
            used[coef.places] |= nonzero
        deviations.values *= used[deviations.places]
        return deviations.pruned()

    def varying(self) -> tuple[Floats, Floats]:
        """The means and the deviations of the columns that are not constant."""
        varies = self.variances > 0
        return self.means[varies], np.sqrt(self.variances[varies])


type MomentsListener = Callable[[Moments], None]


def with_deviations(path: Path, problem: Problem) -> Path:
    """Complete a path for its user, who may want to plot it."""
    path.deviations = Moments.of(problem).deviations(stored(path, "coefs"))
    path.standardize = problem.standardize
    return path
