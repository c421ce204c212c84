"""Plots of a classifier against labelled rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted

from ogive._inputs.frames import column_names, is_frame
from ogive._inputs.matrices import refuse_dask
from ogive.plot._curves import (
    checked_names,
    coefficient_name,
    draw_history,
    final_estimator,
    loss_curve,
    model_names,
)
from ogive.plot._style import axes_or_new, colours, legend, name_ticks, write

GRID_POINTS = 400  # along each axis: about one per pixel
MARGIN = 0.06  # around the rows, as a share of their range
NAMED_CLASSES = 20  # past this, names and counts no longer fit
BARS = 15
SHORT_NAME = 4  # characters; longer class names are slanted so that they do not collide


def decision_boundary(
    model: Any,
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    feature_names: Sequence[str] | None = None,
) -> Axes:
    """Plot the rows of a two-column X over the regions where each class is predicted.

    A region is paler where the model is less sure. In a Pipeline, X is what the first step takes,
    so polynomial features give a curved boundary.
    """
    refuse_dask("plot.decision_boundary", X=X, y=y)
    classes = _classes(model)
    points, codes = check_array(X, accept_sparse=True), _codes(y, classes)
    if points.shape[1] != 2:
        raise ValueError(f"decision_boundary needs X with 2 columns, got {points.shape[1]}.")
    check_consistent_length(points, codes)
    points = points if isinstance(points, np.ndarray) else points.toarray()
    names = checked_names(feature_names, column_names(X), 2)
    across, up = np.meshgrid(*map(_grid_line, points.T.astype(float)))
    grid: Any = np.column_stack([across.ravel(), up.ravel()])
    if is_frame(X):
        grid = type(X)(dict(zip(X.columns, grid.T, strict=True)))
    regions = _codes(model.predict(grid), classes).reshape(across.shape)

    palette = colours(len(classes))
    shading = palette[regions]
    shading[..., 3] = 0.3 * model.predict_proba(grid).max(axis=1).reshape(across.shape) ** 2
    ax = axes_or_new(ax)
    extent = across.min(), across.max(), up.min(), up.max()
    ax.imshow(shading, extent=extent, origin="lower", aspect="auto")
    for code in np.unique(regions)[1:]:
        ax.contour(across, up, regions == code, levels=[0.5], colors="black", linewidths=0.8)
    style: dict[str, Any] = {"s": 18, "edgecolor": "white", "linewidth": 0.4}
    handles = [
        ax.scatter(points[codes == code, 0], points[codes == code, 1], color=colour, **style)
        for code, colour in enumerate(palette)
    ]
    if len(classes) <= NAMED_CLASSES:
        legend(ax, handles, list(classes))
    write([ax.xaxis.label, ax.yaxis.label], names)
    return ax


def report(
    model: Any,
    X_test: Any,
    y_test: Any,
    *,
    offset: Any = None,
    feature_names: Sequence[str] | None = None,
) -> Figure:
    """Show a classifier's loss curve, coefficients, confusion matrix and ROC in one figure.

    The coefficients are curves if the model was fitted with `keep_history=True`, and bars
    otherwise. Under `standardize=True` they are per standard deviation of the columns of
    `X_test`, so that they can be compared. Several classes get one ROC each, against the rest.
    """
    refuse_dask("plot.report", X_test=X_test, y_test=y_test, offset=offset)
    estimator, classes = final_estimator(model), _classes(model)
    truth = _codes(y_test, classes)
    while isinstance(model, Pipeline):
        X_test, model = model[:-1].transform(X_test) if len(model) > 1 else X_test, model[-1]
    predicted = _codes(estimator.predict(X_test, offset=offset), classes)
    check_consistent_length(truth, predicted)
    log_probabilities = estimator.predict_log_proba(X_test, offset=offset)
    units = StandardScaler(with_mean=False).fit(X_test).scale_ if estimator.standardize else 1.0

    figure, axes = plt.subplots(2, 2, figsize=(12, 8.5), layout="constrained")
    loss_curve(estimator, axes[0, 0])
    draw = _draw_bars if estimator.history_.coef is None else draw_history
    draw(estimator, axes[0, 1], feature_names, units)
    if estimator.standardize:
        axes[0, 1].set_title("Coefficients, per standard deviation")
    _draw_confusion(axes[1, 0], truth, predicted, classes)
    _draw_roc(axes[1, 1], truth, log_probabilities, classes)
    return figure


def _classes(model: Any) -> np.ndarray:
    check_is_fitted(model)
    if not hasattr(model, "classes_"):
        raise ValueError("This plot needs a classifier, and the model has no classes_.")
    return model.classes_


def _codes(labels: Any, classes: np.ndarray) -> np.ndarray:
    """Each label's place in `classes`."""
    places = {label: place for place, label in enumerate(classes.tolist())}
    try:
        return np.array([places[label] for label in np.ravel(labels).tolist()], dtype=np.intp)
    except KeyError as error:
        raise ValueError(f"y holds {error}, which is not one of the model's classes.") from None


