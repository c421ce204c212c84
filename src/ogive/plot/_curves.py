"""Curves over the iterations of a fit, and over penalty strengths."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ogive._estimators.regressor import RidgeRegressor
from ogive._fitting.compact import stored
from ogive._fitting.results import Path
from ogive._model.naming import feature_labels, names_or_numbers, scoring_words
from ogive.plot._style import FAINT, axes_or_new, colours, legend, strength_axis, write

NAMED_CURVES = 10  # as many as there are colours that are easy to tell apart
FAINT_CURVES = 2000  # more would add drawing time and nothing to see
MARKED_POINTS = 30  # a curve this short shows its points
COUNT_TICKS = 9  # along the top of a path


def loss_curve(model: Any, ax: Axes | None = None) -> Axes:
    """Plot the objective, penalty included, at the start and after each iteration."""
    objective = _history(model).objective
    ax = axes_or_new(ax)
    ax.plot(objective, marker="o" if len(objective) <= MARKED_POINTS else None, markersize=4)
    _iteration_axis(ax)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.set(ylabel="objective", title="Loss")
    return ax


def coef_history(
    model: Any, ax: Axes | None = None, *, feature_names: Sequence[str] | None = None
) -> Axes:
    """Plot each coefficient against the iteration, for a model fitted with `keep_history=True`.

    The ten that end largest per standard deviation are coloured and named: by `feature_names` if
    given, else by the columns of the frame that was fitted.
    """
    return draw_history(final_estimator(model), ax, feature_names, per_deviation=False)


def path(path: Any, ax: Axes | None = None, *, feature_names: Sequence[str] | None = None) -> Axes:
    """Plot each coefficient against the penalty strength, and count the non-zeros along the top.

    `path` is a `solve_path` result, or a CV estimator fitted with `keep_path=True`, whose choice
    is then marked. The ten that are largest along the path, per standard deviation, are coloured
    and named. Under `standardize=True` the curves are drawn per standard deviation too.
    """
    estimator = None if isinstance(path, Path) else final_estimator(path)
    if estimator is None:
        names = checked_names(feature_names, path.coef_names, stored(path, "coefs").width)
        groups = [f"class {index}" for index in range(path.intercepts[0].size)]
    elif hasattr(estimator, "path_"):
        path, (names, groups) = estimator.path_, model_names(estimator, feature_names)
    else:
        raise ValueError(
            f"This {type(estimator).__name__} has no path_. plot.path takes a result of "
            "solve_path, or a CV estimator such as LassoCV that was fitted with keep_path=True."
        )
    order = np.argsort(path.alphas)
    alphas, coefs = path.alphas[order], stored(path, "coefs")[order]
    columns = np.arange(coefs.width)[coefs.places]
    scaled = coefs.values * (1.0 if path.deviations is None else path.deviations.toarray()[columns])
    curves = (scaled if path.standardize else coefs.values).reshape(len(alphas), -1)
    ranking = np.argsort(-np.abs(scaled).sum(axis=0).ravel(), kind="stable")
    ax = axes_or_new(ax)
    is_summed = isinstance(estimator, RidgeRegressor)
    strength_axis(ax, alphas, "alpha / total weight" if is_summed else _strength_name(estimator))
    _draw_curves(ax, alphas, curves, ranking, [names[column] for column in columns], groups)
    if estimator is not None:
        for chosen in np.unique(estimator.training_.mean_alpha):
            ax.axvline(chosen, color="black", linestyle="--", linewidth=1)
    _count_along_top(ax, alphas, np.count_nonzero(curves, axis=1))
    ax.set_title(f"Regularisation path, l1_ratio = {path.l1_ratio:g}")
    ax.set_ylabel("coefficient" + ", per standard deviation" * path.standardize)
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
    strength = _strength_name(estimator)
    strength_axis(ax, curve.alphas, strength)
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
        names.append(f"{name}: {strength} = {alpha:.3g}")
    legend(ax, handles, names)
    write([ax.yaxis.label], ["held-out " + scoring_words(curve.scoring)])
    ax.ticklabel_format(axis="y", useOffset=False)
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
    return checked_names(given, feature_labels(estimator), n_features), list(
        map(str, rows[-n_rows:])
    )


def coefficient_name(index: int, names: list[str], groups: list[str]) -> str:
    group, feature = divmod(index, len(names))
    return names[feature] if len(groups) == 1 else f"{names[feature]} ({groups[group]})"


def deviations_of(estimator: Any) -> np.ndarray | None:
    """Those of the training columns that the model uses. An old model file has none."""
    training = getattr(estimator, "training_", None)
    return None if training is None else training.deviations


def draw_history(
    estimator: Any, ax: Axes | None, feature_names: Sequence[str] | None, *, per_deviation: bool
) -> Axes:
    coefs = _history(estimator).coef
    if coefs is None:
        raise ValueError("This model kept no coefficient history: fit it with keep_history=True.")
    names, groups = model_names(estimator, feature_names)
    deviations = deviations_of(estimator)
    scaled = (coefs if deviations is None else coefs * deviations).reshape(len(coefs), -1)
    curves = scaled if per_deviation else coefs.reshape(len(coefs), -1)
    ranking = np.lexsort([-np.abs(scaled).max(axis=0), -np.abs(scaled[-1])])
    ax = axes_or_new(ax)
    _draw_curves(ax, np.arange(len(curves)), curves, ranking, names, groups)
    _iteration_axis(ax)
    ax.set(ylabel="coefficient", title="Coefficients")
    return ax


def _strength_name(estimator: Any) -> str:
    """The parameter in whose units a curve or a path gives its strengths."""
    return "mean_alpha" if hasattr(estimator, "mean_alpha_") else "alpha"


def _count_along_top(ax: Axes, alphas: np.ndarray, counts: np.ndarray) -> None:
    top = ax.twiny()
    strength_axis(top, alphas, "")
    marked = np.unique(np.linspace(0, len(alphas) - 1, COUNT_TICKS).round().astype(int))
    top.set_xticks(alphas[marked], [f"{count:,}" for count in counts[marked]])
    top.minorticks_off()
    top.set(xlim=ax.get_xlim(), xlabel="non-zero coefficients")
    ax.figure.sca(ax)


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
