"""Drops a sparse X's empty columns, so that a wide fit costs what its used columns cost.

The loss does not depend on an empty column's coefficient, so its optimum is 0 wherever the bounds
allow 0. The narrow problem then has the same objective, gap and history as the whole one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive._fitting.compact import Columns, Compact, stored
from ogive._fitting.compiled import Start, start_arrays
from ogive._fitting.problem import Problem
from ogive._fitting.results import Path, Solution
from ogive._inputs.matrices import is_sparse
from ogive._inputs.validation import Floats, as_floats
from ogive._kernels.structure import ColumnSet

_FEWEST_COLUMNS = 64  # with fewer, looking costs more than it can save
_ENTRIES_PER_COLUMN = 16  # for each class; with more, passes over X dwarf the work on vectors
_LARGEST_SHARE = 0.75  # of the columns; keeping more would not repay the copy of the indices


@dataclass(frozen=True)
class Narrowing:
    """The columns of `whole` that are kept, and X with only those."""

    whole: Problem
    columns: Columns
    X: Any

    @classmethod
    def of(cls, problem: Problem, start: Start | None = None) -> Narrowing | None:
        """None if there is too little to drop."""
        if start is None or not _may_have_empty_columns(problem):
            return cls.keeping(problem, None)
        start_arrays(problem, start)  # refuses a bad one
        return cls.keeping(problem, as_floats(start[0], "coef_init"))

    @classmethod
    def keeping(cls, problem: Problem, coefs: Floats | None) -> Narrowing | None:
        """Also keeps the columns in which any of `coefs` is not zero."""
        X, width = problem.X, problem.n_features
        if not _may_have_empty_columns(problem):
            return None
        used, n_entries = ColumnSet(width), X.indptr[-1]
        used.add(X.indices[:n_entries] if X.format == "csr" else np.flatnonzero(np.diff(X.indptr)))
        if not n_entries:
            used.add(np.zeros(1, np.int64))  # a problem needs a column
        if problem.lower is not None and problem.upper is not None:
            used.add(np.flatnonzero((problem.lower > 0) | (problem.upper < 0)))
        if coefs is not None:
            used.add(np.flatnonzero((coefs != 0).reshape(-1, width).any(axis=0)))
        if len(used) > _LARGEST_SHARE * width:
            return None
        columns = used.members()
        narrow = type(X)((X.shape[0], len(columns)), dtype=X.dtype)
        narrow.data = X.data[:n_entries]  # assigned, since the constructor would check them again
        if X.format == "csr":
            narrow.indices, narrow.indptr = used.ranks(X.indices[:n_entries]), X.indptr
        else:
            narrow.indices, narrow.indptr = X.indices[:n_entries], X.indptr[np.r_[columns, width]]
        return cls(problem, columns, narrow)

    def narrow(self, problem: Problem) -> Problem:
        """`whole`, or another problem with its X and constraints, on the kept columns."""
        names = problem.feature_names
        return problem._replace(
            X=self.X,
            factors=self.take(problem.factors),
            lower=self.take(problem.lower),
            upper=self.take(problem.upper),
            # Messages then give an unnamed column's position in the user's X.
            feature_names=self.columns.astype(object) if names is None else self.take(names),
        )

    def take(self, array: Any) -> Any:
        """The kept columns of an array, or None for None."""
        return None if array is None else np.take(array, self.columns, axis=-1)

    def narrow_start(self, start: Start | None) -> Start | None:
        return None if start is None else (self.take(as_floats(start[0], "coef_init")), start[1])

    def widen(self, coefs: Floats) -> Floats:
        return Compact(coefs, self.columns, self.whole.n_features).toarray()

    def widen_solution(self, solution: Solution) -> Solution:
        solution.coef = self.widen(solution.coef)
        self.widen_positions(solution)
        if solution.history is not None and solution.history.coef is not None:
            solution.history.coef = self.widen(solution.history.coef)
        return solution

    def widen_path(self, path: Path) -> Path:
        path.coefs = stored(path, "coefs").spread(self.columns, self.whole.n_features)
        path.feature_names = self.whole.feature_names
        self.widen_positions(path)
        return path

    def widen_positions(self, result: Solution | Path) -> None:
        if result.separating_columns is not None:
            result.separating_columns = self.columns[result.separating_columns].astype(np.intp)


def _may_have_empty_columns(problem: Problem) -> bool:
    X = problem.X
    return (
        type(X) is not np.ndarray
        and is_sparse(X)
        and X.shape[1]
        >= max(_FEWEST_COLUMNS, X.indptr[-1] / (_ENTRIES_PER_COLUMN * problem.n_outputs))
    )
