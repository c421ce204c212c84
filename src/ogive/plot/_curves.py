"""Curves over the iterations of a fit, and over penalty strengths."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ogive._model.naming import names_or_numbers
from ogive.plot._style import FAINT, axes_or_new, colours, legend, strength_axis, write

NAMED_CURVES = 10  # as many as there are colours that are easy to tell apart
FAINT_CURVES = 2000  # more would add drawing time and nothing to see
MARKED_POINTS = 30  # a curve this short shows its points


def loss_curve(model: Any, ax: Axes | None = None) -> Axes:
    """Plot the objective, penalty included, at the start and after each iteration."""
    objective = _history(model).objective
    ax = axes_or_new(ax)
    ax.plot(objective, marker="o" if len(objective) <= MARKED_POINTS else None, markersize=4)
    _iteration_axis(ax)
    ax.set(ylabel="objective", title="Loss")
    return ax


def coef_history(
    model: Any, ax: Axes | None = None, *, feature_names: Sequence[str] | None = None
) -> Axes:
    """Plot each coefficient against the iteration, for a model fitted with `keep_history=True`.

    The ten that end largest are coloured and named: by `feature_names` if given, else by the
    columns of the frame that was fitted.
    """
    return draw_history(final_estimator(model), ax, feature_names, 1.0)


def path(path: Any, ax: Axes | None = None, *, feature_names: Sequence[str] | None = None) -> Axes:
    """Plot each coefficient of a `solve_path` result against the penalty strength.

    The ten that stay non-zero longest, and then the largest, are coloured and named.
    """
    order = np.argsort(path.alphas)
    alphas, coefs = path.alphas[order], path.coefs[order]
    names = checked_names(feature_names, path.feature_names, coefs.shape[-1])
    curves = coefs.reshape(len(alphas), -1)
    ranking = np.lexsort([-np.abs(curves).max(axis=0), -np.count_nonzero(curves, axis=0)])
    groups = [f"class {index}" for index in range(curves.shape[1] // len(names))]
    ax = axes_or_new(ax)
    strength_axis(ax, alphas)
    _draw_curves(ax, alphas, curves, ranking, names, groups)
    ax.set(ylabel="coefficient", title=f"Regularisation path, l1_ratio = {path.l1_ratio:g}")
    return ax


def cv_curve(model: Any, ax: Axes | None = None) -> Axes:
    """Plot a CV estimator's held-out score, ± one standard error, against the penalty strength.

    Lines mark the best strength, and the strongest within one standard error of it.
    """
    estimator = final_estimator(model)
    if not hasattr(estimator, "cv_curve_"):
        raise ValueError(
            f"cv_curve needs a cross-validated model, such as LogisticRegressionCV or LassoCV, "
            f"not {type(estimator).__name__}."
        )
    curve = estimator.cv_curve_
    is_loss = curve.scoring.startswith("neg_")
    ax = axes_or_new(ax)
    strength_axis(ax, curve.alphas)
    means = -curve.mean if is_loss else curve.mean
    handles: list[Any] = [
        ax.errorbar(*points, color=colour, marker="o", markersize=3, linewidth=1, elinewidth=0.6)
        for *points, colour in zip(
            curve.alphas, means, curve.standard_error, colours(len(means)), strict=True
        )
    ]
    names = [f"l1_ratio = {ratio:g}" for ratio in curve.l1_ratios]
    for name, index, line in [("best", curve.best, "--"), ("1se", curve.one_se, ":")]:
        alpha = curve.alphas[tuple(index)]
        handles.append(ax.axvline(alpha, color="black", linestyle=line, linewidth=1))
        ax.plot(alpha, means[tuple(index)], "o", color="black", fillstyle="none", markersize=9)
        names.append(f"{name}: alpha = {alpha:.3g}")
    legend(ax, handles, names)
    write([ax.yaxis.label], ["held-out " + curve.scoring.removeprefix("neg_").replace("_", " ")])
    ax.set_title("Cross-validation")
    return ax


def final_estimator(model: Any) -> Any:
    while isinstance(model, Pipeline):
        model = model[-1]
    check_is_fitted(model)
    return model


def checked_names(given: Sequence[str] | None, known: Any, count: int) -> list[str]:
    if given is not None and len(given) != count:
        raise ValueError(f"feature_names has {len(given)} names for {count} features.")
    return names_or_numbers(known if given is None else given, count)


def model_names(estimator: Any, given: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """The names of the columns and of the rows of an estimator's coefficients."""
    n_rows, n_features = np.atleast_2d(estimator.predictor().coef).shape
    rows = getattr(estimator, "classes_", [f"target {index}" for index in range(n_rows)])
    known = getattr(estimator, "feature_names_in_", None)
    return checked_names(given, known, n_features), list(map(str, rows[-n_rows:]))


def coefficient_name(index: int, names: list[str], groups: list[str]) -> str:
    group, feature = divmod(index, len(names))
    return names[feature] if len(groups) == 1 else f"{names[feature]} ({groups[group]})"


def draw_history(
    estimator: Any, ax: Axes | None, feature_names: Sequence[str] | None, units: Any
) -> Axes:
    coefs = _history(estimator).coef
    if coefs is None:
        raise ValueError("This model kept no coefficient history: fit it with keep_history=True.")
    names, groups = model_names(estimator, feature_names)
    curves = (coefs * units).reshape(len(coefs), -1)
    ranking = np.lexsort([-np.abs(curves).max(axis=0), -np.abs(curves[-1])])
    ax = axes_or_new(ax)
    _draw_curves(ax, np.arange(len(curves)), curves, ranking, names, groups)
    _iteration_axis(ax)
    ax.set(ylabel="coefficient", title="Coefficients")
    return ax


def _history(model: Any) -> Any:
    estimator = final_estimator(model)
    if not hasattr(estimator, "history_"):
        raise ValueError(f"{type(estimator).__name__} has no history_: this needs an ogive model.")
    return estimator.history_


def _iteration_axis(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.set_xlabel("iteration")


def _draw_curves(
    ax: Axes,
    x: np.ndarray,
    curves: np.ndarray,
    ranking: np.ndarray,
    names: list[str],
    groups: list[str],
) -> None:
    """Colour and name the first columns of `curves` in `ranking`; draw the others faintly."""
    ranking = ranking[np.count_nonzero(curves, axis=0)[ranking] > 0]
    named, others = ranking[:NAMED_CURVES], ranking[NAMED_CURVES:]
    ax.axhline(0, color="black", linewidth=0.6)
    handles: list[Any] = [
        ax.plot(x, curves[:, index], color=colour, marker="o" if len(x) == 1 else None)[0]
        for index, colour in zip(named, colours(len(named)), strict=True)
    ]
    labels = [coefficient_name(index, names, groups) for index in named]
    if len(others):
        lines = [np.column_stack([x, curves[:, index]]) for index in others[:FAINT_CURVES]]
        handles.append(ax.add_collection(LineCollection(lines, colors=FAINT, lw=0.7, zorder=1)))
        drawn = "" if len(lines) == len(others) else f"{len(lines):,} of "
        labels.append(f"{drawn}{len(others):,} more")
    ax.autoscale_view()
    if handles:
        legend(ax, handles, labels)
