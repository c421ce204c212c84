"""Plots of a classifier against labelled rows."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import CalibrationDisplay
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted

from ogive._inputs.frames import column_names, frame_like, frame_to_array, is_frame
from ogive._inputs.matrices import refuse_dask
from ogive._inputs.validation import as_count
from ogive._model.assessment import (
    calibration_slope,
    class_codes,
    log_odds,
    rankable_classes,
    recalls,
)
from ogive.plot._curves import (
    checked_names,
    coefficient_name,
    cv_curve,
    deviations_of,
    draw_history,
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
    so polynomial features give a curved boundary. Rows with a missing value are not drawn.
    """
    refuse_dask("plot.decision_boundary", X=X, y=y)
    classes = _classes(model)
    if categories := getattr(model, "categories_", None):
        raise ValueError(
            f"decision_boundary needs two columns of numbers, but {[*categories]} are categorical."
        )
    values = frame_to_array(X) if is_frame(X) else X
    points = check_array(values, accept_sparse=True, ensure_all_finite="allow-nan")
    codes = class_codes(y, classes)
    if points.shape[1] != 2:
        raise ValueError(f"decision_boundary needs X with 2 columns, got {points.shape[1]}.")
    check_consistent_length(points, codes)
    points = points if isinstance(points, np.ndarray) else points.toarray()
    complete = ~np.isnan(points).any(axis=1)
    if not complete.any():
        raise ValueError("decision_boundary needs a row of X with no missing value.")
    points, codes = points[complete], codes[complete]
    names = checked_names(feature_names, column_names(X), 2)
    across, up = np.meshgrid(*map(_grid_line, points.T.astype(float)))
    grid: Any = np.column_stack([across.ravel(), up.ravel()])
    if is_frame(X):
        grid = frame_like(X, grid)
    regions = class_codes(model.predict(grid), classes).reshape(across.shape)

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
    """Show a classifier's loss or CV curve, coefficients, confusion matrix and ROC in one figure.

    The coefficients are per standard deviation of the training columns, so that they can be
    compared. They are curves if the model was fitted with `keep_history=True`, and bars
    otherwise. Several classes get one ROC each, against the rest.
    """
    refuse_dask("plot.report", X_test=X_test, y_test=y_test, offset=offset)
    estimator, rows, truth = _test_rows(model, X_test, y_test)
    predicted = class_codes(estimator.predict(rows, offset=offset), estimator.classes_)
    check_consistent_length(truth, predicted)
    log_probabilities = estimator.predict_log_proba(rows, offset=offset)

    figure, axes = plt.subplots(2, 2, figsize=(12, 8.5), layout="constrained")
    if hasattr(estimator, "cv_curve_"):
        key: Any = cv_curve(estimator, axes[0, 0]).get_legend()
        key.set(bbox_to_anchor=None, loc="best", frame_on=True)  # beside it, it squeezes all four
    else:
        loss_curve(estimator, axes[0, 0])
    if estimator.history_.coef is None:
        _draw_bars(estimator, axes[0, 1], feature_names)
    else:
        draw_history(estimator, axes[0, 1], feature_names, per_deviation=True)
    units = "in raw units" if deviations_of(estimator) is None else "per standard deviation"
    axes[0, 1].set_title(f"Coefficients, {units}")
    _draw_confusion(axes[1, 0], truth, predicted, estimator)
    _draw_roc(axes[1, 1], truth, log_probabilities, estimator.classes_)
    return figure


