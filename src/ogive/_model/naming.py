"""What summaries and plots call a model's columns and its scores."""

from typing import Any


def feature_labels(model: Any) -> list[str]:
    """The names of a fitted estimator's coefficients."""
    return model.coef_names_.tolist()


def names_or_numbers(names: Any, count: int) -> list[str]:
    """The names as text, or x0, x1, … where there are none."""
    return [f"x{index}" for index in range(count)] if names is None else list(map(str, names))


def scoring_words(scoring: str) -> str:
    """A scorer's name as prose: "log loss" for "neg_log_loss"."""
    return scoring.removeprefix("neg_").replace("_", " ")
