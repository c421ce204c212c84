"""Standard errors of an unpenalised fit, or the one reason that it has none.

With H the information, the classical covariance is dispersion·H⁻¹. The sandwich is H⁻¹(Σ ggᵀ)H⁻¹,
where g is the gradient of one row's weighted loss, or the sum of those of one cluster.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ogive._fitting.compiled import blas_limit
from ogive._fitting.problem import Problem
from ogive._inputs.groups import as_groups
from ogive._inputs.matrices import is_dask
from ogive._inputs.validation import Floats
from ogive._model.information import Information, probabilities
from ogive._model.training import left_out_columns
from ogive._scoring import Scorer

MAX_COEFFICIENTS = 500  # the work grows as their square, and would soon dwarf the fit

OBSTACLES = {
    "penalty": "a penalty biases the coefficients. ogive.bootstrap shows how much they vary.",
    "unconverged": "the fit did not reach an optimum.",
    "separated": "the classes are separated, so no finite optimum exists. Any penalty gives one.",
    "averaged": "refit=False averages the folds' models, which is no optimum.",
    "bounds": "they do not hold under bounds. ogive.bootstrap gives intervals.",
    "not in memory": "they need X in memory, and Dask held it.",
    "size": f"they are computed for at most {MAX_COEFFICIENTS} coefficients.",
    "class weights": 'class weights are not counts of rows. Refit with covariance="robust".',
    "weights": (
        'say what the sample weights are. Refit with covariance="robust" for survey or '
        'sampling weights, or with covariance="classical" for counts of rows.'
    ),
    "absent class": "a class has no rows with weight.",
    "rows": "they need more rows than coefficients.",
    "dependent": "these columns are constant, or combinations of others: {}. Drop one at a time.",
}


@dataclass(frozen=True)
class Request:
    """Which standard errors the user asked for."""

    covariance: str = "auto"
    clusters: Any = None  # each row's, numbered from 0
    n_clusters: int | None = None  # that have weight


@dataclass(frozen=True)
class Errors:
    """`values` has a row for each score and the intercept first; without it, `obstacle` is why."""

    values: Floats | None = None
    kind: str | None = None  # "classical", "robust" or "clustered"
    residual_dof: float | None = None
    obstacle: str | None = None
    dependent: tuple[int, ...] = ()


def read_request(covariance: Any, clusters: Any, problem: Problem) -> Request:
    """Check an estimator's `covariance` and its `clusters`."""
    if not isinstance(covariance, str) or covariance not in ("auto", "classical", "robust"):
        raise ValueError(f"covariance must be 'auto', 'classical' or 'robust', not {covariance!r}.")
    if clusters is None:
        return Request(covariance)
    if covariance == "classical":
        raise ValueError("covariance='classical' would ignore clusters: use 'auto' or 'robust'.")
    if is_dask(problem.X):
        raise ValueError("clusters are for standard errors, which need X in memory, not in Dask.")
    codes = as_groups(clusters, "clusters", problem.n_samples)
    count = int(np.count_nonzero(np.bincount(codes, problem.weights)))
    if count < 2:
        raise ValueError("clusters holds only one cluster with weight: at least two are needed.")
    return Request("robust", codes, count)


def estimated_columns(problem: Problem) -> Any:
    """All but those that are held at zero, and so are left out of the model."""
    return np.delete(np.arange(problem.n_features), left_out_columns(problem))


def standard_errors(
    problem: Problem, coef: Floats, intercept: Floats, request: Request, class_weighted: bool
) -> Errors:
    """For the optimum of `problem` with no penalty. `coef` has a row for each output or target."""
    columns, robust = estimated_columns(problem), request.covariance == "robust"
    obstacle = _obstacle(problem, columns, request, class_weighted)
    if obstacle:
        return Errors(obstacle=obstacle)
    counts_rows = problem.weights is not None and robust
    n_rows = np.count_nonzero(problem.weights) if counts_rows else problem.total_weight
    dof = float(n_rows) - len(columns) - problem.fit_intercept
    if dof <= 0:
        return Errors(obstacle="rows")
    values = np.zeros((len(coef) - problem.loss.per_class, 1 + problem.n_features))
    estimated = np.append(columns + 1, 0)[: len(columns) + problem.fit_intercept]
    if len(estimated):
        with blas_limit(problem):
            single = problem.target(0) if problem.n_targets else problem
            outputs = slice(single.n_outputs)
            information = Information(single, columns, coef[outputs], intercept[outputs])
            if len(information.dependent):
                return Errors(obstacle="dependent", dependent=tuple(information.dependent.tolist()))
            values[:, estimated] = _errors(problem, coef, intercept, information, request, dof)
    kind = "clustered" if request.n_clusters else "robust" if robust else "classical"
    return Errors(values, kind, dof if problem.loss.quadratic else None)


