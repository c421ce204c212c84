"""What `model.summary()` shows: one set of facts and tables, set as text or as HTML."""

from __future__ import annotations

import html
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ogive._inputs.validation import as_count
from ogive._model.inference import MAX_FEATURES
from ogive._model.naming import feature_labels, score_labels

MAX_ROWS = 40  # coefficients shown per table, unless asked for more
UPPER_QUANTILE = 0.975  # of a two-sided 95% interval


@dataclass(frozen=True)
class Table:
    """The coefficients of one class or target. `columns` maps each heading to a value per term."""

    title: str
    terms: list[str]
    columns: dict[str, np.ndarray]
    has_intercept: bool


@dataclass(frozen=True, repr=False)
class Summary:
    """A fitted model's description. It prints as text, and shows as HTML in a notebook.

    `tables` holds every number at full precision, whatever `max_rows` leaves out of the display:
    `pandas.DataFrame(table.columns, index=table.terms)` makes one a frame.
    """

    title: str
    facts: dict[str, str]
    tables: list[Table]
    note: str
    max_rows: int | None = MAX_ROWS

    def __repr__(self) -> str:
        lines = [self.title, *_aligned([[*fact] for fact in self.facts.items()], str.ljust)]
        for table in self.tables:
            cells, left_out = _cells(table, self.max_rows)
            lines += ["", *filter(None, [table.title, *_aligned(cells, str.rjust), left_out])]
        return "\n".join([*lines, "", self.note])

    def _repr_html_(self) -> str:
        parts = [_html_table(self.title, [], [[*fact] for fact in self.facts.items()])]
        for table in self.tables:
            cells, left_out = _cells(table, self.max_rows)
            parts.append(_html_table(table.title, cells[0], cells[1:]))
            parts += [_element("p", left_out)] if left_out else []
        body = "\n".join([*parts, _element("p", self.note)])
        # These classes stop a notebook from reading dollar signs in names as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def summarize(model: Any, max_rows: int | None = MAX_ROWS) -> Summary:
    """Describe a fitted estimator. A table longer than `max_rows` shows its largest terms."""
    max_rows = None if max_rows is None else as_count(max_rows, "max_rows", 0)
    coef = np.atleast_2d(model.coef_)
    estimates = np.column_stack([np.broadcast_to(model.intercept_, len(coef)), coef])
    errors = model.standard_errors_
    terms = ["(intercept)", *feature_labels(model)]
    shown = slice(0 if model.fit_intercept else 1, None)
    tables = []
    for row, title in enumerate(score_labels(model)):
        row_errors = None if errors is None else np.atleast_2d(errors)[row, shown]
        columns = _columns(model, estimates[row, shown], row_errors)
        tables.append(Table(title, terms[shown], columns, model.fit_intercept))
    return Summary(type(model).__name__, _facts(model), tables, _note(model), max_rows)


def _facts(model: Any) -> dict[str, str]:
    def listed(values: Any, form: str) -> str:
        return ", ".join(format(value, form) for value in np.ravel(values).tolist())

    # A CV estimator has the ratio that it chose, and Ridge has none.
    l1_ratio = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", 0.0))
    penalty = f"alpha = {listed(model.alpha_, '.6g')}, l1_ratio = {l1_ratio:g}"
    penalty += ", on standardised columns" if model.standardize else ""
    return {
        "penalty": penalty if np.any(model.alpha_) else "none",
        "non-zero": f"{np.count_nonzero(model.coef_)} of {model.coef_.size} coefficients",
        "objective": listed(model.objective_, ".8g"),
        "gap": listed(model.gap_, ".2g"),
        "converged": "yes" if np.all(model.converged_) else "NO",
    }


def _columns(model: Any, coef: np.ndarray, errors: np.ndarray | None) -> dict[str, np.ndarray]:
    columns = {"coef": coef}
    n_classes = len(getattr(model, "classes_", ()))
    if n_classes == 2:
        with np.errstate(over="ignore"):
            columns["odds ratio"] = np.exp(coef)
    if errors is None:
        return columns
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit has no error
        statistic = coef / errors
    if n_classes:
        name, tail, reach = "z", special.ndtr(-np.abs(statistic)), special.ndtri(UPPER_QUANTILE)
    else:
        dof = model.residual_dof_
        name, tail = "t", special.stdtr(dof, -np.abs(statistic))
        reach = special.stdtrit(dof, UPPER_QUANTILE)
    interval = {"2.5%": coef - reach * errors, "97.5%": coef + reach * errors}
    return columns | {"std err": errors, name: statistic, "p-value": 2 * tail} | interval


def _note(model: Any) -> str:
    if model.standard_errors_ is not None:
        return "The 95% intervals are for the coefficients. Rows are taken to be independent."
    if np.any(model.alpha_):
        return "No standard errors: a penalty biases the coefficients, so they would mislead."
    if not np.all(model.converged_):
        return "No standard errors: the fit did not reach an optimum."
    if len(getattr(model, "classes_", ())) > 2:
        return "No standard errors: they are given for two classes only."
    return (
        f"No standard errors: they need data in memory, at most {MAX_FEATURES} independent "
        "columns,\nmore rows than coefficients, whole-number weights, and no bounds or class "
        "weights."
    )


def _cells(table: Table, max_rows: int | None) -> tuple[list[list[str]], str]:
    """Return the headings and rows to show, and a line on the rows left out."""
    first = int(table.has_intercept)
    coef = table.columns["coef"][first:]
    rows, left_out = np.arange(len(coef)), ""
    if max_rows is not None and len(coef) > max_rows:
        n_nonzero = np.count_nonzero(coef)
        rows = np.sort(np.argsort(-np.abs(coef), kind="stable")[: min(max_rows, n_nonzero)])
        left_out = (
            f"Not shown: {n_nonzero - len(rows)} smaller coefficients and "
            f"{len(coef) - n_nonzero} zeros."
        )
    cells = [
        [table.terms[row], *(f"{values[row] + 0.0:.5g}" for values in table.columns.values())]
        for row in [*range(first), *(rows + first)]
    ]
    return [["", *table.columns], *cells], left_out


def _aligned(rows: list[list[str]], justify: Any) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(justify, row[1:], widths[1:])]).rstrip()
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
