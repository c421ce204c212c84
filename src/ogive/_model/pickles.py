"""Marks a pickle with ogive's version, as another version may read its contents differently."""

from typing import Any

from ogive._version import __version__

_KEY = "_ogive_version"


def stamped(state: dict[str, Any]) -> dict[str, Any]:
    return state | {_KEY: __version__}


def unstamped(state: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
    """The state as it was, and the version that wrote it, if that is not this one."""
    state = dict(state)
    version = state.pop(_KEY, "0.1.0")  # which left no mark
    return state, None if version == __version__ else version


def describe_mismatch(name: str, version: str) -> str:
    return (
        f"This {name} was pickled by ogive version {version}, and this is version {__version__}, "
        "so it may fail or give wrong results. To carry a model between versions, use ogive.save "
        "and ogive.load."
    )
