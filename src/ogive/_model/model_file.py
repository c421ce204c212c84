"""Fitted models as strict, versioned JSON files. Loading one runs no code from it."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ogive
from ogive._fitting.warnings import warn
from ogive._model.json_values import decode, encode
from ogive._model.predictor import Predictor

FORMAT = "ogive-model"
VERSION = 1
CLASSIFIERS = ("LogisticRegression", "LogisticRegressionCV")
ESTIMATORS = (*CLASSIFIERS, "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV")

_FITTED_NAME = re.compile(r"[A-Za-z]\w*_")
_ALWAYS_FITTED = ("alpha_", "objective_", "gap_", "converged_", "history_", "standard_errors_")
# These only steer a fit, and may be arbitrary objects: the model is whole without them.
_DISPENSABLE = ("cv", "scoring", "random_state")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a JSON file, with exact floats.

    Parameters
    ----------
    model : a fitted ogive estimator
        A scoring function or a splitter of your own is code, so it is left out, with a warning.
    path : str or path
        The file is replaced in one step: a reader, or a failed save, never sees half of one.
    """
    name = type(model).__name__
    if name not in ESTIMATORS or type(model) is not getattr(ogive, name):
        raise TypeError(
            f"ogive.save takes one of ogive's own estimators, then a path, but got a {name}. "
            "Use pickle for a Pipeline or a subclass."
        )
    coef = model.predictor().coef  # refuses an unfitted model, and undoes sparsify()
    fitted = {key: value for key, value in vars(model).items() if _FITTED_NAME.fullmatch(key)}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": name,
        "parameters": _encode_all(model.get_params(deep=False)),
        "fitted": _encode_all(fitted | {"coef_": coef}),
    }
    _write_atomically(path, json.dumps(document, allow_nan=False, separators=(",", ":")) + "\n")


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file written by `save`, and return the fitted estimator.

    Raises
    ------
    ValueError
        If the file is truncated, inconsistent, not a model, or from a newer format version.
    """
    with _document(path) as document:
        _predictor(document)  # checks that the parts fit together
        estimator = getattr(ogive, document["estimator"])
        model = estimator(**{key: decode(data) for key, data in document["parameters"].items()})
        for key in (*_ALWAYS_FITTED, *document["fitted"].keys() - _ALWAYS_FITTED):
            if not _FITTED_NAME.fullmatch(key):
                raise ValueError(f"{key!r} is not the name of a fitted attribute")
            setattr(model, key, decode(document["fitted"][key]))
    return model


def load_predictor(path: str | os.PathLike[str]) -> Predictor:
    """Read a file written by `save` as a frozen scorer, importing nothing but NumPy.

    Raises
    ------
    ValueError
        As `load` does.
    """
    with _document(path) as document:
        return _predictor(document)


def _encode_all(values: dict[str, Any]) -> dict[str, Any]:
    encoded = {}
    for name, value in values.items():
        try:
            encoded[name] = encode(value)
        except TypeError as error:
            if name not in _DISPENSABLE:
                raise TypeError(f"Cannot save {name}: {error}.") from None
            warn(
                f"The parameter {name} is not saved: {error}. The loaded model predicts the "
                f"same, but set {name} again before you refit it.",
                UserWarning,
            )
    return encoded


def _write_atomically(path: str | os.PathLike[str], text: str) -> None:
    target = Path(path).resolve()  # write through a symbolic link, not over it
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot save to {path}: it is not a regular file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: its folder does not exist.")
    draft = target.with_name(f".ogive-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "x", encoding="ascii") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _document(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Parse a model file, and turn any fault found while using it into one kind of error."""
    content = Path(path).read_bytes()
    try:
        yield _parse(content)
    except KeyError as error:
        raise ValueError(f"Cannot load {path}: the field {error} is missing.") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"Cannot load {path}: {str(error).rstrip('.')}.") from error


def _parse(content: bytes) -> dict[str, Any]:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    try:
        document = json.loads(content, parse_constant=refuse)
    except ValueError as error:
        raise ValueError(f"it is truncated, or is not strict JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not an ogive model file")
    version = document["version"]
    if type(version) is not int or version < 1:
        raise ValueError(f"{version!r} is not a format version")
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, and this ogive reads up to {VERSION}. Upgrade ogive"
        )
    if document["estimator"] not in ESTIMATORS:
        raise ValueError(f"{document['estimator']!r} is not one of ogive's estimators")
    return document


def _predictor(document: dict[str, Any]) -> Predictor:
    parameters, fitted = document["parameters"], document["fitted"]
    classifies = document["estimator"] in CLASSIFIERS
    if not isinstance(fitted["needs_offset_"], bool):
        raise ValueError("needs_offset_ must be true or false")
    predictor = Predictor(
        coef=decode(fitted["coef_"]),
        intercept=decode(fitted["intercept_"]),
        classes=decode(fitted["classes_"]) if classifies else None,
        threshold=parameters["threshold"] if classifies else 0.5,
        feature_names=decode(fitted.get("feature_names_in_")),
        needs_offset=fitted["needs_offset_"],
        n_jobs=parameters.get("n_jobs"),
    )
    if classifies and predictor.classes is None:
        raise ValueError("a classifier has no classes")
    if predictor.coef.shape[-1] != fitted["n_features_in_"]:
        raise ValueError(
            f"it has {predictor.coef.shape[-1]} coefficients for "
            f"{fitted['n_features_in_']!r} features"
        )
    return predictor
