"""What a summary says of a fitted estimator. One from an old file has no `training_` to tell."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import special

from ogive._inputs.matrices import refuse_dask
from ogive._inputs.validation import as_count
from ogive._model.assessment import assess
from ogive._model.inference import OBSTACLES
from ogive._model.naming import feature_labels, scoring_words
from ogive._model.summary import (
    INTERVAL,
    ODDS_INTERVAL,
    ODDS_RATIO,
    PER_DEVIATION,
    Summary,
    Table,
)
from ogive._model.training import Training

UPPER_QUANTILE = 0.975  # of a two-sided 95% interval
FEW_CLUSTERS = 30  # with fewer, the sandwich is markedly too small
LISTED = 8  # names or numbers on one line, before the rest are counted

type Fact = tuple[str, str]


def summarize(
    model: Any, X: Any, y: Any, sample_weight: Any, offset: Any, max_rows: int | None
) -> Summary:
    """Describe a fitted estimator whose `coef_` is dense, and score it if there are test rows."""
    max_rows = None if max_rows is None else as_count(max_rows, "max_rows", 0)
    refuse_dask("summary", X_test=X, y_test=y, sample_weight=sample_weight, offset=offset)
    if (X is None or y is None) and any(part is not None for part in (X, y, sample_weight, offset)):
        raise ValueError(
            "To score a model, summary needs both X_test and y_test. To show more or fewer "
            "coefficients, pass max_rows by name."
        )
    training, names = getattr(model, "training_", None), feature_labels(model)
    facts = dict(_data_facts(model, training))
    facts |= _penalty_facts(model, training, names)
    facts |= _fit_facts(model, training)
    scores = {} if X is None else assess(model, X, y, sample_weight, offset)
    facts |= _test_facts(model, scores)
    tables, note = _tables(model, training, names), _note(model, training, names)
    return Summary(type(model).__name__, facts, tables, note, scores, max_rows)


def _listed(items: Iterable[Any], form: str = "") -> str:
    items = list(items)
    rest = f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
    return ", ".join(format(item, form) for item in items[:LISTED]) + rest


def _numbers(values: Any, form: str) -> str:
    return _listed(np.ravel(values).tolist(), form)


def _data_facts(model: Any, training: Training | None) -> Iterator[Fact]:
    classes: Any = getattr(model, "classes_", ())
    if len(classes) == 2:
        yield "predicts", f"the probability that y is {classes[1]}, not {classes[0]}"
    if training is not None:
        rows, counts = f"{training.n_rows:,}", training.class_rows
        if counts is not None and len(classes) == 2:
            rows += f", with {counts[1]:,} events ({counts[1] / training.n_rows:.2%})"
        elif counts is not None:
            rows += ": " + _listed(f"{n:,} of {c}" for n, c in zip(counts, classes, strict=True))
        yield (
            "rows",
            rows + (f", in {training.n_clusters:,} clusters" if training.n_clusters else ""),
        )
        kinds = ["sample"] * training.sample_weighted + ["class"] * training.class_weighted
        if kinds:
            effect = "; class weights shift the probabilities" if training.class_weighted else ""
            total = f"{training.total_weight:,.10g}"
            yield "weights", f"{' and '.join(kinds)} weights, {total} in all{effect}"
    if model.needs_offset_:
        yield "offset", "fitted with one, so predictions need one"
    if len(classes) == 2:
        yield "threshold", f"predicts {classes[1]} above a probability of {model.threshold:g}"


def _penalty_facts(model: Any, training: Training | None, names: list[str]) -> Iterator[Fact]:
    if _is_penalised(model, training):
        strength = f"alpha = {_numbers(model.alpha_, '.6g')}"
        if hasattr(model, "C_"):
            strength = f"C = {model.C_:.6g} (mean_alpha = {model.mean_alpha_:.6g})"
        # A CV estimator has the ratio that it chose, and Ridge has none.
        l1_ratio = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", 0.0))
        l1_ratio = l1_ratio if training is None else training.l1_ratio
        units = "standardised" if model.standardize else "raw"
        yield "penalty", f"{strength}, l1_ratio = {l1_ratio:g}, on {units} columns"
    else:
        yield "penalty", "none"
    if hasattr(model, "cv_curve_"):
        yield "chosen by", _choice(model, training)
    if training is not None:
        encoding = getattr(model, "encoding_", None)
        references = np.intersect1d(training.left_out, encoding.first_levels if encoding else [])
        for heading, columns in {
            "unpenalised": training.free,
            "at a bound": training.at_bounds,
            "reference": references.astype(np.intp),
            "left out": np.setdiff1d(training.left_out, references),
        }.items():
            if len(columns):
                yield heading, _listed(names[column] for column in columns.tolist())


def _is_penalised(model: Any, training: Training | None) -> bool:
    return bool(np.any(model.alpha_)) if training is None else training.penalised


def _choice(model: Any, training: Training | None) -> str:
    curve, method = model.cv_curve_, "cross-validation"
    if curve.n_folds is not None:
        each_row = training is not None and curve.n_folds >= training.n_rows
        method = f"leave-one-out {method}" if each_row else f"{curve.n_folds}-fold {method}"
    rule = f"the best {scoring_words(curve.scoring)} of {curve.alphas.size} penalties"
    if model.rule == "1se":
        rule = f"the strongest within one standard error of {rule}"
    return f"{method}: {rule}" + ("" if getattr(model, "refit", True) else ", in each fold")


def _fit_facts(model: Any, training: Training | None) -> Iterator[Fact]:
    yield "non-zero", f"{np.count_nonzero(model.coef_):,} of {model.coef_.size:,} coefficients"
    if training is not None:
        classifies, null = hasattr(model, "classes_"), training.null_deviance
        text = _numbers(training.deviance, ".7g")
        text += "" if classifies else " (squared residuals)"
        if null:
            share = 1 - training.deviance[0] / null
            text += f", against {null:.7g} for the intercept alone: "
            text += f"{share:.1%} explained" if classifies else f"R² {share:.4f}"
        yield "deviance", text
        if training.covariance is not None and (
            training.covariance == "classical"
            or not (training.sample_weighted or training.class_weighted or training.n_clusters)
        ):
            yield "AIC", _numbers(_aic(model, training), ".7g")
    yield "objective", _numbers(model.objective_, ".8g")
    yield "gap", f"at most {_numbers(model.gap_, '.2g')} above the optimum"
    yield "converged", "yes" if np.all(model.converged_) else "NO"


def _aic(model: Any, training: Training) -> np.ndarray:
    """It needs a true likelihood. As in statsmodels, a variance is not counted as a parameter."""
    per_score = model.coef_.shape[-1] - len(training.left_out) + model.fit_intercept
    if hasattr(model, "classes_"):
        return training.deviance + 2 * per_score * (len(model.classes_) - 1)
    n = training.total_weight
    with np.errstate(divide="ignore"):  # a perfect fit has no finite likelihood
        return n * (np.log(2 * np.pi * training.deviance / n) + 1) + 2 * per_score


def _test_facts(model: Any, scores: dict[str, float]) -> Iterator[Fact]:
    words = {
        name: f"{name} " + ("undefined" if np.isnan(value) else f"{value:.4g}")
        for name, value in scores.items()
    }
    decisions = [words.pop(name) for name in ("sensitivity", "specificity") if name in words]
    if words:
        yield "test rows", ", ".join(words.values())
    if decisions:
        yield f"test at {model.threshold:g}", ", ".join(decisions)


def _tables(model: Any, training: Training | None, names: list[str]) -> list[Table]:
    coef, errors = np.atleast_2d(model.coef_), model.standard_errors_
    estimates = np.column_stack([np.broadcast_to(model.intercept_, len(coef)), coef])
    classes = getattr(model, "classes_", None)
    in_log_odds = classes is not None and (len(classes) == 2 or errors is not None)
    if classes is None:
        keys = list(range(len(coef)))
        titles = [f"target {key}" for key in keys] if len(keys) > 1 else [""]
    elif in_log_odds:
        keys = classes[1:].tolist()
        titles = [f"log-odds of {label} against {classes[0]}" for label in classes[1:]]
        estimates = estimates[1:] - estimates[0] if len(classes) > 2 else estimates
    else:
        keys, titles = classes.tolist(), [f"class {label}" for label in classes]

    columns = {"coef": estimates}
    if training is not None:
        scaled = estimates[:, 1:] * training.deviations
        columns[PER_DEVIATION] = np.column_stack([np.full(len(scaled), np.nan), scaled])
    if errors is not None:
        columns |= _wald_tests(model, training, estimates, np.reshape(errors, estimates.shape))
    if in_log_odds:
        sources = zip((ODDS_RATIO, *ODDS_INTERVAL), ("coef", *INTERVAL), strict=True)
        with np.errstate(over="ignore"):
            columns |= {name: np.exp(columns[log]) for name, log in sources if log in columns}
    shown = slice(0 if model.fit_intercept else 1, None)
    terms = ["(intercept)", *names][shown]
    return [
        Table(
            title, terms, {k: v[row, shown] for k, v in columns.items()}, model.fit_intercept, key
        )
        for row, (title, key) in enumerate(zip(titles, keys, strict=True))
    ]


def _wald_tests(
    model: Any, training: Training | None, coef: np.ndarray, errors: np.ndarray
) -> dict[str, np.ndarray]:
    if training is not None:  # a column that is held at zero was not estimated
        errors = errors.copy()
        errors[:, 1 + training.left_out] = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit has no error
        statistic = coef / errors
    if hasattr(model, "classes_"):
        name, tail, reach = "z", special.ndtr(-np.abs(statistic)), special.ndtri(UPPER_QUANTILE)
    else:
        dof = training.n_clusters - 1 if training and training.n_clusters else model.residual_dof_
        name, tail = "t", special.stdtr(dof, -np.abs(statistic))
        reach = special.stdtrit(dof, UPPER_QUANTILE)
    interval = dict(zip(INTERVAL, (coef - reach * errors, coef + reach * errors), strict=True))
    return {"std err": errors, name: statistic, "p-value": 2 * tail} | interval


def _note(model: Any, training: Training | None, names: list[str]) -> str:
    if training is None:
        if model.standard_errors_ is not None:
            return "Standard errors are classical: rows are independent, and weights are counts."
        if hasattr(model, "training_"):  # there was nothing to fit
            return f"No standard errors: {OBSTACLES['absent class']}"
        if not _is_penalised(model, training) and np.all(model.converged_):
            return "No standard errors: the model's file has none. Refit to get them."
        obstacle = "penalty" if _is_penalised(model, training) else "unconverged"
        return f"No standard errors: {OBSTACLES[obstacle]}"
    if training.obstacle is not None:
        dependent = _listed(names[column] for column in training.dependent)
        return f"No standard errors: {OBSTACLES[training.obstacle].format(dependent)}"
    if training.n_clusters:
        few = training.n_clusters < FEW_CLUSTERS
        doubt = f" With only {training.n_clusters} of them, expect the errors to be too small."
        return "Standard errors are cluster-robust: the clusters are independent." + few * doubt
    weighted = training.sample_weighted or training.class_weighted
    kind, meaning = "classical", "counts of rows"
    if training.covariance == "robust":
        kind, meaning = "robust (HC0)", "sampling weights"
    ending = f", and weights are {meaning}." if weighted else "."
    return f"Standard errors are {kind}: rows are independent{ending}"
