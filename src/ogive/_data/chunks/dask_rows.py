"""Pairs up the chunks of several Dask arrays, and builds the graph of a pass over them."""

from collections.abc import Callable
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed
from dask.task_spec import List, Task, TaskRef
from scipy import sparse

from ogive._data.chunks.blocks import Merge
from ogive._data.chunks.dask_arrays import (
    as_array,
    check_one_order,
    cut_like,
    from_tasks,
    has_sizes,
    new_name,
    optimised_graph,
    with_sizes,
)
from ogive._inputs.matrices import is_dask, rows_from

_FAN_IN = 8  # answers merged by one task: more means fewer tasks, but more held by one worker


class _Failure(NamedTuple):
    """Returned rather than raised, so that the first bad chunk is the one reported."""

    number: int
    error: ValueError


class _UnpairedError(ValueError):
    """Chunks of unknown size turned out to differ in length."""


class DaskRows:
    """Arrays with the same rows, by name. The first that Dask holds sets the chunks.

    The others may be Dask collections, NumPy arrays, one number for all rows, or None.
    """

    n_threads = 1  # Dask runs the chunks side by side
    entry_work, chunk_work = 8.0, 2e6  # about what reading Parquet and scheduling a task take

    def __init__(self, **given: Any) -> None:
        self.constants = {name: value for name, value in given.items() if np.isscalar(value)}
        self.arrays = {
            name: as_array(values, name) if is_dask(values) else values
            for name, values in given.items()
            if values is not None and name not in self.constants
        }
        check_one_order(self.arrays)
        self.leader = next(name for name, values in self.arrays.items() if is_dask(values))
        self.n_chunks = self.arrays[self.leader].numblocks[0]
        if not self._may_be_paired():
            self.align()

    def _may_be_paired(self) -> bool:
        """Columns of one frame are, and measuring their chunks would cost a pass."""
        arrays = self.arrays.values()
        return (
            all(is_dask(array) and array.numblocks[0] == self.n_chunks for array in arrays)
            and len({array.chunks[0] for array in arrays if has_sizes(array)}) <= 1
        )

    def align(self) -> None:
        """Measure the chunks of unknown size, and cut all arrays as the leader is cut."""
        self._measure()
        sizes = self.arrays[self.leader].chunks[0]
        for name, values in self.arrays.items():
            if values.shape[:1] != (sum(sizes),):
                raise ValueError(
                    f"{name} has shape {values.shape}, but {self.leader} has {sum(sizes)} rows. "
                    "Found inconsistent numbers of samples."
                )
        self.arrays = {name: cut_like(values, sizes) for name, values in self.arrays.items()}
        self.__dict__.pop("_recipe", None)

    def _measure(self) -> None:
        unknown = {
            name: values
            for name, values in self.arrays.items()
            if is_dask(values) and not has_sizes(values)
        }
        counts = [
            from_tasks(
                "count",
                [(_count_rows, TaskRef(keys[0])) for keys in _keys_by_row(array)],
                [array],
                (1,) * array.numblocks[0],
                np.empty(0, np.int64),
            )
            for array in unknown.values()
        ]
        for (name, array), sizes in zip(unknown.items(), da.compute(*counts), strict=True):
            self.arrays[name] = with_sizes(array, sizes.tolist())

    @cached_property
    def _recipe(self) -> tuple[dict[Any, Any], list[Any]]:
        """The graph that a pass needs, optimised once, and each chunk's argument to its task."""
        graph, fetch = optimised_graph(list(self.arrays.values()))
        return graph, self._arguments(fetch)

    def _arguments(self, fetch: Callable[[Any], Any]) -> list[Any]:
        """For each chunk of rows, what evaluates to each array's pieces, by name."""
        names, grids = list(self.arrays), map(_keys_by_row, self.arrays.values())
        return [
            Task(None, partial(_by_name, names), *(List(*map(fetch, keys)) for keys in row))
            for row in zip(*grids, strict=True)
        ]

    def reduce(self, task: Callable[..., Any], merge: Merge) -> Any:
        """One pass: `task(**chunk)` for each chunk that has rows, merged in a tree, in order."""
        result = self._run(partial(_attempt, task, self.constants), partial(_merge_all, merge))
        if not isinstance(result, _Failure):
            return result
        if isinstance(result.error, _UnpairedError) and not all(
            map(has_sizes, self.arrays.values())
        ):
            self.align()
            return self.reduce(task, merge)
        self._measure()
        with rows_from(sum(self.arrays[self.leader].chunks[0][: result.number])):
            raise result.error

    def _run(self, attempt: Callable[..., Any], merge_all: Callable[..., Any]) -> Any:
        (shared, chunks), name = self._recipe, new_name("pass")
        graph = shared.copy()
        level = [
            Task((name, number), attempt, number, chunk) for number, chunk in enumerate(chunks)
        ]
        while True:
            graph.update((task.key, task) for task in level)
            if len(level) == 1:
                return Delayed(level[0].key, graph).compute(optimize_graph=False)
            name, refs = new_name("merge"), [task.ref() for task in level]
            level = [
                Task((name, start), merge_all, *refs[start : start + _FAN_IN])
                for start in range(0, len(refs), _FAN_IN)
            ]

    def map(self, purpose: str, task: Callable[..., Any], like: np.ndarray) -> Any:
        """The lazy array of `task(**chunk)`, whose rows have the type and shape of `like`'s."""
        sizes, empty = self.arrays[self.leader].chunks[0], like[:0]
        starts = np.cumsum([0, *sizes[:-1]]).tolist()
        apply = partial(_apply, task, self.constants, empty)
        calls = [
            (apply, number, start, chunk)
            for number, (start, chunk) in enumerate(
                zip(starts, self._arguments(TaskRef), strict=True)
            )
        ]
        return from_tasks(purpose, calls, list(self.arrays.values()), sizes, empty)


