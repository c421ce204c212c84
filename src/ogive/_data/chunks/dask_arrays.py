"""Brings Dask arrays, frames and series to one form: an array, whose row counts may be unknown."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import permutations
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task, TaskRef

from ogive._inputs.frames import frame_to_array
from ogive._inputs.matrices import check_shape, is_dask, schema

# Dask's names for the shuffles that leave rows in order of arrival. Its "tasks" method does not.
_UNORDERED_SHUFFLES = ("diskshuffle-", "p2pshuffle-", "hashjoinp2p-")


def new_name(purpose: str) -> str:
    return f"ogive-{purpose}-{uuid4().hex}"


def as_array(values: Any, name: str) -> Any:
    """A Dask collection as a Dask array. Nothing is computed."""
    if isinstance(values, da.Array):
        return values
    empty = schema(values)
    if empty is values or not hasattr(empty, "iloc"):
        raise ValueError(
            f"{name} is a {type(values).__name__}, but of Dask's collections only arrays, "
            "DataFrames and Series are supported."
        )
    if empty.ndim == 1:
        return map_partitions(np.asarray, values, np.asarray(empty))
    convert = partial(frame_to_array, argument=name)
    return map_partitions(convert, values, np.empty(empty.shape), name)


def map_partitions(
    convert: Callable[[Any], Any], values: Any, like: np.ndarray, name: str = "X"
) -> Any:
    """A frame or series as an array of its converted partitions, typed and as wide as `like`."""
    # Optimised one by one, X and y would each get a copy of the steps that they share. That
    # reads the files twice, and after a shuffle the copies need not keep the rows in one order.
    partitions = values.to_delayed(optimize_graph=False)
    if values.ndim == 2:
        convert = partial(_read_by_name, convert, values.columns, name)
    return from_tasks(
        "read",
        [(convert, TaskRef(partition.key)) for partition in partitions],
        partitions[:1],  # each holds the whole graph
        (np.nan,) * len(partitions),
        like,
    )


def _read_by_name(convert: Callable[[Any], Any], columns: Any, name: str, partition: Any) -> Any:
    """Dask leaves a partition's columns in the order of the file that it came from."""
    if not partition.columns.equals(columns):
        if not columns.is_unique or set(partition.columns) != set(columns):
            raise ValueError(
                f"A partition of {name} has the columns {partition.columns.tolist()}, but the "
                f"frame has {columns.tolist()}. Select the columns that all its files share."
            )
        partition = partition[columns]
    return convert(partition)


def check_one_order(arrays: dict[str, Any]) -> None:
    """Refuse arrays whose rows can't be paired, as a shuffle gives them a new order on each run."""
    shuffles = {name: _unordered_shuffles(values) for name, values in arrays.items()}
    for (first, own), (second, other) in permutations(shuffles.items(), 2):
        if own - other and (other - own or not is_dask(arrays[second])):
            raise ValueError(
                f"{first} comes from a Dask shuffle (as in merge, set_index or sort_values) that "
                f"{second} does not share, so their rows need not be in the same order. Pass "
                "columns of one frame, without .values or to_dask_array(), or persist() the "
                "frame before you take them."
            )


def _unordered_shuffles(values: Any) -> set[str]:
    keys = values.__dask_graph__() if is_dask(values) else ()
    steps = {key[0] for key in keys if isinstance(key, tuple)}
    return {step for step in steps if str(step).startswith(_UNORDERED_SHUFFLES)}


def as_dask_matrix(X: Any) -> Any:
    X = as_array(X, "X")
    if X.ndim == 2 and np.isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns. Call X.compute_chunk_sizes() first.")
    if X.ndim != 2 or 0 in X.shape:
        check_shape(X.shape)
    return X


def from_tasks(
    purpose: str,
    calls: Sequence[tuple[Any, ...]],
    sources: Sequence[Any],
    sizes: tuple[float, ...],
    like: np.ndarray,
) -> Any:
    """An array with a chunk from each (function, *arguments), and the type and width of `like`."""
    name = new_name(purpose)
    keys = [(name, number) + (0,) * (like.ndim - 1) for number in range(len(calls))]
    layer: dict[Any, Any] = {key: Task(key, *call) for key, call in zip(keys, calls, strict=True)}
    graph = HighLevelGraph.from_collections(name, layer, dependencies=sources)
    chunks = (sizes, *((width,) for width in like.shape[1:]))
    return da.Array(graph, name, chunks, meta=like)


def optimised_graph(arrays: list[Any]) -> tuple[dict[Any, Any], Callable[[Any], Any]]:
    """One graph for all the arrays, and a function from a chunk's key to a task's argument.

    That function takes a chunk's last step out of the graph if nothing else needs it. Run inside
    the task that uses it, the step costs the scheduler nothing, and its chunk is never moved.
    """
    keys = list(flatten([array.__dask_keys__() for array in arrays]))
    merged = HighLevelGraph.merge(*(array.__dask_graph__() for array in arrays))
    graph = dict(da.Array.__dask_optimize__(merged, keys))
    uses = Counter(keys)
    for node in graph.values():
        uses.update(getattr(node, "dependencies", ()))

    def fetch(key: Any) -> Any:
        if uses[key] > 1 or not isinstance(graph.get(key), (Alias, Task)):
            return TaskRef(key)
        node = graph.pop(key)
        return fetch(node.target) if isinstance(node, Alias) else node

    return graph, fetch


def has_sizes(array: Any) -> bool:
    return not np.isnan(array.shape[0])


def with_sizes(array: Any, sizes: Sequence[int]) -> Any:
    return da.Array(array.dask, array.name, (tuple(sizes), *array.chunks[1:]), dtype=array.dtype)


def cut_like(values: Any, sizes: tuple[int, ...]) -> Any:
    """`values`, whose length is known and right, in chunks of so many rows."""
    if is_dask(values):
        return values.rechunk({0: sizes}, method="tasks")
    chunks = (sizes, *((width,) for width in values.shape[1:]))
    # Persisted, it goes to a cluster once instead of in every pass.
    return da.from_array(values, chunks=chunks, name=new_name("vector")).persist()
