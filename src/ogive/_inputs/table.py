"""A table as a matrix: columns of numbers, beside one-hot columns that are held as codes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _kernels

NO_COLUMN = -1  # the code of a row that has a 1 in none of its category's columns


class SparseNumbers(NamedTuple):
    """A column that is zero outside `rows`."""

    rows: NDArray[np.integer[Any]]
    values: NDArray[Any]


def as_dense(column: Any, n_rows: int) -> NDArray[Any]:
    if type(column) is not SparseNumbers:
        return column
    values = np.zeros(n_rows)
    values[column.rows] = column.values
    return values


@dataclass(frozen=True, eq=False)
class Table:
    """`numbers` has columns of the matrix, by their place. Row i has a 1 at each `codes[i, c]`.

    Indexing it gives those rows as a CSR matrix. The kernels read what `matrix` returns.
    """

    numbers: dict[int, Any]
    codes: NDArray[np.int32]
    width: int

    ndim, dtype = 2, np.dtype(np.float64)

    @classmethod
    def of_numbers(cls, columns: list[Any], n_rows: int) -> Table:
        return cls(dict(enumerate(columns)), np.empty((n_rows, 0), np.int32), len(columns))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.width

    @property
    def size(self) -> int:
        """The stored entries, as for a sparse matrix."""
        return self.codes.size + len(self.codes) * len(self.numbers)

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + sum(column.nbytes for column in self.numbers.values())

    def matrix(self, in_place: bool = False) -> Any:
        """CSR if a column is sparse. Else an array, if there are no codes and not `in_place`."""
        if SparseNumbers in map(type, self.numbers.values()):
            return self._with_sparse_columns()
        if not in_place and not self.codes.shape[1]:
            return self.toarray()
        return replace(self, numbers={j: _readable(each) for j, each in self.numbers.items()})

    def compiled(self) -> Any:
        places = np.array(list(self.numbers), np.intp)
        return _kernels.table.TableMatrix([*self.numbers.values()], places, self.codes, self.width)

    def toarray(self) -> NDArray[Any]:
        """For a table with no codes: float32 if every column is, else float64."""
        single = all(column.dtype == np.float32 for column in self.numbers.values())
        array = np.empty(self.shape, np.float32 if single else np.float64, order="F")
        for place, column in self.numbers.items():
            array[:, place] = column
        return array

    def take(self, rows: NDArray[np.intp]) -> Table:
        numbers = {place: column.take(rows) for place, column in self.numbers.items()}
        return Table(numbers, self.codes.take(rows, axis=0), self.width)

    def tocsr(self) -> Any:
        return self[:]

    def __getitem__(self, rows: Any) -> Any:
        from scipy.sparse import csr_array

        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self.codes)))
        elif np.asarray(rows).dtype == bool:
            rows = np.flatnonzero(rows)
        arrays = self._unshifted.compress(np.ascontiguousarray(rows, np.intp))
        return csr_array(arrays, shape=(len(rows), self.width))

    @cached_property
    def _unshifted(self) -> Any:
        return self.compiled()

    def _with_sparse_columns(self) -> Any:
        from scipy.sparse import csc_array

        held = {j: each for j, each in self.numbers.items() if type(each) is SparseNumbers}
        counts = np.zeros(self.width + 1, np.int64)
        counts[[place + 1 for place in held]] = [len(column.rows) for column in held.values()]
        rows, values = zip(*(held[place] for place in sorted(held)), strict=True)
        starts = counts.cumsum().astype(np.int32 if counts.sum() < 2**31 else np.int64)
        data = np.concatenate(values, dtype=np.float64)
        X = csc_array((data, np.concatenate(rows), starts), shape=self.shape).tocsr()
        rest = replace(self, numbers={j: each for j, each in self.numbers.items() if j not in held})
        return X + rest.matrix(in_place=True).tocsr() if rest.size else X


def _readable(column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype == bool:
        column = column.view(np.uint8)
    if column.dtype not in _kernels.table.NUMBER_TYPES:
        return column.astype(np.float64)
    return column if column.flags.c_contiguous and column.flags.aligned else column.copy()
