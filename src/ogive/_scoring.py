"""Scores and probabilities of a fitted linear model. Needs only NumPy."""

from typing import Any

import numpy as np

from ogive import _kernels
from ogive._functions import softmax
from ogive._inputs.frames import column_names
from ogive._inputs.matrices import (
    as_matrix,
    check_shape,
    is_unreadable_map,
    raise_not_finite,
    refuse_dask,
    row_blocks,
    rows_from,
    wrap,
)
from ogive._inputs.validation import Floats, as_offset
from ogive._runtime.team import Team
from ogive._runtime.threads import new_team, thread_count

_SMALL_ENTRIES = 1 << 16  # fewer are scored before a second thread could start
_CAST_ENTRIES = 1 << 19  # of a float32 X, widened at once for NumPy's matrix product
_ALONE = Team(1)


class Scorer:
    """X·coefᵀ + intercept + offset, for `coef` of shape (n_outputs, n_features)."""

    def __init__(self, coef: Floats, intercept: Floats) -> None:
        self.coef = np.array(np.transpose(coef), np.float64, order="C")
        self.intercept = np.array(intercept, np.float64)
        self.n_features, self.n_outputs = self.coef.shape
        self.model = _kernels.scoring.LinearModel(self.coef, self.intercept)

    def __reduce__(self) -> tuple[type, tuple[Floats, Floats]]:
        return Scorer, (self.coef.T, self.intercept)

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

    def _apply(self, given: Any, offset: Any, n_jobs: int | None, n_columns: int) -> Floats:
        if in_blocks := is_unreadable_map(given):
            check_shape(given.shape)
        X = given if in_blocks else as_matrix(given, for_fit=False)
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
        offset = None if offset is None else offset.ravel()
        if self.n_outputs > 1 and isinstance(X, np.ndarray):
            finite = self._multiply_by_blas(X, offset, out)
        else:
            team = _ALONE if X.size < _SMALL_ENTRIES else new_team(thread_count(n_jobs))
            finite = self.model.score(wrap(X), offset, out, team)
        if not finite:
            raise_not_finite(X, column_names(given))
        return out

    def _multiply_by_blas(self, X: Floats, offset: Floats | None, out: Floats) -> bool:
        step = len(X) if X.dtype == np.float64 else max(_CAST_ENTRIES // self.n_features, 1)
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, len(X), step):
                np.matmul(X[start : start + step], self.coef, out=out[start : start + step])
            out += self.intercept
            if offset is not None:
                out += offset.reshape(out.shape)
        return bool(np.isfinite(out).all())
