"""A problem: checked data, targets and constraints. It never changes, and functions fit it."""

from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ogive._data.chunks.blocks import LocalRows
from ogive._data.chunks.survey import Chunks, take_survey
from ogive._data.chunks.vectors import as_column, as_rows
from ogive._fitting.features import read_matrix
from ogive._fitting.pairing import check_rows
from ogive._inputs import table_refits
from ogive._inputs.constraints import as_bounds, as_factors, without_infinite_factors
from ogive._inputs.encoding import Encoding
from ogive._inputs.losses import LossKind, loss_named
from ogive._inputs.matrices import is_dask, is_unreadable_map, refuse_dask
from ogive._inputs.table_reader import as_unknown_policy
from ogive._inputs.table_survey import TableOptions
from ogive._inputs.validation import (
    MAX_COORDINATES,
    Floats,
    as_count,
    as_flag,
    as_floats,
    as_offset,
    as_real,
    as_vector,
    as_weights,
)
from ogive._runtime.threads import thread_count

_TINY_ENTRIES = 4096  # of X; with few columns too, BLAS starts no threads
_TINY_COORDINATES = 16
_KEEP: Any = object()


class Problem(NamedTuple):
    """Make one with `pose`. If Dask holds X, it holds y, the weights and the offset too."""

    X: Any
    loss: LossKind
    feature_names: Any  # one for each column of X, or None
    encoding: Encoding | None  # how X was made from the user's table
    handle_unknown: str
    factors: Floats | None
    lower: Floats | None  # both bounds are None, or neither
    upper: Floats | None
    standardize: bool
    fit_intercept: bool
    tol: float
    max_iter: int
    seed: int
    n_jobs: int | None
    y: Any  # (n_samples,), or (n_samples, n_targets) for least squares with several targets
    weights: Any
    offset: Any  # shaped like the scores
    n_samples: int
    total_weight: float
    n_classes: int | None
    present: Any  # which classes have weight; None if all do
    chunks: Chunks | None  # for an X that must be read a chunk at a time

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def n_targets(self) -> int | None:
        """None unless y has a column for each target."""
        return self.y.shape[1] if self.y.ndim == 2 else None

    @property
    def n_outputs(self) -> int:
        """The scores that one fit gives to a row. A class with no weight is not fitted."""
        return (self.n_classes or 1) if self.present is None else int(self.present.sum())

    @property
    def coef_shape(self) -> tuple[int, ...]:
        n_rows = self.n_classes or self.n_targets
        return (n_rows, self.n_features) if n_rows else (self.n_features,)

    @property
    def is_tiny(self) -> bool:
        X = self.X
        return X.size <= _TINY_ENTRIES and X.shape[1] * (self.n_classes or 1) <= _TINY_COORDINATES

    @property
    def n_threads(self) -> int:
        return 1 if self.n_jobs is None and self.is_tiny else thread_count(self.n_jobs)

    def replace(
        self,
        *,
        y: Any = _KEEP,
        sample_weight: Any = _KEEP,
        offset: Any = _KEEP,
        n_jobs: Any = _KEEP,
    ) -> Problem:
        """A problem on the same X, which is neither copied nor checked again.

        A table's missing numbers get the means under the new weights: see `Encoding.restate`.
        """
        n_jobs = self.n_jobs if n_jobs is _KEEP else n_jobs
        rows = _read_rows(
            self.X,
            self.y if y is _KEEP else y,
            self.weights if sample_weight is _KEEP else sample_weight,
            self.offset if offset is _KEEP else offset,
            _Reading(self.loss, self.n_classes, n_jobs, y is _KEEP and self.n_targets),
        )
        problem = self._replace(n_jobs=n_jobs, **rows)
        if self.encoding is None or sample_weight is _KEEP or self.chunks is not None:
            return problem
        X, encoding = table_refits.with_means_of(problem.X, self.encoding, problem.weights)
        return problem._replace(X=X, encoding=encoding)._with_weighted_references()

    def at_strength(self, alpha: Any) -> Problem:
        """The problem to fit at `alpha`: at 0, every categorical column is unpenalised."""
        if self.encoding is None or not self.encoding.categorical or np.any(alpha):
            return self
        return self._with_references(self.encoding, np.zeros(self.n_features))

    @property
    def references(self) -> list[int]:
        """The first levels of unpenalised columns, beside an intercept. X has zeros for them."""
        return self.encoding.first_levels if self.encoding and self.fit_intercept else []

    def _with_references(self, encoding: Encoding, factors: Floats) -> Problem:
        problem = self._replace(encoding=table_refits.mark_unpenalised(encoding, factors))
        if not (places := problem.references):
            return problem
        if self.lower is not None and self.upper is not None:
            lower, upper = self.lower.copy(), self.upper.copy()
            lower[places], upper[places] = -np.inf, np.inf
            problem = problem._replace(lower=lower, upper=upper)
        problem = problem._replace(X=table_refits.without_levels(self.X, places))
        return problem._with_weighted_references() if self.chunks is None else problem.replace()

    def _with_weighted_references(self) -> Problem:
        if self.encoding is None or self.weights is None or not self.references:
            return self
        places = table_refits.substitute_references(self.X, self.encoding, self.weights)
        return self._replace(X=table_refits.without_levels(self.X, places))

    def target(self, number: int) -> Problem:
        """The problem of one of several targets."""
        offset = None if self.offset is None else self.offset[:, number]
        return self.replace(y=self.y[:, number], offset=offset)