def _keys_by_row(array: Any) -> list[list[Any]]:
    return [list(flatten([keys])) for keys in array.__dask_keys__()]


def _by_name(names: list[str], *pieces: Any) -> dict[str, Any]:
    return dict(zip(names, pieces, strict=True))


def _count_rows(chunk: Any) -> np.ndarray:
    return np.array(chunk.shape[:1])


def _assemble(constants: dict[str, Any], pieces: dict[str, list[Any]]) -> dict[str, Any] | None:
    """One chunk of each array, with all its columns. None if it has no rows."""
    lengths = {name: parts[0].shape[0] for name, parts in pieces.items()}
    n_rows = max(lengths.values())
    if n_rows != min(lengths.values()):
        raise _UnpairedError(
            f"Chunks that belong together differ in length: {lengths}. Make the sizes known, with "
            "compute_chunk_sizes() or to_dask_array(lengths=True)."
        )
    if not n_rows:
        return None
    chunk = {name: np.full(n_rows, value) for name, value in constants.items()}
    return chunk | {name: _side_by_side(parts, name) for name, parts in pieces.items()}


def _side_by_side(parts: list[Any], name: str) -> Any:
    for part in parts:
        if not (isinstance(part, np.ndarray) or sparse.issparse(part)):
            raise ValueError(
                f"{name} has chunks of type {type(part).__module__}.{type(part).__name__}, but "
                "only NumPy arrays and SciPy sparse matrices are supported."
            )
    if len(parts) == 1:
        return parts[0]
    if any(map(sparse.issparse, parts)):
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.ma.hstack(parts) if any(map(np.ma.is_masked, parts)) else np.hstack(parts)


def _attempt(task: Callable[..., Any], constants: dict[str, Any], number: int, pieces: Any) -> Any:
    try:
        chunk = _assemble(constants, pieces)
        return None if chunk is None else task(**chunk)
    except ValueError as error:
        return _Failure(number, error.with_traceback(None))  # its frames hold the chunk


def _merge_all(merge: Merge, *results: Any) -> Any:
    present = [result for result in results if result is not None]
    for result in present:
        if isinstance(result, _Failure):
            return result
    with np.errstate(invalid="ignore", over="ignore"):
        return reduce(merge, present) if present else None


def _apply(
    task: Callable[..., Any],
    constants: dict[str, Any],
    empty: np.ndarray,
    number: int,
    first_row: float,
    pieces: Any,
) -> Any:
    known = not np.isnan(first_row)
    try:
        with rows_from(int(first_row) if known else 0):
            chunk = _assemble(constants, pieces)
            return empty if chunk is None else task(**chunk)
    except ValueError as error:
        if known:
            raise
        raise ValueError(f"In chunk {number}, counting from its first row: {error}") from None
