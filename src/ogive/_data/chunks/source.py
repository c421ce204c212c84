"""Answers the solver's questions about chunked data in as few passes as it can.

Fetching a chunk costs far more than using it. So a pass finds the gradient of every coordinate,
whatever the selection, and the Gram matrix too while that is cheaper than another pass.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ogive._data.base import weight_scale
from ogive._data.chunked import Chunked
from ogive._data.chunks.blocks import Setup, over_blocks
from ogive._data.chunks.questions import WHOLE, Answer, GramPlan, Question, merge_answers
from ogive._data.chunks.survey import OUTPUTS, WEIGHT, Chunks, padded
from ogive._inputs.validation import Floats
from ogive._runtime.threads import new_team

_PRODUCT_WORK = 0.02  # of one product in a Gram matrix from dense tiles
_MOVING_WORK = 4.0  # of sending and adding one number of a chunk's answer
_SINGLE_FROM_WORK = 2e7  # less is lost in the overhead of a pass
_RIDING_SIZE = 512  # a larger Gram matrix is too much to send on the chance that it is wanted
_BLOCK_OVER_GRAM = 4  # in entries: smaller blocks would spend their time adding up matrices

type Kind = dict[str, Any]  # of curvature


class _Gram(NamedTuple):
    matrix: Floats
    coordinates: Any
    single: bool


def open_chunks(chunks: Chunks, setup: Setup) -> Chunked:
    """The data object that a solver sees."""
    source = Source(chunks, replace(setup, n_threads=chunks.rows.n_threads))
    formulas = setup.loss.compiled(np.empty(0), None, None, setup.n_outputs)
    return Chunked(source, formulas, new_team(1), setup.intercept)


class Source:
    """The `source` of a `Chunked` data object."""

    def __init__(self, chunks: Chunks, setup: Setup) -> None:
        rows, survey = chunks.rows, chunks.survey
        assert survey.sums is not None
        self.rows, self.sums = rows, survey.sums
        self.n_rows, self.n_features = survey.n_rows, len(survey.sums.shift)
        self.sparse, self.n_entries = survey.sparse, survey.n_entries
        if not setup.intercept:
            self.sums = self.sums.about(np.zeros(self.n_features), 0.0)
        mean_weight = self.sums.totals[WEIGHT] / self.n_rows
        setup = replace(setup, weight_scale=weight_scale(mean_weight))
        self.epsilon = survey.epsilon
        self.least_share = 1.0 / self.n_rows if mean_weight == 1.0 else 0.0
        self.n_observations = self.n_rows * max(mean_weight, 1.0)
        self.setup, self.quadratic = setup, setup.loss.quadratic
        self.n_coordinates = (self.n_features + setup.intercept) * setup.n_outputs
        self.pass_work = self.n_entries * rows.entry_work + rows.n_chunks * rows.chunk_work
        self.coordinates: Any = None
        self.point = np.zeros(self.n_coordinates)
        self.at_point: Answer | None = None
        self.kept_gram: _Gram | None = None
        self.fresh, self.wants_gram, self.wants_double = True, False, False

    def prepare(self) -> tuple[Floats, Floats, float]:
        self.fresh, self.wants_gram, self.wants_double = True, False, False
        present, totals = self.setup.present, self.sums.totals * self.setup.weight_scale
        if present is not None:
            classes = padded(totals[OUTPUTS:], len(present))[present]
            totals = np.concatenate([totals[:OUTPUTS], classes])
        return totals, self.sums.shift, self.sums.baseline

    def column_moments(self) -> Floats:
        return self.sums.moments

    def select(self, coordinates: Any) -> None:
        self.coordinates = coordinates

    def evaluate(self, coef: Floats) -> tuple[float, Floats, float, float]:
        point, answer, changes = self._spread(coef), self.at_point, (0.0, 0.0)
        if answer is None or not np.array_equal(point, self.point):
            answer = self._move_to(point)
            changes = answer["changes"]
        if self.fresh and not self.quadratic:
            changes = (np.inf, np.inf)
        self.fresh = False
        return answer["loss"], answer["gradient"][self._chosen()], *changes

    def full_gradient(self, kind: Kind, direction: Floats | None) -> Floats:
        assert self.at_point is not None
        gradient = self.at_point["gradient"]
        return gradient if direction is None else gradient + self._product(kind, direction)[0]

    def diagonal(self, kind: Kind) -> Floats:
        answer = self._ask(self.point, kind=kind, coordinates=self.coordinates, diagonal=True)
        return answer["diagonal"]

    def hessian_product(self, kind: Kind, vector: Floats) -> tuple[Floats, float]:
        product, fall = self._product(kind, vector)
        return product[self._chosen()], fall

    def margins(self, direction: Floats) -> Floats:
        return self._ask(self.point, direction=self._spread(direction))["margins"]

    def leaking_weight(self, direction: Floats) -> float:
        return float(self._ask(self.point, null_direction=direction)["leaks"])

    def gram(self, kind: Kind, n_rows: float, single: bool, part: int, places: Any) -> Floats:
        """A matrix that rides on a pass has the usual floor, which serves for any other."""
        is_block = part != WHOLE and self.setup.n_outputs > 1
        is_usual = self.quadratic or not (kind["cutoff"] or kind["uniform"])
        coordinates = self.coordinates
        if places is not None:
            coordinates = np.arange(self.n_coordinates)[self._chosen()][places]
        self.wants_double |= is_usual and places is None and not single
        matrix = self._recall_gram(coordinates, single) if is_usual and not is_block else None
        if matrix is None:
            plan = GramPlan(n_rows / self.n_rows, single, part)
            matrix = self._ask(self.point, kind=kind, coordinates=coordinates, gram=plan)["gram"]
            if is_usual and places is None and not (n_rows or is_block):
                self.kept_gram = _Gram(matrix, coordinates, single)
        return matrix

    def gram_work(self, size: int, n_rows: float, single: bool) -> float:
        """Next to nothing if it rides on the gradient's pass, else a pass of its own."""
        self.wants_gram = True
        if size == self._size() and self._rides(size) and (single or not self._rides_single()):
            return 1.0
        return self.pass_work + self._building_work(size, n_rows or self.n_rows) / (1 + single)

    def _chosen(self) -> Any:
        return slice(None) if self.coordinates is None else self.coordinates

    def _spread(self, vector: Floats) -> Floats:
        whole = np.zeros(self.n_coordinates)
        whole[self._chosen()] = vector
        return whole

    def _product(self, kind: Kind, vector: Floats) -> tuple[Floats, float]:
        """For all coordinates."""
        answer = self._ask(self.point, kind=kind, vector=self._spread(vector))
        return answer["product"], answer["fall"]

    def _size(self) -> int:
        return self.n_coordinates if self.coordinates is None else len(self.coordinates)

    def _building_work(self, size: int, n_rows: float) -> float:
        row_work = _PRODUCT_WORK * (size + 12.0) ** 2
        if self.sparse:
            row_work = min(row_work, (size * self.n_entries / self.n_rows / self.n_features) ** 2)
        return n_rows * row_work + _MOVING_WORK * self.rows.n_chunks * size**2

    def _rides(self, size: int) -> bool:
        return size <= _RIDING_SIZE and self._building_work(size, self.n_rows) <= self.pass_work

    def _rides_single(self) -> bool:
        """In float32 it is twice as fast, until the solver finds that too coarse."""
        size = self._size()
        is_dear = self._building_work(size, self.n_rows) > _SINGLE_FROM_WORK
        return is_dear and not (self.quadratic or self.wants_double)

    def _move_to(self, point: Floats) -> Answer:
        previous = None if self.fresh or self.quadratic else self.point
        # A matrix for all coordinates serves any later selection.
        coordinates = None if self._rides(self.n_coordinates) else self.coordinates
        size = self.n_coordinates if coordinates is None else len(coordinates)
        if not self.quadratic:
            self.kept_gram = None
        # Gradient descent never asks what a Gram matrix costs, and never uses one.
        if (self.fresh or self.wants_gram) and self.kept_gram is None and self._rides(size):
            plan = GramPlan(0.0, self._rides_single(), WHOLE)
            answer = self._ask(
                point, previous=previous, slope=True, coordinates=coordinates, gram=plan
            )
            self.kept_gram = _Gram(answer.pop("gram"), coordinates, plan.single)
        else:
            answer = self._ask(point, previous=previous, slope=True)
        self.point, self.at_point = point, answer
        return answer

    def _recall_gram(self, coordinates: Any, single: bool) -> Floats | None:
        """These coordinates' part of the kept matrix, if that has it and is exact enough."""
        kept, everything = self.kept_gram, np.arange(self.n_coordinates)
        if kept is None or (kept.single and not single):
            return None
        held = everything if kept.coordinates is None else kept.coordinates
        wanted = everything if coordinates is None else coordinates
        places = np.flatnonzero(np.isin(held, wanted))
        return kept.matrix[np.ix_(places, places)] if len(places) == len(wanted) else None

    def _ask(self, point: Floats, **wanted: Any) -> Answer:
        question = Question(self.setup, self.sums.shift, self.sums.baseline, point, **wanted)
        least_rows = 1
        if question.gram is not None:
            side = self._size() // (1 if question.gram.part == WHOLE else self.setup.n_outputs)
            least_rows += _BLOCK_OVER_GRAM * side**2 // self.n_features
        task = partial(over_blocks, question.answer, merge_answers, least_rows)
        return self.rows.reduce(task, merge_answers)
