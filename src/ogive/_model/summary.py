"""What `model.summary()` returns: one set of facts and tables, set as text or as HTML."""

import html
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

MAX_ROWS = 40  # coefficients shown per table, unless asked for more
MAX_TABLES = 10  # classes or targets shown, unless all rows are asked for
LINE_WIDTH = 100

PER_DEVIATION, ODDS_RATIO = "per SD", "odds ratio"
INTERVAL, ODDS_INTERVAL = ("2.5%", "97.5%"), ("OR 2.5%", "OR 97.5%")
_DIGITS = {PER_DEVIATION: 3, "z": 3, "t": 3, "p-value": 2, "std err": 4}  # and 5 for the others
_SMALLEST_P_VALUE = 1e-300  # a tail underflows to 0 soon after


@dataclass(frozen=True)
class Table:
    """The coefficients of one class or target. `columns` maps each heading to a value per term."""

    title: str
    terms: list[str]
    columns: dict[str, np.ndarray]
    has_intercept: bool
    key: Any = None  # the class, or the target's number


@dataclass(frozen=True, repr=False)
class Summary:
    """A fitted model's description. It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    title, note : str
    facts : dict of str
        The lines above the tables.
    tables : list of Table
        Every number at full precision, whatever the display leaves out.
    test_scores : dict of float
        Empty unless there were test rows.
    """

    title: str
    facts: dict[str, str]
    tables: list[Table]
    note: str
    test_scores: dict[str, float]
    max_rows: int | None = MAX_ROWS

    def to_frame(self) -> Any:
        """Return all the coefficients as a pandas frame, indexed by name.

        With several tables, the index has the class or the target's number before the name.
        """
        import pandas as pd

        frames = [pd.DataFrame(table.columns, index=table.terms) for table in self.tables]
        if len(frames) == 1:
            return frames[0]
        return pd.concat(frames, keys=[table.key for table in self.tables])

    def __repr__(self) -> str:
        indent = max(map(len, self.facts)) + 2
        lines = [self.title]
        lines += [_wrapped(text, name.ljust(indent)) for name, text in self.facts.items()]
        for title, cells, left_out in self._shown():
            lines += ["", *filter(None, [title, *_aligned(cells), left_out])]
        return "\n".join([*lines, "", _wrapped(self.note, "")])

    def _repr_html_(self) -> str:
        parts = [_html_table(self.title, [], [[*fact] for fact in self.facts.items()])]
        for title, cells, left_out in self._shown():
            parts += [_html_table(title, cells[0], cells[1:])] if cells else []
            parts += [_element("p", left_out)] if left_out else []
        body = "\n".join([*parts, _element("p", self.note)])
        # These classes stop a notebook from reading dollar signs in names as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'

    def _shown(self) -> list[tuple[str, list[list[str]], str]]:
        tables = self.tables if self.max_rows is None else self.tables[:MAX_TABLES]
        shown = [(table.title, *_cells(table, self.max_rows)) for table in tables]
        if len(tables) < len(self.tables):
            shown.append(("", [], f"Not shown: {len(self.tables) - len(tables):,} more tables."))
        return shown


def _cells(table: Table, max_rows: int | None) -> tuple[list[list[str]], str]:
    """Return the headings and rows to show, and a line on the rows left out."""
    first, columns = int(table.has_intercept), table.columns
    coef = columns["coef"][first:]
    rows, left_out = np.arange(len(coef)), ""
    if max_rows is not None and len(coef) > max_rows:
        nonzero = np.flatnonzero(coef)
        sizes = np.abs(columns.get(PER_DEVIATION, columns["coef"])[first:][nonzero])
        rows = nonzero[np.argsort(-sizes, kind="stable")[:max_rows]]
        unit = "per standard deviation" if PER_DEVIATION in columns else "in raw units"
        left_out = (
            f"Largest first, {unit}. Not shown: {len(nonzero) - len(rows)} smaller coefficients "
            f"and {len(coef) - len(nonzero)} zeros."
        )
    # Beside an odds ratio, an interval in log-odds would be taken for its own.
    headings = [name for name in columns if not (ODDS_RATIO in columns and name in INTERVAL)]
    cells = [
        [table.terms[row], *(_number(name, float(columns[name][row])) for name in headings)]
        for row in [*range(first), *(rows + first)]
    ]
    return [["", *headings], *cells], left_out


def _number(heading: str, value: float) -> str:
    if np.isnan(value):
        return ""
    if heading == "p-value" and value < _SMALLEST_P_VALUE:
        return f"<{_SMALLEST_P_VALUE:g}"
    digits = _DIGITS.get(heading, 5)
    if heading in (ODDS_RATIO, *ODDS_INTERVAL) and 0 < abs(value - 1) < 0.01:
        digits = 4 - int(np.log10(abs(value - 1)))  # per dollar, it is the last digits that tell
    return f"{value + 0.0:.{digits}g}"


def _wrapped(text: str, lead: str) -> str:
    options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.fill(
        text, LINE_WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), **options
    )


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]
        ).rstrip()
        for row in rows
    ]


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(text)}</{tag}>"


def _html_table(caption: str, headings: list[str], rows: list[list[str]]) -> str:
    lines = [_element("caption", caption)] if caption else []
    if headings:
        lines.append("<tr>" + "".join(_element("th", text) for text in headings) + "</tr>")
    for name, *values in rows:
        cells = "".join(_element("td", text) for text in values)
        lines.append(f"<tr>{_element('th', name)}{cells}</tr>")
    return "\n".join(["<table>", *lines, "</table>"])
