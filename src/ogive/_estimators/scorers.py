"""Makes scikit-learn's scorers judge a classifier alike on any rows and any kind of label."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer


def scorer_knowing(scoring: Any, classes: np.ndarray | None) -> Callable[..., float]:
    """The scorer, told all the classes and, of two, that the second is the positive one.

    Otherwise its metric guesses them from the rows at hand, which may lack a class. What the user
    gave to `make_scorer` stands. scikit-learn has no public way to reach a scorer's metric.
    """
    scorer = get_scorer(scoring)
    if classes is None or not hasattr(scorer, "_score_func"):
        return scorer
    known = {"labels": classes} | ({"pos_label": classes[1]} if len(classes) == 2 else {})
    taken = inspect.signature(scorer._score_func).parameters
    scorer = copy.copy(scorer)
    scorer._kwargs = {name: known[name] for name in known if name in taken} | scorer._kwargs
    return scorer


def takes_weights(scoring: Any) -> bool:
    """Whether the scorer's metric, or the plain function, can be given `sample_weight`."""
    scorer = get_scorer(scoring)
    taken = inspect.signature(getattr(scorer, "_score_func", scorer)).parameters
    return "sample_weight" in taken or any(each.kind == each.VAR_KEYWORD for each in taken.values())