def calibration(
    model: Any, X: Any, y: Any, ax: Axes | None = None, *, offset: Any = None, n_bins: int = 10
) -> Axes:
    """Plot how often the event happened against its predicted probability.

    The rows are sorted into `n_bins` groups of equal size. Probabilities that can be taken at
    face value lie on the diagonal, with a calibration slope near 1. Several classes get one curve
    each, against the rest. Use rows that took no part in the fit.
    """
    refuse_dask("plot.calibration", X=X, y=y, offset=offset)
    n_bins = as_count(n_bins, "n_bins", 1)
    estimator, rows, truth = _test_rows(model, X, y)
    logs, classes = estimator.predict_log_proba(rows, offset=offset), estimator.classes_
    check_consistent_length(truth, logs)
    present = rankable_classes(truth, None, len(classes))
    if not present:
        raise ValueError("y holds only one class, and a calibration plot needs two.")
    ax, handles, names, points = axes_or_new(ax), [], [], []
    for code, colour in zip(present, colours(len(present)), strict=True):
        outcome = truth == code
        display = CalibrationDisplay.from_predictions(
            outcome,
            np.exp(logs[:, code]),
            n_bins=n_bins,
            strategy="quantile",
            ref_line=False,
            ax=ax,
        )
        display.line_.set(color=colour, marker="o", markersize=4)
        slope = calibration_slope(log_odds(logs, code), outcome, None)
        handles.append(display.line_)
        names.append(
            f"{classes[code]}: " + ("no slope" if np.isnan(slope) else f"slope {slope:.2f}")
        )
        points += [*display.prob_true, *display.prob_pred]
    ax.axline((0, 0), slope=1, color="black", linestyle=":", linewidth=0.8)
    legend(ax, handles[:NAMED_CLASSES], names[:NAMED_CLASSES])
    margin = MARGIN * (np.ptp(points) or 1.0)
    limits = min(points) - margin, max(points) + margin  # (0, 1) would hide a rare event's curve
    ax.set(xlim=limits, ylim=limits, title="Calibration")
    ax.set(xlabel="predicted probability", ylabel="observed frequency")
    return ax


def _test_rows(model: Any, X: Any, y: Any) -> tuple[Any, Any, np.ndarray]:
    """The classifier, X as it reaches it through any Pipeline, and y as class codes."""
    truth = class_codes(y, _classes(model))
    while isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    return model, X, truth


def _classes(model: Any) -> np.ndarray:
    check_is_fitted(model)
    if not hasattr(model, "classes_"):
        raise ValueError("This plot needs a classifier, and the model has no classes_.")
    return model.classes_


def _grid_line(values: np.ndarray) -> np.ndarray:
    margin = MARGIN * np.ptp(values) or 1.0
    return np.linspace(values.min() - margin, values.max() + margin, GRID_POINTS)


def _draw_bars(estimator: Any, ax: Axes, feature_names: Sequence[str] | None) -> None:
    names, groups = model_names(estimator, feature_names)
    coef = getattr(estimator, "standardized_coef_", estimator.predictor().coef).ravel()
    n_nonzero = np.count_nonzero(coef)
    largest = np.argsort(-np.abs(coef), kind="stable")[: min(BARS, n_nonzero)][::-1]
    ax.barh(range(len(largest)), coef[largest])
    ax.axvline(0, color="black", linewidth=0.6)
    name_ticks(ax.yaxis, [coefficient_name(at, names, groups) for at in largest], size="small")
    ax.set_xlabel(f"the largest {len(largest)} of {n_nonzero:,} non-zero")


def _draw_confusion(ax: Axes, truth: np.ndarray, predicted: np.ndarray, estimator: Any) -> None:
    classes = estimator.classes_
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
    # Accuracy alone flatters a model that never predicts a rare class.
    found = recalls(truth, truth == predicted, None, len(classes))
    if len(classes) > 2:
        title = f"Accuracy {np.mean(truth == predicted):.1%}, mean recall {np.nanmean(found):.1%}"
    else:
        shares = ["undefined" if np.isnan(share) else f"{share:.1%}" for share in found]
        title = (
            f"Threshold {estimator.threshold:g}: sensitivity {shares[1]}, specificity {shares[0]}"
        )
    ax.set(title=title, aspect="auto")


def _draw_roc(ax: Axes, truth: np.ndarray, log_probabilities: np.ndarray, classes: Any) -> None:
    present = rankable_classes(truth, None, len(classes))
    if not present:
        ax.set_title("No ROC: the test rows hold one class")
        ax.set_axis_off()
        return
    handles, areas = [], []
    for code, colour in zip(present, colours(len(present)), strict=True):
        outcome, score = truth == code, log_odds(log_probabilities, code)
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
