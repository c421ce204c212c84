"""The columns' standard deviations, in which coefficients can be compared."""

import numpy as np

from ogive._data.access import Access
from ogive._fitting.compact import Compact, stored
from ogive._fitting.compiled import open_solver
from ogive._fitting.narrowing import Narrowing
from ogive._fitting.problem import Problem
from ogive._fitting.results import Path
from ogive._inputs.validation import Floats


class Moments:
    """One pass over X, under a problem's weights."""

    def __init__(self, problem: Problem) -> None:
        single = problem.target(0) if problem.n_targets else problem
        self._narrowing = narrowing = Narrowing.of(single)
        # Standardising would make the same pass a second time.
        single = (narrowing.narrow(single) if narrowing else single)._replace(standardize=False)
        self._data = open_solver(single).data
        self._moments = Access(self._data).column_moments()

    @property
    def null_loss(self) -> float:
        """The mean loss of the first target under an intercept alone."""
        return self._data.null_loss

    def deviations(self, *coefs: Compact) -> Compact:
        """So that a sparse model stays small, 0 for the columns that none of `coefs` uses."""
        deviations, narrowing = Compact.whole(np.sqrt(self._moments[1])), self._narrowing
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
        means, variances = self._moments
        means = means + Access(self._data).shift()
        return means[variances > 0], np.sqrt(variances[variances > 0])


def with_deviations(path: Path, problem: Problem) -> Path:
    """Complete a path for its user, who may want to plot it."""
    path.deviations = Moments(problem).deviations(stored(path, "coefs"))
    path.standardize = problem.standardize
    return path