class _Reading(NamedTuple):
    loss: LossKind
    n_classes: int | None
    n_jobs: int | None
    by_targets: Any


def pose(
    X: Any,
    y: Any,
    *,
    loss: str,
    sample_weight: Any = None,
    offset: Any = None,
    penalty_factor: Any = None,
    bounds: Any = None,
    standardize: bool = False,
    fit_intercept: bool = True,
    categorical_features: Any = "from_dtype",
    missing: str = "error",
    handle_unknown: str = "warn",
    tol: float = 1e-7,
    max_iter: int = 1000,
    n_jobs: int | None = None,
    random_state: int | None = None,
    n_classes: int | None = None,
    feature_names: Any = None,
    by_targets: bool = False,
    positive: bool = False,
) -> Problem:
    """Check the arguments of `ogive.solve`. X's values are left for the first pass to check.

    With `by_targets`, y and the offset of a least-squares problem have a column for each target.
    """
    check_rows(X, y, sample_weight, offset)
    kind, standardize = loss_named(loss), as_flag(standardize, "standardize")
    if n_jobs is not None:
        thread_count(n_jobs)
    options = TableOptions.checked(categorical_features, missing)
    X, encoding, names = read_matrix(X, options, sample_weight, n_jobs)
    feature_names = names if feature_names is None else feature_names
    lower, upper = as_bounds(bounds, X.shape[1], feature_names, positive)
    factors = as_factors(penalty_factor, X.shape[1], feature_names)
    factors, lower, upper = without_infinite_factors(factors, lower, upper, feature_names)
    problem = Problem(
        loss=kind,
        feature_names=feature_names,
        encoding=encoding,
        handle_unknown=as_unknown_policy(handle_unknown),
        factors=factors,
        lower=lower,
        upper=upper,
        standardize=standardize,
        fit_intercept=as_flag(fit_intercept, "fit_intercept"),
        tol=as_real(tol, "tol"),
        max_iter=min(as_count(max_iter, "max_iter", 1), 2**62),
        seed=0 if random_state is None else as_count(random_state, "random_state", 0) % 2**64,
        n_jobs=n_jobs,
        **_read_rows(X, y, sample_weight, offset, _Reading(kind, n_classes, n_jobs, by_targets)),
    )
    if encoding is None or problem.factors is None:
        return problem
    return problem._with_references(encoding, problem.factors)


def refuse_one_class(weights: Any) -> NoReturn:
    where = "" if weights is None else " among the rows whose sample_weight is not zero"
    raise ValueError(f"y has only one class{where}; a classifier needs at least 2 classes.")


