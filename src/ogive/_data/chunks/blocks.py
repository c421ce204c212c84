"""Walks one chunk in blocks of rows, and opens each block to the kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple, NoReturn, Protocol

import numpy as np

from ogive._data.access import ChunkAccess
from ogive._data.memory import InMemory
from ogive._inputs.losses import LossKind
from ogive._inputs.matrices import (
    as_matrix,
    check_finite,
    is_readable,
    is_sparse,
    raise_overflow,
    row_blocks,
    rows_from,
    wrap,
)
from ogive._inputs.validation import Floats, as_floats
from ogive._runtime.threads import new_team, single_threaded_blas

type Merge = Callable[[Any, Any], Any]


class Rows(Protocol):
    """X, y, sample_weight and offset, cut into chunks along their rows."""

    n_chunks: int
    n_threads: int  # for the work on one chunk
    entry_work: float  # of fetching one entry of X, in the solvers' unit of about a nanosecond
    chunk_work: float  # of starting on a chunk

    def reduce(self, task: Callable[..., Any], merge: Merge) -> Any:
        """One pass: `task(**chunk)` for each chunk that has rows, merged in their order."""


class LocalRows:
    """A memory map: one chunk, read here, from first row to last."""

    n_chunks, entry_work, chunk_work = 1, 1.5, 1e5

    def __init__(self, n_threads: int, **arrays: Any) -> None:
        self.n_threads, self.arrays = n_threads, arrays

    def reduce(self, task: Callable[..., Any], merge: Merge) -> Any:
        return task(**self.arrays)


class Block(NamedTuple):
    X: Any
    y: Floats
    weights: Floats | None
    offset: Floats | None


@dataclass(frozen=True)
class Setup:
    """How a block's rows become a loss."""

    loss: LossKind
    intercept: bool
    n_outputs: int = 1
    present: Any = None  # which classes have weight, unless all do
    has_offset: bool = False
    weight_scale: float = 1.0
    seed: int = 0
    n_threads: int = 1

    def open(self, block: Block) -> ChunkAccess:
        weights, offset = block.weights, block.offset if self.has_offset else None
        if weights is not None and self.weight_scale != 1.0:
            weights = weights * self.weight_scale
        loss = self.loss.compiled(block.y, weights, offset, self.n_outputs, self.present)
        team = new_team(self.n_threads)
        return ChunkAccess(InMemory(wrap(block.X), loss, team, self.intercept, self.seed))


def over_blocks(
    task: Callable[[Block], Any],
    merge: Merge,
    least_rows: int,
    *,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    offset: Any = None,
) -> Any:
    """Merge `task`'s results for the blocks of one chunk.

    A block stays in the cache for all that `task` does, and only one is converted at a time.
    """

    def visit(rows: slice) -> Any:
        with rows_from(rows.start):
            vectors = [
                None if values is None else as_floats(values[rows], name)
                for name, values in {
                    "y": y,
                    "sample_weight": sample_weight,
                    "offset": offset,
                }.items()
            ]
            return task(Block(as_matrix(X if whole else X[rows]), *vectors))  # type: ignore[arg-type]

    # Cutting these along their rows would copy what the kernels can read in place.
    whole = is_sparse(X) or (isinstance(X, np.ndarray) and is_readable(X) and X.flags.fnc)
    cuts = [slice(0, X.shape[0])] if whole else row_blocks(X.shape, least_rows)
    with single_threaded_blas(), np.errstate(invalid="ignore", over="ignore"):
        return reduce(merge, map(visit, cuts))


def raise_not_finite_in(rows: Rows, names: Any) -> NoReturn:
    """A pass over the chunks gave NaN or infinity: say where it came from."""
    rows.reduce(partial(over_blocks, partial(_check_block, names), max, 1), max)
    raise_overflow()


def _check_block(names: Any, block: Block) -> bool:
    check_finite(block.X, names)
    return True
