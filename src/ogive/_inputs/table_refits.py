"""An encoded table, adjusted to a fit's weights and penalty. Its coefficients keep their places."""

from dataclasses import replace
from typing import Any

import numpy as np

from ogive._inputs.encoding import Encoding
from ogive._inputs.matrices import is_dask
from ogive._inputs.table import NO_COLUMN, Table
from ogive._inputs.table_survey import Mean
from ogive._inputs.validation import Floats


def mark_unpenalised(encoding: Encoding, factors: Floats) -> Encoding:
    """A categorical column is unpenalised if each of its levels is."""
    flags = [
        levels is not None and not factors[encoding.places(column)].any()
        for column, levels in enumerate(encoding.levels)
    ]
    return replace(encoding, unpenalised=flags)


def substitute_references(X: Any, encoding: Encoding, weights: Floats) -> list[int]:
    """For each unpenalised column whose reference has no weight, the first level that has."""
    used = (weights > 0).astype(np.float64)
    counts = X.tocsr().T @ used
    blocks = [encoding.places(j) for j in encoding.categorical if encoding.unpenalised[j]]
    return [
        block.start + int(np.argmax(counts[block] > 0))
        for block in blocks
        if counts[block].sum() == used.sum()
    ]


def without_levels(X: Any, places: list[int]) -> Any:
    """X with zeros in these levels' columns, so that their coefficients are 0."""
    if not places:
        return X
    if is_dask(X):
        return X.map_blocks(without_levels, places, meta=np.empty((0, X.shape[1])))
    if type(X) is Table:
        codes = np.append(np.arange(X.width, dtype=np.int32), np.int32(NO_COLUMN))
        codes[places] = NO_COLUMN
        return replace(X, codes=codes[X.codes])
    if X.shape[0]:
        X = X.copy()
        X.data[np.isin(X.indices, places)] = 0.0
        X.eliminate_zeros()
    return X


def with_means_of(X: Any, encoding: Encoding, weights: Floats | None) -> tuple[Any, Encoding]:
    """X with its missing numbers filled again, by their columns' means under these weights."""
    if not encoding.gaps:
        return X, encoding
    means, filled = list(encoding.means), {}
    for column in encoding.gaps:
        place = encoding.starts[column]
        values, absent = _column(X, place), _column(X, place + 1) != 0
        mean = means[column] = Mean.of(np.where(absent, np.nan, values), weights, len(values)).value
        filled[place] = np.where(absent, mean, values)
    return _with_columns(X, filled), replace(encoding, means=means)


def _column(X: Any, place: int) -> Any:
    if type(X) is Table:
        return X.numbers[place]
    return X[:, place] if isinstance(X, np.ndarray) else X[:, [place]].toarray()[:, 0]


def _with_columns(X: Any, columns: dict[int, Floats]) -> Any:
    if type(X) is Table:
        return replace(X, numbers=X.numbers | columns)
    if isinstance(X, np.ndarray):
        X = X.copy(order="K")
        for place, values in columns.items():
            X[:, place] = values
        return X
    new = Table(columns, np.empty((X.shape[0], 0), np.int32), X.shape[1])
    return without_levels(X, list(columns)) + new.tocsr()