def _obstacle(problem: Problem, columns: Any, request: Request, class_weighted: bool) -> str | None:
    limits = (
        () if problem.lower is None or problem.upper is None else (problem.lower, problem.upper)
    )
    found = {
        "bounds": any(np.isfinite(limit[columns]).any() for limit in limits),
        "not in memory": is_dask(problem.X),
        "size": len(columns) * max(problem.n_outputs - 1, 1) > MAX_COEFFICIENTS,
        "absent class": problem.present is not None,
        "class weights": class_weighted and request.covariance != "robust",
        "weights": problem.weights is not None and request.covariance == "auto",
    }
    return next((name for name, applies in found.items() if applies), None)


def _errors(
    problem: Problem,
    coef: Floats,
    intercept: Floats,
    information: Information,
    request: Request,
    dof: float,
) -> Floats:
    """A row for each score or target, and a column for each entry of a."""
    # spread·spreadᵀ is H⁻¹ for the columns as given, whose intercept is not that of centred ones.
    shape = information.width, information.n_scores
    spread = information.inverse_root.reshape(*shape, -1).copy()
    if problem.fit_intercept:
        spread[-1] -= np.tensordot(information.centre, spread[:-1], 1)
    weights = np.ones(problem.n_samples) if problem.weights is None else problem.weights
    if request.covariance != "robust":
        errors = np.linalg.norm(spread, axis=2).T
        if not problem.loss.quadratic:
            return errors
        residuals = _residuals(problem, coef, intercept)
        squares = np.einsum("i,ik,ik->k", weights, residuals, residuals)
        return np.sqrt(squares / dof)[:, None] * errors
    slopes = _residuals(problem, coef, intercept) * weights[:, None]
    factor = request.n_clusters / (request.n_clusters - 1) if request.n_clusters else 1.0
    variances = [
        np.sum(spread @ _whitened_meat(information, own, request.clusters) * spread, axis=2).T
        for own in np.split(slopes, problem.n_targets or 1, axis=1)
    ]
    return np.sqrt(factor * np.maximum(np.vstack(variances), 0.0))


def _residuals(problem: Problem, coef: Floats, intercept: Floats) -> Floats:
    """Fitted less observed: a column for each target, or for each class but the first."""
    if problem.loss.quadratic:
        scorer = Scorer(coef, intercept)
        fitted = scorer.scores(problem.X, problem.offset, problem.n_threads)
        fitted -= problem.y
        return fitted.reshape(problem.n_samples, -1)
    fitted = probabilities(problem, coef, intercept)
    fitted[np.arange(problem.n_samples), problem.y.astype(np.intp)] -= 1.0
    return fitted[:, 1:]


def _whitened_meat(information: Information, slopes: Floats, clusters: Any) -> Floats:
    """R⁻ᵀ(Σ ggᵀ)R⁻¹. Where digits are scarce, each g is whitened before it is squared."""
    # The gradients come score by score, and H's coordinates entry by entry.
    whiten = information.inverse_root.reshape(information.width, information.n_scores, -1)
    whiten = whiten.swapaxes(0, 1).reshape(information.inverse_root.shape)
    meat = np.zeros_like(whiten)
    for gradients in _gradients(information, slopes, clusters):
        gradients = gradients @ whiten if information.delicate else gradients
        meat += _dense(gradients.T @ gradients)
    return meat if information.delicate else whiten.T @ meat @ whiten


def _gradients(information: Information, slopes: Floats, clusters: Any) -> Iterator[Any]:
    """Blocks of g. Rows are read cluster by cluster, so only one sum is ever unfinished."""
    order = None if clusters is None else np.argsort(clusters, kind="stable")
    unfinished, last = np.zeros((1, information.inverse_root.shape[0])), -1
    for rows, design in information.blocks(order):
        own = rows if clusters is None else clusters[rows]
        bounds = np.flatnonzero(np.diff(own, prepend=-1, append=-1))
        adders = [
            sparse.csr_array((slope, np.arange(len(rows)), bounds)) for slope in slopes[rows].T
        ]
        parts = [adder @ design for adder in adders]
        sums = sparse.hstack(parts, "csr") if sparse.issparse(design) else np.hstack(parts)
        if own[0] == last:
            unfinished, sums = unfinished + _dense(sums[:1]), sums[1:]
        if sums.shape[0]:
            yield from (unfinished, sums[:-1])
            unfinished, last = _dense(sums[-1:]), own[-1]
    yield unfinished


def _dense(matrix: Any) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