def _read_rows(X: Any, y: Any, weights: Any, offset: Any, reading: _Reading) -> dict[str, Any]:
    """The fields of a problem that depend on its rows."""
    read = _read_dask_rows if type(X) is not np.ndarray and is_dask(X) else _read_local_rows
    fields, class_weights = read(X, y, weights, offset, reading)
    fields["n_classes"] = fields["present"] = None
    if class_weights is None:
        return fields
    # A class with no weight has no finite intercept, so the fit goes on without it.
    n_classes, present = len(class_weights), class_weights > 0
    if present.sum() < 2:
        refuse_one_class(weights)
    if (X.shape[1] + 1) * n_classes > MAX_COORDINATES:
        raise ValueError(
            f"{n_classes:,} classes and {X.shape[1]:,} features are past the limit "
            f"of {MAX_COORDINATES:,} coefficients."
        )
    if offset is not None and fields["offset"].shape[1:] != (n_classes,):
        shape = (fields["n_samples"], n_classes)
        raise ValueError(f"offset has shape {fields['offset'].shape}, but needs shape {shape}.")
    return fields | {"n_classes": n_classes, "present": None if present.all() else present}


def _read_local_rows(
    X: Any, y: Any, weights: Any, offset: Any, reading: _Reading
) -> tuple[dict[str, Any], Any]:
    if type(y) is not np.ndarray or weights is not None or offset is not None:
        refuse_dask("a fit on an X in memory", y=y, sample_weight=weights, offset=offset)
    n_samples, loss, class_weights, chunks = X.shape[0], reading.loss, None, None
    if reading.by_targets:
        y = as_floats(y, "y")
        as_vector(y[:, 0], "y", n_samples)
    else:
        y = as_vector(y, "y", n_samples)
    weights = as_weights(weights, n_samples)
    loss.check_target(y, reading.n_classes)
    if loss.per_class:
        class_weights = np.bincount(y.astype(np.intp), weights, reading.n_classes or 0)
    if offset is not None:
        offset = as_offset(
            offset, y.shape if class_weights is None else (n_samples, len(class_weights))
        )
    if is_unreadable_map(X) and y.ndim == 1:
        rows = LocalRows(
            thread_count(reading.n_jobs), X=X, y=y, sample_weight=weights, offset=offset
        )
        chunks = take_survey(rows, loss, reading.n_classes)
    total_weight = n_samples if weights is None else float(weights.sum())
    fields = {"X": X, "y": y, "weights": weights, "offset": offset, "chunks": chunks}
    return fields | {"n_samples": n_samples, "total_weight": total_weight}, class_weights


def _read_dask_rows(
    X: Any, y: Any, weights: Any, offset: Any, reading: _Reading
) -> tuple[dict[str, Any], Any]:
    """The survey checks the values, chunk by chunk. Of several targets it reads the first."""
    from ogive._data.chunks.dask_rows import DaskRows

    if reading.by_targets:
        y, offset = as_rows(y, "y"), None if offset is None else as_rows(offset, "offset")
        first = y[:, 0], weights, None if offset is None else offset[:, 0]
        fields, _ = _read_dask_rows(X, *first, reading._replace(by_targets=False))
        return fields | {"y": y, "offset": offset}, None
    if not (weights is None or isinstance(weights, Real)):
        weights = as_column(weights, "sample_weight")
    if offset is not None:
        offset = (as_rows if reading.loss.per_class else as_column)(offset, "offset")
    rows = DaskRows(X=X, y=as_column(y, "y"), sample_weight=weights, offset=offset)
    chunks = take_survey(rows, reading.loss, reading.n_classes)
    as_weights(chunks.total_weight, 1)
    fields = {name: rows.arrays.get(name) for name in ("X", "y", "offset")}
    fields |= {"weights": rows.arrays.get("sample_weight", weights), "chunks": chunks}
    fields |= {"n_samples": chunks.survey.n_rows, "total_weight": chunks.total_weight}
    return fields, chunks.class_weights(reading.n_classes) if reading.loss.per_class else None
