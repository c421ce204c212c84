"""What the plots share: axes, colours, and text that shows as the user typed it."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text

LONGEST_NAME = 48  # characters; a longer name would squeeze the plot out of its figure
FAINT = "0.78"


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots(figsize=(7.5, 4.5), layout="constrained")[1] if ax is None else ax


def colours(count: int) -> np.ndarray:
    """Distinct RGBA colours, of shape (count, 4)."""
    if count <= 10:
        return plt.get_cmap("tab10")(np.arange(count))
    return plt.get_cmap("turbo")(np.linspace(0, 1, count))


def write(texts: Iterable[Text], names: Iterable[Any]) -> None:
    """Set each text to a name, never to be read as mathematics or TeX."""
    for text, name in zip(texts, names, strict=True):
        text.set(text=shortened(name), parse_math=False, usetex=False)


def shortened(name: Any) -> str:
    text, half = str(name), LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"


def name_ticks(axis: Any, names: Sequence[Any], **style: Any) -> None:
    labels = [shortened(name) for name in names]
    axis.set_ticks(range(len(labels)), labels, parse_math=False, usetex=False, **style)


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[Any], loc: str | None = None) -> None:
    """Add a legend: at `loc`, or else beside the axes if the figure will make room for it."""
    place: dict[str, Any] = {"loc": loc or "best"}
    if loc is None and ax.figure.figure.get_layout_engine() is not None:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    # The names go in afterwards, since matplotlib drops one that starts with an underscore.
    box = ax.legend(handles, [""] * len(handles), fontsize="small", **place)
    write(box.get_texts(), names)


def strength_axis(ax: Axes, alphas: np.ndarray, name: str) -> None:
    """Make x a logarithmic axis of penalty strengths, with room for a strength of zero."""
    if np.all(alphas > 0):
        ax.set_xscale("log")
    elif np.any(alphas > 0):
        ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min())
    ax.set_xlabel(f"penalty strength, {name}")
