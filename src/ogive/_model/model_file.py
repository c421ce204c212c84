"""Fitted models as strict, versioned JSON files. Loading one runs no code from it."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ogive._inputs.encoding import Encoding
from ogive._model.json_values import decode
from ogive._model.migrations import VERSION, migrate
from ogive._model.predictor import Predictor

FORMAT = "ogive-model"
CLASSIFIERS = ("LogisticRegression", "LogisticRegressionCV")
ESTIMATORS = (
    *CLASSIFIERS,
    *("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"),
)


def load_predictor(path: str | os.PathLike[str]) -> Predictor:
    """Read a file written by `save` as a frozen scorer, importing nothing but NumPy.

    Raises
    ------
    ValueError
        As `load` does.
    """
    with opened(path) as document:
        return predictor_in(document)


def write(
    path: str | os.PathLike[str], estimator: str, parameters: dict[str, Any], fitted: dict[str, Any]
) -> None:
    """Write values that are already encoded."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": estimator,
        "parameters": parameters,
        "fitted": fitted,
    }
    _write_atomically(path, json.dumps(document, allow_nan=False, separators=(",", ":")) + "\n")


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
def opened(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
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
    return migrate(document)


def predictor_in(document: dict[str, Any]) -> Predictor:
    """What a document holds for scoring, checked."""
    parameters, fitted = document["parameters"], document["fitted"]
    classifies = document["estimator"] in CLASSIFIERS
    if not isinstance(fitted["needs_offset_"], bool):
        raise ValueError("needs_offset_ must be true or false")
    encoding = _encoding_in(fitted)
    predictor = Predictor(
        coef=decode(fitted["coef_"]),
        intercept=decode(fitted["intercept_"]),
        classes=decode(fitted["classes_"]) if classifies else None,
        threshold=parameters["threshold"] if classifies else 0.5,
        feature_names=decode(fitted.get("feature_names_in_")),
        needs_offset=fitted["needs_offset_"],
        n_jobs=parameters.get("n_jobs"),
        encoding=encoding,
        handle_unknown=parameters.get("handle_unknown", "warn"),
    )
    if classifies and predictor.classes is None:
        raise ValueError("a classifier has no classes")
    width = predictor.coef.shape[-1]
    if (width if encoding is None else len(encoding.columns)) != fitted["n_features_in_"]:
        raise ValueError(f"it has {width} coefficients for {fitted['n_features_in_']!r} features")
    return predictor


def _encoding_in(fitted: dict[str, Any]) -> Encoding | None:
    if "encoding_" not in fitted:
        return None
    encoding = decode(fitted["encoding_"], {"Encoding": Encoding})
    if not isinstance(encoding, Encoding):
        raise ValueError("encoding_ is not an encoding")
    encoding.check()
    names = decode(fitted.get("feature_names_in_"))
    if names is not None and list(names) != encoding.columns:
        raise ValueError("the encoding's columns are not the feature names")
    return encoding
