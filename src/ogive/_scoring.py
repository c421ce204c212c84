"""Scores and probabilities of a fitted linear model. Needs only NumPy."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _kernels
from ogive._functions import softmax
from ogive._inputs.frames import column_names
from ogive._inputs.matrices import (
    as_matrix,
    check_finite,
    check_shape,
    is_unreadable_map,
    raise_not_finite,
    refuse_dask,
    row_blocks,
    rows_from,
    wrap,
)
from ogive._inputs.table import Table
from ogive._inputs.validation import Floats, as_offset
from ogive._runtime.team import Team
from ogive._runtime.threads import new_team, run_side_by_side, thread_count

_SMALL_ENTRIES = 1 << 16  # fewer are scored before a second thread could start
_CAST_ENTRIES = 1 << 19  # of a float32 X, widened at once for NumPy's matrix product
_FEWEST_SCREENED_ROWS = 64  # fewer would not repay rounding the coefficients to float32
_SCREENED_ENTRIES = 1 << 19  # of X or of the scores, in a block that is read twice from the cache
_UNSAFE = -2
_SINGLE = np.finfo(np.float32)
_ALONE = Team(1)


class Scorer:
    """X·coefᵀ + intercept + offset, for `coef` of shape (n_outputs, n_features).

    It reads `coef` in place, so making one costs nothing, and a row costs only its own entries.
    Given `columns`, `coef` has only those of X's `n_features` columns, and the rest count as 0.
    """

    def __init__(
        self, coef: Floats, intercept: Floats, columns: Any = None, n_features: int | None = None
    ) -> None:
        self.coef, self.columns = np.asarray(coef, np.float64), columns
        self.intercept = np.ascontiguousarray(intercept, np.float64)
        self.n_outputs, self.n_features = len(self.coef), n_features or self.coef.shape[1]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Scorer, (self.coef, self.intercept, self.columns, self.n_features)

    def scores(self, X: Any, offset: Any = None, n_jobs: int | None = None) -> Floats:
        """Shape (n_samples,) for one output, else (n_samples, n_outputs)."""
        scores = self._apply(X, offset, n_jobs, self.n_outputs)
        return scores.ravel() if self.n_outputs == 1 else scores

    def probabilities(self, X: Any, offset: Any = None, n_jobs: int | None = None) -> Floats:
        """One column for each class: two for one output."""
        if self.n_outputs == 1:
            return self._apply(X, offset, n_jobs, 2)
        scores = self._apply(X, offset, n_jobs, self.n_outputs)
        return softmax(scores, out=scores, n_jobs=n_jobs)

    def best_classes(
        self, X: Any, offset: Any = None, n_jobs: int | None = None
    ) -> NDArray[np.intp]:
        """Each row's class by its scores. A tie goes to the first."""
        if self.n_outputs == 1:
            return (self.scores(X, offset, n_jobs) > 0).astype(np.intp)
        if offset is None and self._can_screen(X):
            winners = self._screen(X, thread_count(n_jobs))
            close = np.flatnonzero(winners < 0)
            if 2 * len(close) < len(X) and winners.min() != _UNSAFE:
                if len(close):
                    winners[close] = self.scores(X[close], None, n_jobs).argmax(axis=1)
                return winners
        return self.scores(X, offset, n_jobs).argmax(axis=1)

    def _can_screen(self, X: Any) -> bool:
        return (
            type(X) is np.ndarray
            and X.dtype in (np.float32, np.float16)
            and X.shape[1:] == self.coef.shape[1:] == (self.n_features,)
            and len(X) >= _FEWEST_SCREENED_ROWS
        )

    def _screen(self, X: NDArray[Any], n_threads: int) -> NDArray[np.intp]:
        """Each row's class from float32 products, or −1 where their rounding could change it.

        In any order of summation a score errs by under (p + 4)·ε·(‖x‖‖w‖ + |b|), and the floors
        cover underflow. A block in which anything could overflow, or is not finite, is unsafe.
        """
        floor, rounding = self.n_features * _SINGLE.tiny, 2 * (self.n_features + 4) * _SINGLE.eps
        step = max(_SCREENED_ENTRIES // max(self.coef.shape), _FEWEST_SCREENED_ROWS)
        winners, n_blocks = np.full(len(X), _UNSAFE, np.intp), -(-len(X) // step)
        with np.errstate(all="ignore"):
            coef, intercept = self.coef.astype(np.float32), self.intercept.astype(np.float32)
            longest = np.sqrt(np.einsum("ij,ij->i", coef, coef).max() + floor)

        def screen_block(number: int, _: int) -> None:
            rows = slice(number * step, (number + 1) * step)
            with np.errstate(all="ignore"):
                block = X[rows].astype(np.float32, copy=False)
                sizes = np.sqrt(np.einsum("ij,ij->i", block, block) + floor) * longest
                sizes += np.abs(intercept).max()
                if sizes.max() < _SINGLE.max / 4:
                    margins, products = (
                        (rounding * sizes + floor).astype(np.float32),
                        coef @ block.T,
                    )
                    winners[rows] = _kernels.scoring.clear_winners(products, intercept, margins)

        if n_blocks == 1:
            screen_block(0, 0)
        else:
            run_side_by_side(screen_block, n_blocks, n_threads)
        return winners

    def _apply(self, given: Any, offset: Any, n_jobs: int | None, n_columns: int) -> Floats:
        if in_blocks := is_unreadable_map(given):
            check_shape(given.shape)
        X = given if in_blocks else as_matrix(given, for_fit=False, n_jobs=n_jobs)
        n_rows, n_features = X.shape
        if n_features != self.n_features:
            raise ValueError(
                f"X has {n_features} features, but ogive is expecting "
                f"{self.n_features} features as input."
            )
        if offset is not None:
            shape = (n_rows,) if self.n_outputs == 1 else (n_rows, self.n_outputs)
            refuse_dask("a prediction for an X in memory", offset=offset)
            offset = as_offset(offset, shape)
        out = np.empty((n_rows, n_columns))
        if not in_blocks:
            return self._fill(out, X, offset, n_jobs, given)
        for rows in row_blocks(X.shape):
            with rows_from(rows.start):
                own_offset = None if offset is None else offset[rows]
                self._fill(out[rows], as_matrix(X[rows]), own_offset, n_jobs, given)
        return out

    def _fill(self, out: Floats, X: Any, offset: Any, n_jobs: int | None, given: Any) -> Floats:
        offset, used = None if offset is None else offset.ravel(), X
        if self.columns is not None:
            X = X.tocsr() if type(X) is Table else X
            with np.errstate(all="ignore"):  # the product would miss a NaN in the other columns
                if not np.isfinite((X if isinstance(X, np.ndarray) else X.data).sum()):
                    check_finite(X, column_names(given))
            used = as_matrix(X[:, self.columns], for_fit=False)
        if self.n_outputs > 1 and isinstance(used, np.ndarray):
            finite = self._multiply_by_blas(used, offset, out)
        else:
            team = _ALONE if used.size < _SMALL_ENTRIES else new_team(thread_count(n_jobs))
            matrix, model = self._operands(used)
            finite = model.score(matrix, offset, out, team)
        if not finite:
            if not (np.isfinite(self.coef).all() and np.isfinite(self.intercept).all()):
                raise ValueError("coef and intercept must be finite.")
            raise_not_finite(X, column_names(given))
        return out

    def _operands(self, X: Any) -> tuple[Any, Any]:
        """X and the model, for the kernel. With fewer entries than columns, each entry becomes a
        column of its own, so that nothing as wide as the model is allocated or transposed."""
        count = int(X.indptr[-1]) if getattr(X, "format", "") == "csr" else 0
        if not 0 < count < self.coef.shape[1]:
            return wrap(X), self._compiled
        places, shape = np.arange(count, dtype=X.indices.dtype), (X.shape[0], count)
        matrix = _kernels.sparse.SparseMatrix(X.data[:count], places, X.indptr, shape, False)
        gathered = np.ascontiguousarray(self.coef.T[X.indices[:count]])
        return matrix, _kernels.scoring.LinearModel(gathered, self.intercept)

    @cached_property
    def _compiled(self) -> Any:
        return _kernels.scoring.LinearModel(np.ascontiguousarray(self.coef.T), self.intercept)

    def _multiply_by_blas(self, X: Floats, offset: Floats | None, out: Floats) -> bool:
        step = len(X) if X.dtype == np.float64 else max(_CAST_ENTRIES // X.shape[1], 1)
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, len(X), step):
                rows = slice(start, start + step)
                np.matmul(X[rows].astype(np.float64, copy=False), self.coef.T, out=out[rows])
            out += self.intercept
            if offset is not None:
                out += offset.reshape(out.shape)
        return bool(np.isfinite(out).all())
