"""Problems whose X is read a chunk at a time."""

from functools import partial
from typing import Any, NoReturn

import numpy as np

from ogive._chunks.blocks import Block, LocalRows, Rows, Setup, over_blocks
from ogive._chunks.rehearsal import rehearse
from ogive._chunks.source import Source
from ogive._chunks.survey import Survey, take_survey
from ogive._data.chunked import Chunked
from ogive._matrices import check_finite, check_shape, raise_overflow
from ogive._problem import Problem, new_loss
from ogive._threads import new_team


class ChunkedProblem(Problem):
    """A subclass sets `rows`, and `survey` for the problem's own loss."""

    rows: Rows
    survey: Survey

    def new_data(self, loss: str | None = None) -> Any:
        survey, name = self.survey, loss or self.loss
        if loss is None:
            setup = Setup(
                name,
                self.fit_intercept,
                self._threads_in_task(),
                self.n_outputs,
                self.present,
                has_offset=self.offset is not None,
                seed=self.seed,
            )
        else:
            setup = Setup(name, self.fit_intercept, self._threads_in_task())
            survey = survey if name == self.loss else self._take_survey(name, self.standardize)
        # Not a bound method: a cycle would keep each fold's weights until the next collection.
        resurvey = partial(_survey, self.rows, name, setup.n_threads, None, True)
        formulas = new_loss(name, np.empty(0), None, None, setup.n_outputs, None)
        source = Source(self.rows, setup, survey, resurvey)
        return Chunked(source, formulas, new_team(1), self.fit_intercept)

    def _own_start(self, alpha: float, l1_ratio: float) -> tuple[Any, Any] | None:
        return rehearse(self, alpha, l1_ratio)

    def _threads_in_task(self) -> int:
        raise NotImplementedError

    def _take_survey(self, loss: str, moments: bool) -> Survey:
        return _survey(self.rows, loss, self._threads_in_task(), self.n_classes, moments)

    def _raise_not_finite(self) -> NoReturn:
        check = partial(_check_block, self.feature_names)
        self.rows.reduce(partial(over_blocks, check, max, 1), max)
        raise_overflow()


class MappedProblem(ChunkedProblem):
    """X is a memory map that the kernels can't read as it is. The vectors are in memory."""

    def _read_matrix(self, X: Any) -> Any:
        check_shape(X.shape)
        return np.asarray(X)

    def new_data(self, loss: str | None = None) -> Any:
        if loss is None:
            self.rows = LocalRows(
                X=self.X, y=self.y, sample_weight=self.weights, offset=self.offset
            )
            self.survey = self._take_survey(self.loss, self.standardize)
        return super().new_data(loss)

    def _threads_in_task(self) -> int:
        return self.n_threads


def _survey(rows: Rows, loss: str, n_threads: int, n_classes: int | None, moments: bool) -> Survey:
    survey = take_survey(rows, Setup(loss, True, n_threads), n_classes, moments)
    if survey is None:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
    return survey


def _check_block(names: Any, block: Block) -> bool:
    check_finite(block.X, names)
    return True
