"""What summaries and plots call a model's columns and its rows of coefficients."""

from __future__ import annotations

from typing import Any

import numpy as np


def feature_labels(model: Any) -> list[str]:
    """The names of a fitted estimator's coefficients."""
    return model.coef_names_.tolist()


def names_or_numbers(names: Any, count: int) -> list[str]:
    """The names as text, or x0, x1, … where there are none."""
    return [f"x{index}" for index in range(count)] if names is None else list(map(str, names))


def score_labels(model: Any) -> list[str]:
    """What each row of a fitted estimator's `coef_` scores."""
    classes = getattr(model, "classes_", None)
    if classes is None:
        n_targets = len(np.atleast_2d(model.coef_))
        return [f"target {index}" for index in range(n_targets)] if n_targets > 1 else [""]
    if len(classes) == 2:
        return [f"log-odds of {classes[1]} against {classes[0]}"]
    return [f"class {label}" for label in classes]
