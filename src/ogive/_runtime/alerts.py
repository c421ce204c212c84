"""Warnings that point at the user's own line."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_HELD: ContextVar[list[type[Warning]] | None] = ContextVar("held", default=None)


@contextmanager
def held_back() -> Iterator[list[type[Warning]]]:
    """Lists the kinds of this thread's warnings instead of giving them. `warnings.catch_warnings`
    would change the filters of every thread."""
    held: list[type[Warning]] = []
    token = _HELD.set(held)
    try:
        yield held
    finally:
        _HELD.reset(token)


def warn(message: str, category: type[Warning]) -> None:
    """Warn from the line that called into ogive."""
    if (held := _HELD.get()) is not None:
        held.append(category)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "ogive":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
