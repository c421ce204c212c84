"""How well a fitted estimator predicts rows whose outcome is known."""

from typing import Any

import numpy as np
from sklearn import metrics

from ogive._fitting.fit import fit
from ogive._fitting.problem import pose
from ogive._inputs.validation import Floats, as_floats, as_weights

SLOPE = "calibration slope"


def class_codes(labels: Any, classes: np.ndarray) -> np.ndarray:
    """Each label's place in `classes`."""
    places = {label: place for place, label in enumerate(classes.tolist())}
    try:
        return np.array([places[label] for label in np.ravel(labels).tolist()], dtype=np.intp)
    except KeyError as error:
        raise ValueError(f"y holds {error}, which is not one of the model's classes.") from None


def assess(model: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> dict[str, float]:
    """Scores by name. One that these rows cannot give, such as one class's AUC, is NaN.

    With several classes or targets, the AUC, R² and the slope are means over them.
    """
    predicted = model.predict(X, offset)
    weights = as_weights(sample_weight, len(predicted))
    classes = getattr(model, "classes_", None)
    truth = as_floats(y, "y_test") if classes is None else class_codes(y, classes)
    if len(truth) != len(predicted) or truth.size != predicted.size:
        raise ValueError(f"y_test has shape {truth.shape}, but needs shape {predicted.shape}.")
    weights = np.ones(len(truth)) if weights is None else weights
    if classes is None:
        columns = [values.reshape(len(truth), -1) for values in (truth, predicted)]
        return _regression_scores(columns[0], columns[1], weights)
    scores = _probability_scores(truth, model.predict_log_proba(X, offset), weights)
    correct = class_codes(predicted, classes) == truth
    if len(classes) > 2:
        return scores | {"accuracy": float(np.average(correct, weights=weights))}
    specificity, sensitivity = recalls(truth, correct, weights, 2).tolist()
    return scores | {"sensitivity": sensitivity, "specificity": specificity}


def recalls(truth: np.ndarray, correct: np.ndarray, weights: Any, n_classes: int) -> Floats:
    """The share of each class that is predicted correctly; NaN for a class with no rows."""
    found = np.bincount(truth, correct if weights is None else correct * weights, n_classes)
    with np.errstate(invalid="ignore"):
        return found / np.bincount(truth, weights, n_classes)


def rankable_classes(truth: np.ndarray, weights: Any, n_classes: int) -> list[int]:
    """The classes to set against the rest: those with rows on both sides; of two, the second."""
    present = np.flatnonzero(np.bincount(truth, weights, n_classes)).tolist()
    return [] if len(present) < 2 else present[n_classes == 2 :]


def log_odds(log_probabilities: Floats, code: int) -> Floats:
    """Of one class against the rest. Log-probabilities keep the digits of 1 − p for this."""
    own = np.minimum(log_probabilities[:, code], -np.finfo(float).tiny)
    return own - np.log(-np.expm1(own))


def calibration_slope(scores: Floats, outcome: Any, weights: Any, loss: str = "logistic") -> float:
    """The slope of the outcome on the model's own scores. Below 1, they are too extreme."""
    if np.ptp(scores if weights is None else scores[weights > 0]) == 0:
        return np.nan
    line = fit(pose(scores[:, None], outcome, loss=loss, sample_weight=weights, tol=1e-12), 0.0, 0)
    return float(line.coef[0]) if line.converged else np.nan


def _probability_scores(truth: np.ndarray, logs: Floats, weights: Floats) -> dict[str, float]:
    n_classes, probabilities = logs.shape[1], np.exp(logs)
    areas, slopes = [], []
    for code in rankable_classes(truth, weights, n_classes):
        outcome, scores = truth == code, log_odds(logs, code)
        areas.append(metrics.roc_auc_score(outcome, scores, sample_weight=weights))
        slopes.append(calibration_slope(scores, outcome, weights))
    briers = [
        metrics.brier_score_loss(truth == code, probabilities[:, code], sample_weight=weights)
        for code in range(n_classes == 2, n_classes)
    ]
    loss = metrics.log_loss(truth, probabilities, sample_weight=weights, labels=range(n_classes))
    return {
        "log loss": float(loss),
        "AUC": float(np.mean(areas or np.nan)),
        "Brier score": float(sum(briers)),
        SLOPE: float(np.mean(slopes or np.nan)),
    }


def _regression_scores(truth: Floats, predicted: Floats, weights: Floats) -> dict[str, float]:
    slopes = [
        calibration_slope(scores, outcome, weights, "squared")
        for scores, outcome in zip(predicted.T, truth.T, strict=True)
    ]
    return {
        "R²": float(metrics.r2_score(truth, predicted, sample_weight=weights)),
        "MSE": float(metrics.mean_squared_error(truth, predicted, sample_weight=weights)),
        SLOPE: float(np.mean(slopes)),
    }
