"""How a table's columns map to a model's coefficients."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import accumulate, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._inputs.columns import as_objects
from ogive._inputs.levels import Level, as_levels
from ogive._inputs.validation import LARGEST_VALUE, Floats

MISSING = "missing"  # what the names of coefficients call a missing value


@dataclass(frozen=True, repr=False)
class Encoding:
    """Lists with an entry for each column. The coefficients follow the columns' order.

    A column has a coefficient for its number, or one for each level, and then one for a missing
    value if it has an indicator.

    Attributes
    ----------
    columns : list
        The names, or the positions where there are none.
    levels : list
        A categorical column's levels; None for a column of numbers.
    means : list
        What stands in for a missing number; None where there is no such value.
    indicators : list of bool
    unpenalised : list of bool
        Categorical columns in which an unseen level has no estimate.
    allows_missing : bool
    """

    __module__ = "ogive"

    columns: list[Any]
    levels: list[list[Level] | None]
    means: list[Any]
    indicators: list[bool]
    unpenalised: list[bool]
    allows_missing: bool

    @classmethod
    def of_numbers(cls, columns: list[Any]) -> Encoding:
        nothing: list[Any] = [None] * len(columns)
        never = [False] * len(columns)
        return cls(columns, nothing, nothing, never, never, False)

    def check(self) -> None:
        """For one that was read from a file."""
        lists = self.columns, self.levels, self.means, self.indicators, self.unpenalised
        if not all(type(each) is list and len(each) == len(self.columns) for each in lists):
            raise ValueError("the encoding needs an entry for each column in each of its lists")
        if set(map(type, [*self.indicators, *self.unpenalised, self.allows_missing])) != {bool}:
            raise ValueError("the encoding's flags must be true or false")
        for name, levels, mean, indicator, _ in zip(*lists, strict=True):
            if levels is not None and not (
                type(levels) is list
                and set(map(type, levels)) <= {str, int, float, bool}
                and len(set(as_levels(levels)) - {None}) == len(levels)
            ):
                raise ValueError(f"the levels of {name!r} must be distinct text or numbers")
            if levels is None and self.allows_missing:
                if type(mean) not in (int, float) or not abs(mean or 0) <= LARGEST_VALUE:
                    raise ValueError(f"the mean of {name!r} must be a finite number")
            elif mean is not None or (indicator and not self.allows_missing):
                raise ValueError(f"{name!r} allows no missing value, or has no use for a mean")

    @cached_property
    def is_plain(self) -> bool:
        """Whether the table is the matrix, so that only the columns' names need checking."""
        return not self.allows_missing and self.levels.count(None) == len(self.levels)

    @property
    def text_names(self) -> NDArray[np.object_] | None:
        """The columns' names, if they are all text."""
        return as_objects(self.columns) if set(map(type, self.columns)) == {str} else None

    @cached_property
    def starts(self) -> list[int]:
        """The place of each column's first coefficient, and then the number of coefficients."""
        sizes = (
            (1 if levels is None else len(levels)) + indicator
            for levels, indicator in zip(self.levels, self.indicators, strict=True)
        )
        return [0, *accumulate(sizes)]

    @property
    def width(self) -> int:
        return self.starts[-1]

    def places(self, column: int) -> slice:
        """The coefficients of the column at this position."""
        return slice(self.starts[column], self.starts[column + 1])

    @cached_property
    def categorical(self) -> list[int]:
        return [column for column, levels in enumerate(self.levels) if levels is not None]

    @cached_property
    def numeric(self) -> list[tuple[int, float | None, bool]]:
        """Each column of numbers: its position, its mean, and whether it has an indicator."""
        columns = [column for column, levels in enumerate(self.levels) if levels is None]
        return [(column, self.means[column], self.indicators[column]) for column in columns]

    @cached_property
    def numeric_places(self) -> list[int]:
        """The coefficients of those columns."""
        return [j for column, *_ in self.numeric for j in range(*self.starts[column : column + 2])]

    @cached_property
    def gaps(self) -> list[int]:
        """The columns of numbers that have an indicator."""
        return [column for column, _, indicator in self.numeric if indicator]

    @property
    def first_levels(self) -> list[int]:
        """The place of each unpenalised column's first level."""
        return [self.starts[column] for column in self.categorical if self.unpenalised[column]]

    @cached_property
    def lookups(self) -> dict[int, dict[Any, int]]:
        """For each categorical column, the place of each level. The missing one is None."""
        return {
            j: dict(zip([*as_levels(levels), *[None] * self.indicators[j]], count(self.starts[j])))
            for j, levels in enumerate(self.levels)
            if levels is not None
        }

    @property
    def categories(self) -> dict[Any, list[Level]]:
        return {self.columns[j]: list(self.levels[j] or ()) for j in self.categorical}

    @cached_property
    def coef_names(self) -> NDArray[np.object_]:
        numbered = self.columns == list(range(len(self.columns)))
        titles = [f"x{column}" if numbered else str(column) for column in self.columns]
        names, taken = [], set(titles)
        for title, levels, indicator in zip(titles, self.levels, self.indicators, strict=True):
            names += [title] * (levels is None)
            for label in _labels(levels or [], indicator):
                name = f"{title}[{label}]"
                while name in taken:  # as when a column is itself called "Job[fixed]"
                    name += "'"
                taken.add(name)
                names.append(name)
        return as_objects(names)

    def restate(self, coefs: Floats, fitted_with: Encoding) -> None:
        """Rewrite `coefs`, which assume the other's means, so that they score alike with these."""
        for column in self.gaps:
            place, change = self.starts[column], fitted_with.means[column] - self.means[column]
            coefs[..., place + 1] += change * coefs[..., place]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return f"<Encoding of {len(self.columns)} columns as {self.width} coefficients>"


def coef_names(encoding: Encoding | None, names: Any, width: int) -> NDArray[np.object_]:
    """The encoding's names, else the given ones, else x0, x1, …"""
    if encoding is not None:
        return encoding.coef_names.copy()
    return as_objects([f"x{j}" for j in range(width)] if names is None else list(map(str, names)))


def _labels(levels: list[Level], indicator: bool) -> list[str]:
    """Text is quoted where it would read as another level: a number, or the missing one."""
    labels = [*map(str, levels), *[MISSING] * indicator]
    if len(set(labels)) < len(labels):
        uses = Counter(labels)
        for place, level in enumerate(levels):
            if uses[labels[place]] > 1:
                labels[place] = repr(level)
    return labels


class CoefNames:
    """An encoding's `coef_names`, which are not spelled out until a message needs one."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding

    def __len__(self) -> int:
        return self.encoding.width

    def __getitem__(self, index: Any) -> Any:
        return self.encoding.coef_names[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self.encoding.coef_names)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.encoding.coef_names, dtype)
