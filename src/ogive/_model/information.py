"""The observed information of an unpenalised fit, H = Σ weight·V ⊗ aaᵀ, as a triangular root.

A row's a is its entries in the estimated columns, less their centres, and then a 1 for the
intercept. V is the loss's curvature by the row's scores. With K classes these are the K − 1
differences from the first class's. Coordinate j·n_scores + k belongs to entry j and score k.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse

from ogive._data.access import Access
from ogive._fitting.compiled import open_solver
from ogive._fitting.problem import Problem
from ogive._inputs.validation import Floats
from ogive._scoring import Scorer

BLOCK_ENTRIES = 2**17  # small enough for the cache, large enough to hide Python's overhead
CSC_SLICES = 16  # each slice of rows reads all of a CSC matrix, and copies its own share
GRAM_INFLATION = 300.0  # of an error by the other columns; past it H has lost too many digits
SINGULAR_INFLATION = 1e11  # past this even QR has, and the columns count as dependent
ROUNDING_ULPS = 4  # a column that others match this closely adds nothing to them
_EPS = float(np.finfo(float).eps)


class Information:
    """H at one fit of a problem with one target.

    Attributes
    ----------
    inverse_root : ndarray
        R⁻¹, where RᵀR = H. Not set if any column is dependent.
    dependent : ndarray of int
        The columns of X that are constant, or combinations of others.
    delicate : bool
        Whether products such as H itself round away digits that R has.
    """

    def __init__(self, problem: Problem, columns: Any, coef: Floats, intercept: Floats) -> None:
        """`coef` has a row for each of the problem's outputs, and is zero outside `columns`."""
        self.problem, self.columns = problem, columns
        self.n_scores = max(problem.n_outputs - 1, 1)
        self.width = len(columns) + problem.fit_intercept
        self._fitted = coef, intercept
        self._factor(self._gram())

    def blocks(self, order: Any = None) -> Iterator[tuple[Any, Any]]:
        """Some rows' places and their a, which is sparse if X is, until all in `order` are seen."""
        X, n_rows = self.problem.X, self.problem.n_samples
        step = max(BLOCK_ENTRIES // (self.width * self.n_scores), 2 * self.width)
        by_column = sparse.issparse(X) and X.format == "csc"
        span = max(step, n_rows // CSC_SLICES) if by_column else step
        for first in range(0, n_rows, span):
            rows = np.arange(first, min(first + span, n_rows))
            rows = rows if order is None else order[rows]
            part = X[first : first + span] if order is None else X[rows]
            part = part.tocsr() if by_column else part
            for start in range(0, len(rows), step):
                yield rows[start : start + step], self._centred(part[start : start + step])

    def _centred(self, block: Any) -> Any:
        if isinstance(block, np.ndarray):
            design = np.ones((len(block), self.width))
            chosen = block if len(self.columns) == block.shape[1] else block[:, self.columns]
            np.subtract(chosen, self.centre, out=design[:, : len(self.columns)])
            return design
        design = sparse.csr_array(block[:, self.columns], dtype=float)
        if not self.problem.fit_intercept:
            return design
        ones = sparse.csr_array(np.ones((design.shape[0], 1)))
        return sparse.hstack([design - ones @ sparse.csr_array(self.centre[None]), ones], "csr")

    def _gram(self) -> Floats:
        problem, (coef, intercept) = self.problem, self._fitted
        access, n_outputs = Access(open_solver(problem).data), problem.n_outputs
        shift = access.shift()
        self.centre = shift[self.columns]
        entries = np.append(self.columns, problem.n_features)[: self.width]
        point = np.vstack([coef.T, intercept + coef @ shift])[entries]
        everything = len(self.columns) == problem.n_features
        coordinates = entries[:, None] * n_outputs + np.arange(n_outputs)
        access.select(None if everything else coordinates.ravel())
        access.evaluate(point.ravel())
        kept = np.arange(point.size).reshape(point.shape)[:, -self.n_scores :].ravel()
        return access.gram()[np.ix_(kept, kept)] * problem.total_weight

    def _factor(self, gram: Floats) -> None:
        """Cholesky's root where that is accurate, else QR's, unless a look shows it is no use."""
        norms = np.sqrt(np.diag(gram))
        dtype = np.float32 if self.problem.X.dtype == np.float32 else float
        centres = np.append(self.centre, 0.0)[: self.width, None]
        raw_norms = norms + np.ravel(np.abs(centres) * norms[-self.n_scores :])
        # What may be left of each column, beside the others, and still be only rounding.
        rounding = ROUNDING_ULPS * float(np.finfo(dtype).eps) * raw_norms
        rounding = np.maximum(rounding, norms / SINGULAR_INFLATION)
        weak, self.delicate = norms == 0, True
        if not weak.any():
            root, failed = linalg.lapack.dpotrf(gram)
            self.delicate = bool(failed or (self._invert(root) * norms).max() > GRAM_INFLATION)
            if self.delicate:
                weak = self._plainly_dependent(gram, norms, rounding)
        if not weak.any():
            if self.delicate:
                self._invert(self._root_by_qr(norms))
            weak = np.linalg.norm(self.inverse_root, axis=1) * rounding > 1
        by_entry = weak.reshape(self.width, -1).any(axis=1)
        self.dependent = self.columns[by_entry[: len(self.columns)]]

    def _invert(self, root: Floats) -> Floats:
        """Returns the errors that the root stands for."""
        self.inverse_root = linalg.lapack.dtrtri(root)[0]
        return np.linalg.norm(self.inverse_root, axis=1)

    def _plainly_dependent(self, gram: Floats, norms: Floats, rounding: Floats) -> Any:
        """Try H's flattest direction on the rows, which costs one pass where QR costs many."""
        flattest = linalg.eigh(gram / norms / norms[:, None], subset_by_index=(0, 0))[1][:, 0]
        direction, squares = (flattest / norms).reshape(self.width, -1), 0.0
        for design, root in self._with_curvature():
            squares += np.square(np.einsum("ikl,il->ik", root, design @ direction)).sum()
        return np.abs(direction.ravel()) * rounding > max(np.sqrt(squares), _EPS)

    def _root_by_qr(self, norms: Floats) -> Floats:
        root = np.diag(_EPS * norms / ROUNDING_ULPS)  # below rounding, but keeps R invertible
        for design, curvature in self._with_curvature():
            design = design.toarray() if sparse.issparse(design) else design
            rows = np.einsum("ikl,ij->ikjl", curvature, design).reshape(-1, len(root))
            root = np.asarray(np.linalg.qr(np.vstack([root, rows]), mode="r"))
        return root

    def _with_curvature(self) -> Iterator[tuple[Any, Floats]]:
        """Each block's a, and for each of its rows a B with BᵀB = weight·V."""
        problem = self.problem
        weights = np.ones(problem.n_samples) if problem.weights is None else problem.weights
        means = None if problem.loss.quadratic else probabilities(problem, *self._fitted)
        for rows, design in self.blocks():
            root = np.sqrt(weights[rows])[:, None, None]
            if means is not None:
                own = means[rows]
                spread = np.eye(own.shape[1])[:, 1:] - own[:, None, 1:]
                root = root * np.sqrt(own)[:, :, None] * spread
            yield design, root


def probabilities(problem: Problem, coef: Floats, intercept: Floats) -> Floats:
    """A column for each class."""
    return Scorer(coef, intercept).probabilities(problem.X, problem.offset, problem.n_threads)
