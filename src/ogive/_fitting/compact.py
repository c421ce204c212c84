"""Arrays of coefficients, stored without the columns that are zero throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._inputs.validation import Floats

type Columns = NDArray[np.integer[Any]]

_FEWEST_COLUMNS = 256  # a narrower array is not worth searching for zeros


class Compact:
    """An array `width` wide along its last axis: `values` in the rising `columns`, 0 elsewhere.

    If `columns` is None, `values` is the whole array.
    """

    __module__ = "ogive"
    __slots__ = ("columns", "values", "width")

    def __init__(self, values: Floats, columns: Columns | None, width: int) -> None:
        if values.shape[-1:] != (width if columns is None else len(columns),) or not (
            columns is None or _rise_below(columns, width)
        ):
            raise ValueError("an array's columns must rise, stay inside it, and match its values")
        self.values, self.columns, self.width = values, columns, width

    @classmethod
    def whole(cls, array: Floats) -> Compact:
        return cls(array, None, array.shape[-1])

    @classmethod
    def stack(cls, parts: list[Compact], axis: int = 0) -> Compact:
        """As `np.stack`. It empties `parts` as it goes, so that nothing is held twice."""
        width, columns = parts[0].width, _union(parts)
        shape = [*parts[0].shape[:-1], width if columns is None else len(columns)]
        values = np.zeros((*shape[:axis], len(parts), *shape[axis:]))
        slots = np.moveaxis(values, axis, 0)
        while parts:
            part = parts.pop()
            slots[len(parts)][..., part._places_among(columns)] = part.values
        return cls(values, columns, width)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.values.shape[:-1], self.width)

    @property
    def places(self) -> Any:
        """An index of the stored columns."""
        return slice(None) if self.columns is None else self.columns

    def pruned(self) -> Compact:
        """Without the stored columns that are all zero, if they are most of them."""
        n_stored = self.values.shape[-1]
        if n_stored < _FEWEST_COLUMNS:
            return self
        kept = np.flatnonzero((self.values != 0).any(axis=tuple(range(self.values.ndim - 1))))
        if 2 * len(kept) > n_stored:
            return self
        kept = kept if len(kept) else np.zeros(1, np.intp)  # a matrix product needs a column
        columns = kept if self.columns is None else self.columns[kept]
        return Compact(self.values.take(kept, axis=-1), columns, self.width)

    def spread(self, columns: Columns, width: int) -> Compact:
        """This array as the given columns of a wider one."""
        return Compact(
            self.values, columns if self.columns is None else columns[self.columns], width
        )

    def with_column(self, column: Floats) -> Compact:
        """One wider, with `column` last."""
        columns = None if self.columns is None else np.append(self.columns, self.width)
        return Compact(
            np.concatenate([self.values, column[..., None]], -1), columns, self.width + 1
        )

    def without_last_column(self) -> Compact:
        """Undoes `with_column`."""
        columns = None if self.columns is None else self.columns[:-1]
        return Compact(self.values[..., :-1], columns, self.width - 1)

    def toarray(self) -> Floats:
        if self.columns is None:
            return self.values
        array = np.zeros(self.shape)
        array[..., self.columns] = self.values
        return array

    def mean(self) -> Floats:
        """Over the first axis, as an array."""
        return Compact(self.values.mean(axis=0), self.columns, self.width).toarray()

    def for_storage(self) -> Compact | Floats:
        """The plain array, if it is too narrow ever to be pruned."""
        return self.values if self.columns is None and self.width < _FEWEST_COLUMNS else self

    def __getitem__(self, index: Any) -> Compact:
        """Index the leading axes."""
        return Compact(self.values[index], self.columns, self.width)

    def __add__(self, other: Compact) -> Compact:
        columns = _union([self, other])
        values = np.zeros((*self.shape[:-1], self.width if columns is None else len(columns)))
        values[..., self._places_among(columns)] = self.values
        values[..., other._places_among(columns)] += other.values
        return Compact(values, columns, self.width)

    def __reduce__(self) -> tuple[type, tuple[Floats, Columns | None, int]]:
        pruned = self.pruned()
        return Compact, (pruned.values, pruned.columns, pruned.width)

    def _places_among(self, columns: Columns | None) -> Any:
        if self.columns is None or (columns is not None and len(columns) == len(self.columns)):
            return slice(None)
        return self.columns if columns is None else columns.searchsorted(self.columns)


def _rise_below(columns: Columns, width: int) -> bool:
    if columns.dtype.kind != "i" or columns.ndim != 1:
        return False
    inside = not len(columns) or (columns[0] >= 0 and columns[-1] < width)
    return bool(inside and (columns[1:] > columns[:-1]).all())


def _union(parts: list[Compact]) -> Columns | None:
    if any(part.columns is None for part in parts):
        return None
    used = np.zeros(parts[0].width, bool)
    for part in parts:
        used[part.columns] = True
    return np.flatnonzero(used)


class ReadAsArray:
    """An attribute that is stored as a `Compact`, and that users read and set as an array.

    The first read expands it for good, so later reads are free and edits in place take effect.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Floats:
        if instance is None or self.name not in vars(instance):
            raise AttributeError(f"{getattr(owner, '__name__', '')} has no attribute {self.name!r}")
        held = stored(instance, self.name)
        if held.columns is not None:
            held = vars(instance)[self.name] = Compact.whole(held.toarray())
        return held.values

    def __set__(self, instance: Any, value: Floats | Compact) -> None:
        vars(instance)[self.name] = value.for_storage() if isinstance(value, Compact) else value

    def __delete__(self, instance: Any) -> None:
        del vars(instance)[self.name]


def stored(instance: Any, name: str) -> Compact:
    """What a `ReadAsArray` attribute holds, without expanding it."""
    held = vars(instance)[name]
    return held if isinstance(held, Compact) else Compact.whole(np.asarray(held))
