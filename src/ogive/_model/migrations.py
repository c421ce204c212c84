"""Rewrites the documents of older model files, one format version at a time."""

from typing import Any

import numpy as np

from ogive._model.json_values import decode, encode

type Document = dict[str, Any]


def migrate(document: Document) -> Document:
    """The document in the current format. Its key "lost" lists the parameters that were dropped."""
    for step in _STEPS[document["version"] - 1 :]:
        step(document)
    return document


def _from_version_1(document: Document) -> None:
    parameters, fitted = document["parameters"], document["fitted"]
    if _holds_unnamed_pairs(parameters.get("bounds")):
        del parameters["bounds"]
        document["lost"] = ["bounds"]
    if document["estimator"] == "LogisticRegression":
        parameters["mean_alpha"] = parameters.pop("alpha")
        fitted["l1_ratio_"] = float(parameters["l1_ratio"])
    elif document["estimator"] == "LogisticRegressionCV":
        parameters["mean_alphas"] = parameters.pop("alphas")
        parameters.setdefault("scoring", "neg_log_loss")
        fitted["mean_alphas_"], fitted["alphas_"] = fitted["alphas_"], _inverse(fitted["Cs_"])
    else:
        return
    fitted["mean_alpha_"], fitted["alpha_"] = fitted["alpha_"], _inverse(fitted["C_"])


def _holds_unnamed_pairs(bounds: Any) -> bool:
    """Version 1 kept only the values of a Series of (lower, upper) by column name."""
    return (
        isinstance(bounds, dict)
        and bounds.get("dtype") == "object"
        and any(isinstance(value, (list, tuple)) for value in decode(bounds["values"]))
    )


def _inverse(data: Any) -> Any:
    with np.errstate(divide="ignore", over="ignore"):
        return encode(np.divide(1.0, decode(data)))


_STEPS = (_from_version_1,)
VERSION = len(_STEPS) + 1
