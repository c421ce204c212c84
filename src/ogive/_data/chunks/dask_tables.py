"""Dask frames with categories or missing values: one pass learns the encoding."""

from collections.abc import Callable
from functools import partial
from operator import or_
from typing import Any

import numpy as np

from ogive._data.chunks.dask_arrays import as_dask_matrix, map_partitions
from ogive._data.chunks.dask_rows import DaskRows
from ogive._data.chunks.vectors import as_column
from ogive._inputs.columns import Column, Factor, Kind
from ogive._inputs.encoding import Encoding
from ogive._inputs.frames import frame_columns, is_frame
from ogive._inputs.levels import as_levels, listed
from ogive._inputs.matrices import schema
from ogive._inputs.table import Table, as_dense
from ogive._inputs.table_reader import TableReader, table_columns
from ogive._inputs.table_survey import (
    LevelsInUse,
    Mean,
    TableOptions,
    build_encoding,
    choose_categorical,
)
from ogive._inputs.validation import Floats, as_floats

type Declared = dict[int, list[Any]]  # the levels of each categorical column, with None last


def read_dask_table(X: Any, options: TableOptions, weights: Any) -> tuple[Any, Encoding | None]:
    """As `read_table`. A chunk with categorical columns becomes a CSR matrix."""
    empty = schema(X)
    if not is_frame(empty):
        X = as_dask_matrix(X)
        if options.are_defaults:
            return X, None
    columns = frame_columns(empty) if is_frame(empty) else table_columns(np.zeros((1, X.shape[1])))
    labels, declared = [column.name for column in columns], _declared_levels(columns, options)
    if not declared and not options.allows_missing:
        return as_dask_matrix(X), Encoding.of_numbers(labels)
    weights = (
        None if weights is None or np.isscalar(weights) else as_column(weights, "sample_weight")
    )
    coded = _map_rows(partial(_as_codes, declared), X, len(columns))
    findings = DaskRows(X=coded, sample_weight=weights).reduce(partial(_survey, declared), _merge)
    if findings is None:
        raise ValueError("X has 0 samples, while a minimum of 1 is required.")
    if not options.allows_missing:
        findings = [found if column in declared else None for column, found in enumerate(findings)]
    encoding = build_encoding(labels, findings, options.allows_missing)
    return encode_lazily(X, TableReader(None, encoding, "ignore")), encoding


def encode_lazily(X: Any, reader: TableReader) -> Any:
    return _map_rows(partial(_encode, reader), X, reader.encoding.width)


def _map_rows(convert: Callable[[Any], Any], X: Any, width: int) -> Any:
    if is_frame(schema(X)):
        return map_partitions(convert, X, np.empty((0, width)))
    X = as_dask_matrix(X).rechunk({1: -1})
    return X.map_blocks(convert, chunks=(X.chunks[0], (width,)), meta=np.empty((0, width)))


def _declared_levels(columns: list[Column], options: TableOptions) -> Declared:
    chosen = np.flatnonzero(choose_categorical(columns, options)).tolist()
    unknown = [columns[position].name for position in chosen if not _is_known(columns[position])]
    if unknown:
        raise ValueError(
            f"The categories of column(s) {listed(unknown)} of X are not known to Dask. Make them "
            f"known first, with X = X.categorize(columns={unknown!r}), or with astype and a "
            "pandas.CategoricalDtype that lists them."
        )
    categories = {j: columns[j].values.to_native().dtype.categories for j in chosen}
    return {j: [*as_levels(values.tolist()), None] for j, values in categories.items()}


def _is_known(column: Column) -> bool:
    if column.kind is not Kind.CATEGORY:
        return False
    from dask.dataframe.utils import has_known_categories

    series = column.values.to_native()
    return series.dtype.name == "category" and has_known_categories(series)


def _as_codes(declared: Declared, chunk: Any) -> Floats:
    """The chunk's numbers and codes, as an array that can be paired with the weights."""
    values = np.empty(chunk.shape, order="F")
    for position, column in enumerate(table_columns(chunk) if len(chunk) else ()):
        if position not in declared:
            values[:, position] = as_dense(column.numbers(), len(chunk))
            continue
        codes, levels, _ = column.factor
        places = {level: place for place, level in enumerate(declared[position])}
        values[:, position] = np.array([places.get(level, -1) for level in levels])[codes]
        if values[:, position].min() < 0:
            raise ValueError(
                f"Column {column.name!r} of X has a level that is not among its known categories. "
                "Call .cat.as_unknown() on it, and then X.categorize()."
            )
    return values


def _survey(declared: Declared, *, X: Floats, sample_weight: Any = None) -> list[Any]:
    weights = None
    if sample_weight is not None:  # the next pass refuses those that are not valid
        weights = np.nan_to_num(as_floats(sample_weight, "sample_weight"), posinf=0.0).clip(0.0)
    return [
        LevelsInUse.of(Factor(values.astype(np.intp), declared[position], True), weights)
        if position in declared
        else Mean.of(values, weights, len(X))
        for position, values in enumerate(X.T)
    ]


def _merge(first: list[Any], second: list[Any]) -> list[Any]:
    return list(map(or_, first, second, strict=True))


def _encode(reader: TableReader, chunk: Any) -> Any:
    if not len(chunk):
        return np.empty((0, reader.encoding.width))
    X = reader.read_columns(table_columns(chunk, reader.encoding.columns)).matrix()
    return X.tocsr() if type(X) is Table else X
