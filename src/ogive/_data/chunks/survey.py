"""The first pass: checks the rows, and finds their number, totals, moments and shared origin."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ogive._data.chunks.blocks import Block, Rows, Setup, over_blocks
from ogive._inputs.losses import LossKind
from ogive._inputs.matrices import is_sparse
from ogive._inputs.validation import Floats, as_offset, as_weights

WEIGHT, INVALID, SPREAD, OUTPUTS = range(4)  # places in a loss's totals, as in loss.pxd


@dataclass(frozen=True)
class Sums:
    """Sums over some rows with weight, about an origin that is typical of them."""

    shift: Floats
    baseline: float
    support: int  # how many rows the origin was chosen from
    totals: Floats
    moments: Floats  # the means and variances of X − shift, as two rows

    def about(self, shift: Floats, baseline: float) -> Sums:
        """The same sums about another origin. Only the squared loss has a baseline."""
        totals, rise = self.totals.copy(), self.baseline - baseline
        if rise:
            totals[SPREAD] += rise * (2.0 * totals[OUTPUTS] + rise * totals[WEIGHT])
            totals[OUTPUTS] += rise * totals[WEIGHT]
        moments = np.array([self.moments[0] + (self.shift - shift), self.moments[1]])
        return Sums(shift, baseline, self.support, totals, moments)


@dataclass(frozen=True)
class Survey:
    n_rows: int
    n_weighted: int
    n_entries: int
    sparse: bool
    epsilon: float  # the relative rounding of an entry of X
    sums: Sums | None  # None if no row has weight


@dataclass(frozen=True)
class Chunks:
    """Rows that are read a chunk at a time, and what the first pass found."""

    rows: Rows
    survey: Survey

    @property
    def total_weight(self) -> float:
        return 0.0 if self.survey.sums is None else float(self.survey.sums.totals[WEIGHT])

    def class_weights(self, n_classes: int | None) -> Floats:
        assert self.survey.sums is not None
        totals = self.survey.sums.totals[OUTPUTS:]
        return padded(totals, n_classes or len(totals))


def take_survey(rows: Rows, loss: LossKind, n_classes: int | None) -> Chunks:
    task = partial(_survey_block, Setup(loss, True, n_threads=rows.n_threads), n_classes)
    survey = rows.reduce(partial(over_blocks, task, _merge, 1), _merge)
    if survey is None:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
    return Chunks(rows, survey)


def padded(totals: Floats, length: int) -> Floats:
    """Some rows may lack the last classes."""
    return np.concatenate([totals, np.zeros(length - len(totals))])


def _survey_block(setup: Setup, n_classes: int | None, block: Block) -> Survey:
    n_rows = n_weighted = len(block.y)
    setup.loss.check_target(block.y, n_classes)
    if block.weights is not None:
        n_weighted = int(np.count_nonzero(block.weights))
        if n_weighted:
            as_weights(block.weights, n_rows)
    if block.offset is not None:
        as_offset(block.offset, block.offset.shape)
    sums = _add_up(setup, block, n_weighted) if n_weighted else None
    epsilon = float(np.finfo(block.X.dtype).eps)
    return Survey(n_rows, n_weighted, block.X.size, is_sparse(block.X), epsilon, sums)


def _add_up(setup: Setup, block: Block, n_weighted: int) -> Sums:
    n_outputs = int(block.y.max()) + 1 if setup.loss.per_class else 1
    access = replace(setup, n_outputs=n_outputs).open(block)
    shift, typical_y = access.suggest_origin()
    baseline = typical_y if setup.loss.quadratic else 0.0
    access.adopt_origin(shift, baseline)
    totals = access.totals()
    moments = access.column_powers() / totals[WEIGHT]
    moments[1] = np.maximum(moments[1] - moments[0] ** 2, 0.0)
    return Sums(shift, baseline, n_weighted, totals, moments)


def _merge(first: Survey, second: Survey) -> Survey:
    sparse, sums = first.sparse or second.sparse, first.sums or second.sums
    if first.sums and second.sums:
        sums = _merge_sums(first.sums, second.sums, sparse)
    return Survey(
        first.n_rows + second.n_rows,
        first.n_weighted + second.n_weighted,
        first.n_entries + second.n_entries,
        sparse,
        max(first.epsilon, second.epsilon),
        sums,
    )


def _merge_sums(first: Sums, second: Sums, sparse: bool) -> Sums:
    leader = first if first.support >= second.support else second
    shift = leader.shift
    if sparse:  # a shift reaches stored entries only, so every chunk must be able to take it
        shift = np.where((first.shift != 0) & (second.shift != 0), shift, 0.0)
    first, second = first.about(shift, leader.baseline), second.about(shift, leader.baseline)
    length = max(len(first.totals), len(second.totals))
    totals = padded(first.totals, length) + padded(second.totals, length)
    shares = first.totals[WEIGHT] / totals[WEIGHT], second.totals[WEIGHT] / totals[WEIGHT]
    moments = shares[0] * first.moments + shares[1] * second.moments
    moments[1] += shares[0] * shares[1] * (first.moments[0] - second.moments[0]) ** 2
    return Sums(shift, leader.baseline, leader.support, totals, moments)
