"""A fitted model reduced to what scoring needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np

from ogive._fitting.warnings import warn
from ogive._functions import log_sigmoid
from ogive._inputs.encoding import Encoding
from ogive._inputs.matrices import is_dask
from ogive._inputs.table_reader import TableReader
from ogive._model.pickles import describe_mismatch, stamped, unstamped
from ogive._scoring import Scorer


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictor:
    """A frozen scorer that needs only NumPy. Get one from `model.predictor()`.

    Its methods take a dense array, a list of rows or of dicts, a sparse matrix or a frame. They
    check its width, its values, and a frame's column names. It is safe to share between threads.
    For a Dask array or frame they return a lazy Dask array.

    Attributes
    ----------
    coef, intercept : ndarray
        Read-only copies of the estimator's `coef_` and `intercept_`.
    classes : ndarray or None
        The labels, or None for a regressor.
    threshold : float
        With two classes, `predict` gives `classes[1]` where its probability is above this.
    feature_names : ndarray of str or None
    needs_offset : bool
        Whether the model was fitted with an offset, so that every call must pass one.
    n_jobs : int or None
        Threads for large batches.
    encoding : optional
        The levels and means of the table that the model was fitted on.
    handle_unknown : {"warn", "ignore", "error"}
    """

    __module__ = "ogive"

    coef: np.ndarray
    intercept: Any
    classes: np.ndarray | None = None
    threshold: float = 0.5
    feature_names: Sequence[str] | np.ndarray | None = None
    needs_offset: bool = False
    n_jobs: int | None = None
    encoding: Encoding | None = None
    handle_unknown: str = "warn"
    _scorer: Scorer = field(init=False, repr=False)
    _reader: TableReader = field(init=False, repr=False)

    def __post_init__(self) -> None:
        kinds = {"coef": float, "intercept": float, "classes": None, "feature_names": object}
        for name, dtype in kinds.items():
            if dtype is float or getattr(self, name) is not None:
                array = np.array(getattr(self, name), dtype=dtype, order="C")
                array.flags.writeable = False
                object.__setattr__(self, name, array)
        self._check_shapes()
        self._check_values()
        self._open()

    def _open(self) -> None:
        rows = np.atleast_2d(self.coef)
        object.__setattr__(self, "_scorer", Scorer(rows, np.full(len(rows), self.intercept)))
        reader = TableReader(self.feature_names, self.encoding, self.handle_unknown)
        object.__setattr__(self, "_reader", reader)

    def decision_function(self, X: Any, offset: Any = None) -> np.ndarray:
        """Return X·coef + intercept + offset: one score per row, or one per class or target."""
        if type(X) is not np.ndarray and is_dask(X):
            return self._lazily(Predictor.decision_function, X, offset)
        X = self._read(X, offset)
        return self._scorer.scores(X, offset, self.n_jobs)

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """Return each row's label, or a regressor's fitted value."""
        if type(X) is not np.ndarray and is_dask(X):
            return self._lazily(Predictor.predict, X, offset)
        if self.classes is not None and self.threshold != 0.5:
            return self.classes.take(self.predict_proba(X, offset)[:, 1] > self.threshold)
        if self.classes is None:
            scores = self.decision_function(X, offset)
            return scores[:, None] if scores.ndim < self.coef.ndim else scores
        X = self._read(X, offset)
        return self.classes.take(self._scorer.best_classes(X, offset, self.n_jobs))

    def predict_proba(self, X: Any, offset: Any = None) -> np.ndarray:
        """Return probabilities of shape (n_samples, n_classes), in the order of `classes`."""
        if type(X) is not np.ndarray and is_dask(X):
            return self._lazily(Predictor.predict_proba, X, offset)
        if self.classes is None:
            raise _no_probabilities()
        X = self._read(X, offset)
        return self._scorer.probabilities(X, offset, self.n_jobs)

    def predict_log_proba(self, X: Any, offset: Any = None) -> np.ndarray:
        """Return log-probabilities, accurate even where the probabilities round to 0 or 1."""
        if type(X) is not np.ndarray and is_dask(X):
            return self._lazily(Predictor.predict_log_proba, X, offset)
        if self.classes is None:
            raise _no_probabilities()
        scores = self.decision_function(X, offset)
        if scores.ndim == 1:
            return log_sigmoid(np.column_stack([-scores, scores]), n_jobs=self.n_jobs)
        top = np.arange(len(scores)), scores.argmax(axis=1)
        scores -= scores[top][:, None]
        powers = np.exp(scores)
        powers[top] = 0  # log1p adds this 1 back without rounding the other terms away
        return scores - np.log1p(powers.sum(axis=1, keepdims=True))

    def __getstate__(self) -> dict[str, Any]:
        # The scorer is rebuilt, so a pickle is plain data and loads on any CPU.
        return stamped({item.name: getattr(self, item.name) for item in fields(self) if item.init})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state, version = unstamped(state)
        if version:
            warn(describe_mismatch("Predictor", version), UserWarning)
        self.__dict__.update(state)
        self.__post_init__()

    def _lazily(self, method: Callable[..., np.ndarray], X: Any, offset: Any) -> Any:
        from ogive._data.chunks.dask_predictions import predict_lazily

        on_chunk = partial(method, replace(self, n_jobs=1, feature_names=None, encoding=None))
        return predict_lazily(on_chunk, self._reader, X, offset)

    def _read(self, X: Any, offset: Any) -> Any:
        if offset is None and self.needs_offset:
            raise ValueError(
                "This model was fitted with an offset, so it needs one to predict: pass offset=..."
            )
        return X if type(X) is np.ndarray and self.encoding is None else self._reader.read(X)

    def _check_shapes(self) -> None:
        if self.coef.ndim not in (1, 2) or self.coef.size == 0:
            raise ValueError(f"coef must be 1-D or 2-D and not empty, got shape {self.coef.shape}.")
        n_scores, n_features = np.atleast_2d(self.coef).shape
        if self.intercept.shape not in ((), (n_scores,)):
            raise ValueError(f"intercept has shape {self.intercept.shape}, expected ({n_scores},).")
        if self.encoding is not None and self.encoding.width != n_features:
            raise ValueError(
                f"The columns and levels need {self.encoding.width} coefficients, not {n_features}."
            )
        n_columns = n_features if self.encoding is None else len(self.encoding.columns)
        if self.feature_names is not None and np.shape(self.feature_names) != (n_columns,):
            raise ValueError(f"There must be {n_columns} feature names, one per column.")
        if self.classes is None:
            return
        if self.classes.shape != (max(n_scores, 2),):
            raise ValueError(
                f"coef has {n_scores} row(s), which does not fit {self.classes.size} classes."
            )
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold must be between 0 and 1, got {self.threshold!r}.")
        if self.threshold != 0.5 and len(self.classes) > 2:
            raise ValueError(f"threshold needs two classes, but there are {len(self.classes)}.")

    def _check_values(self) -> None:
        if not (np.isfinite(self.coef).all() and np.isfinite(self.intercept).all()):
            raise ValueError("coef and intercept must be finite.")
        if self.classes is not None and len(set(self.classes.tolist())) != len(self.classes):
            raise ValueError("classes must be distinct.")


def borrowed_predictor(**parts: Any) -> Predictor:
    """A predictor for one call. It neither copies nor scans the arrays that it is given."""
    predictor = object.__new__(Predictor)
    vars(predictor).update(
        parts,
        coef=np.asarray(parts["coef"], float),
        intercept=np.asarray(parts["intercept"], float),
        classes=None if parts["classes"] is None else np.asarray(parts["classes"]),
    )
    predictor._check_shapes()
    predictor._open()
    return predictor


def _no_probabilities() -> TypeError:
    return TypeError("A regression model has no probabilities: use predict.")
