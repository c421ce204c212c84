"""A problem whose X is a Dask collection. Its vectors may be Dask's too, or in memory."""

import copy
from numbers import Real
from typing import Any

from ogive._chunks.dask_arrays import as_dask_matrix
from ogive._chunks.dask_rows import DaskRows
from ogive._chunks.problem import ChunkedProblem
from ogive._chunks.survey import OUTPUTS, WEIGHT, padded
from ogive._chunks.vectors import as_column, as_rows
from ogive._validation import Floats, as_weights


class DaskProblem(ChunkedProblem):
    """`X`, `y`, `weights` and `offset` are Dask arrays. The survey checks them, chunk by chunk."""

    def _read_matrix(self, X: Any) -> Any:
        return as_dask_matrix(X)

    def _read_rows(self, y: Any, sample_weight: Any, offset: Any) -> None:
        if not (sample_weight is None or isinstance(sample_weight, Real)):
            sample_weight = as_column(sample_weight, "sample_weight")
        if offset is not None:
            offset = (as_rows if self.loss == "multinomial" else as_column)(offset, "offset")
        self.rows = rows = DaskRows(
            X=self.X, y=as_column(y, "y"), sample_weight=sample_weight, offset=offset
        )
        self.survey = self._take_survey(self.loss, self.standardize)
        self.X, self.y, self.offset = rows.arrays["X"], rows.arrays["y"], rows.arrays.get("offset")
        self.weights = rows.arrays.get("sample_weight", sample_weight)
        self.n_samples, sums = self.survey.n_rows, self.survey.sums
        self.total_weight = 0.0 if sums is None else float(sums.totals[WEIGHT])
        as_weights(self.total_weight, 1)
        if sums is not None and self.loss == "multinomial":
            class_totals = sums.totals[OUTPUTS:]
            self._keep_classes(padded(class_totals, self.n_classes or len(class_totals)))
            if offset is not None and offset.shape[1:] != (self.n_classes,):
                shape = (self.n_samples, self.n_classes)
                raise ValueError(f"offset has shape {offset.shape}, but needs shape {shape}.")

    def _threads_in_task(self) -> int:
        return 1  # Dask runs the chunks side by side

    def _check_target(self) -> None:
        """The survey has done so."""

    def alpha_grid(self, count: int, l1_ratio: float, eps: float | None = None) -> Floats:
        counted = copy.copy(self)  # the grid counts the rows with weight, as the survey has
        counted.n_samples, counted.weights = self.survey.n_weighted, None
        return ChunkedProblem.alpha_grid(counted, count, l1_ratio, eps)