def _grid_line(values: np.ndarray) -> np.ndarray:
    margin = MARGIN * np.ptp(values) or 1.0
    return np.linspace(values.min() - margin, values.max() + margin, GRID_POINTS)


def _draw_bars(estimator: Any, ax: Axes, feature_names: Sequence[str] | None, units: Any) -> Axes:
    names, groups = model_names(estimator, feature_names)
    coef = (estimator.predictor().coef * units).ravel()
    n_nonzero = np.count_nonzero(coef)
    largest = np.argsort(-np.abs(coef), kind="stable")[: min(BARS, n_nonzero)][::-1]
    ax.barh(range(len(largest)), coef[largest])
    ax.axvline(0, color="black", linewidth=0.6)
    name_ticks(ax.yaxis, [coefficient_name(at, names, groups) for at in largest], size="small")
    ax.set(title="Coefficients", xlabel=f"the largest {len(largest)} of {n_nonzero:,} non-zero")
    return ax


def _draw_confusion(ax: Axes, truth: np.ndarray, predicted: np.ndarray, classes: Any) -> None:
    few = len(classes) <= NAMED_CLASSES
    ConfusionMatrixDisplay.from_predictions(
        truth,
        predicted,
        labels=np.arange(len(classes)),
        include_values=few,
        values_format="d",
        text_kw={"fontsize": min(14, 90 / len(classes))},
        cmap="Blues",
        colorbar=not few,
        ax=ax,
    )
    names = list(map(str, classes)) if few else []
    crowded = len(names) > 2 and max(map(len, names)) > SHORT_NAME
    name_ticks(ax.xaxis, names, **({"rotation": 40, "ha": "right"} if crowded else {}))
    name_ticks(ax.yaxis, names)
    ax.set(title=f"Accuracy {np.mean(truth == predicted):.1%}", aspect="auto")


def _draw_roc(ax: Axes, truth: np.ndarray, log_probabilities: np.ndarray, classes: Any) -> None:
    candidates = range(len(classes)) if len(classes) > 2 else [1]
    present = [code for code in candidates if 0 < np.sum(truth == code) < len(truth)]
    if not present:
        ax.set_title("No ROC: the test rows hold one class")
        ax.set_axis_off()
        return
    handles, areas = [], []
    for code, colour in zip(present, colours(len(present)), strict=True):
        outcome, score = truth == code, log_probabilities[:, code]
        display = RocCurveDisplay.from_predictions(outcome, score, ax=ax)
        handles.append(display.line_)
        handles[-1].set_color(colour)
        areas.append(display.roc_auc)
    ax.plot([0, 1], [0, 1], color="black", linestyle=":", linewidth=0.8)
    names = [f"{classes[code]}: AUC {area:.3f}" for code, area in zip(present, areas, strict=True)]
    worst = np.sort(np.argsort(areas)[:NAMED_CLASSES])
    loc = "lower right" if len(classes) == 2 else None
    legend(ax, [handles[at] for at in worst], [names[at] for at in worst], loc)
    title = f"ROC, {'mean ' if len(classes) > 2 else ''}AUC {np.mean(areas):.3f}"
    ax.set(title=title, xlabel="False positive rate", ylabel="True positive rate", aspect="auto")
