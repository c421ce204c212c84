"""The values that a categorical column may hold, and text that only looks like a category."""

import datetime
import re
import unicodedata
from collections import defaultdict
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ogive._runtime.alerts import warn

type Level = str | int | float | bool

NUMBER_TYPES: tuple[Any, ...] = (Real, Decimal, np.bool_)
_SHOWN = 5  # a longer list buries the message
_SAMPLE = 200  # distinct values that are enough to judge a column by
_FEWEST_MEASUREMENTS = 20  # "36 months" and "60 months" are levels, but so many are numbers

_DIGITS = r"(?:\d(?:[\d.,'’_\s]*\d)?[.,]?|[.,]\d+)(?:e[-+]?\d+)?"
_SIGNS = r"(?:[-+−–()%$£€¥₹₩₽¢\s]|\b(?:R\$|US\$|usd|eur|gbp|chf|kr)\b)*"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DAY = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|(?:19|20)\d\d[-/](?:0\d|1[0-2])"
    rf"|(?:\d\d?[-/.\s]*)?{_MONTH}[-/\s]*\d\d(?:\d\d)?|{_MONTH}\s+\d\d?,?\s+\d{{4}}"
)
_LOOKALIKES = {  # compiled on first use
    "dates": rf"(?i)(?:{_DAY})(?:[t,\s]+{_TIME})?|{_TIME}",
    "numbers": rf"(?i){_SIGNS}{_DIGITS}{_SIGNS}",
}
_MEASUREMENT = rf"(?i){_SIGNS}{_DIGITS}\s*([^\W\d]{{1,8}})"
_LONGEST_LOOKALIKE = 40
_PLACEHOLDERS = {"", "-", "--", "–", ".", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_MENDS = {
    "dates": "Turn it into numbers, such as the days since a fixed date",
    "numbers": "Mend such cells and convert the column to numbers",
}


def is_missing(value: Any) -> bool:
    # pandas.NA refuses to be compared.
    return value is None or type(value).__name__ == "NAType" or (value != value) is True


def as_level(value: Any) -> Level | None:
    """The plain value by which a level is matched and saved; None for a missing one."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic):
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if is_missing(value):
        return None
    if isinstance(value, str):
        return str.__str__(unicodedata.normalize("NFC", value))
    if isinstance(value, bool):
        return value
    if isinstance(value, NUMBER_TYPES):
        return int(value) if abs(value) != np.inf and value == int(value) else float(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def as_levels(values: list[Any]) -> list[Any]:
    kinds = set(map(type, values))
    if kinds == {int} or (kinds == {str} and unicodedata.is_normalized("NFC", " ".join(values))):
        return values
    return list(map(as_level, values))


def sorted_levels(levels: list[Any]) -> list[Level]:
    """Numbers come before text."""
    try:
        return sorted(levels)
    except TypeError:
        return sorted(levels, key=lambda level: (isinstance(level, str), level))


def listed(items: list[Any]) -> str:
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return ", ".join(map(repr, items[:_SHOWN])) + more


def refuse_lookalikes(name: object, levels: list[Any]) -> None:
    """Text that is mostly numbers or dates would get a coefficient for each distinct value."""
    sample = [level for level in levels[:: len(levels) // _SAMPLE + 1] if level is not None]
    texts = [text for level in sample if (text := str(level).strip()).lower() not in _PLACEHOLDERS]
    short = [text for text in texts if len(text) <= _LONGEST_LOOKALIKE]
    for what, pattern in _LOOKALIKES.items():
        found = list(filter(re.compile(pattern).fullmatch, short))
        if what == "numbers" and len(texts) >= _FEWEST_MEASUREMENTS:
            found += _measurements(short)
        if 2 * len(found) > len(texts):
            strays = _strays(levels, found) if what == "numbers" else []
            others = f" These do not read as numbers: {listed(strays)}." if strays else ""
            raise ValueError(
                f"Column {name!r} of X is text, but looks like {what}: {listed(found[:3])}."
                f"{others} {_MENDS[what]}. If its values are levels, list it in "
                "categorical_features."
            )


def _measurements(texts: list[str]) -> list[str]:
    """Those that are a number and the commonest unit."""
    by_unit = defaultdict(list)
    for match in filter(None, map(re.compile(_MEASUREMENT).fullmatch, texts)):
        by_unit[match[1]].append(match[0])
    return max(by_unit.values(), key=len, default=[])


def reads_as_number(value: Any) -> bool:
    try:
        float("nan" if value is None else str(value))
    except TypeError, ValueError:
        return False
    return True


def _strays(levels: list[Any], samples: list[str]) -> list[Any]:
    """What keeps a column of plain numbers from being read as one."""
    if not all(map(reads_as_number, samples[:3])):
        return []
    return [level for level in levels if not reads_as_number(level)]


def warn_of_near_duplicates(name: object, levels: list[Level]) -> None:
    texts = [level for level in levels if isinstance(level, str)]
    keys = _folded("\0".join(texts)).split("\0")  # one call folds a million levels at once
    if len(keys) != len(texts):
        keys = list(map(_folded, texts))
    if len(set(keys)) == len(keys):
        return
    groups = defaultdict(list)
    for key, text in zip(keys, texts, strict=True):
        groups[key].append(text)
    alike = [tuple(group) for group in groups.values() if len(group) > 1]
    warn(
        f"Column {name!r} of X has levels that differ only by case or spaces, or the like: "
        f"{listed(alike)}. Each gets its own coefficient, so merge those that mean the same.",
        UserWarning,
    )


def _folded(text: str) -> str:
    """Also without a final full stop, and with full-width letters as plain ones."""
    folded = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded.replace(".\0", "\0").removesuffix(".")
