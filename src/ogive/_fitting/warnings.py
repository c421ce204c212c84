"""The wording of every warning about how a fit ended."""

import numpy as np

from ogive._fitting.results import Path, Solution, Status
from ogive._runtime.alerts import warn

_NAMES_SHOWN = 8  # a longer list buries the message
_ADVICE = {
    Status.MAX_ITER: "It ran out of iterations: raise max_iter, or strengthen the penalty.",
    Status.STALLED: "No step lowers the objective further: raise tol, or strengthen the penalty.",
}
_FAILURES = {
    Status.NOT_FINITE: "X or the offset holds NaN, infinity or values too large to square",
    Status.BAD_TARGET: "y or sample_weight holds an invalid value",
    Status.NO_WEIGHT: "all sample weights are zero",
    Status.ONE_CLASS: "only one class has rows with weight",
}


class ConvergenceWarning(UserWarning):
    """A fit ended before it reached the optimum to within `tol`."""


class SeparationWarning(ConvergenceWarning):
    """Unpenalised columns separate the classes, wholly or in part: no finite optimum exists."""


def _listed(result: Solution | Path) -> str:
    if result.separating_columns is None:
        return ""
    names = [
        repr(str(name)) for name in result.coef_names[result.separating_columns[:_NAMES_SHOWN]]
    ]
    n_more = len(result.separating_columns) - len(names)
    return ": " + ", ".join(names) + (f" and {n_more} more" if n_more else "")


def warn_unless_converged(
    result: Solution | Path,
    tol: float,
    convergence: type[Warning] = ConvergenceWarning,
    separation: type[Warning] = SeparationWarning,
    advice: str | None = None,
    where: str = "",
) -> None:
    """Warn once for each way in which the fit, or some of the fits, fell short.

    `advice` is from `advice_for`. `where` opens the sentence, as "In fold 2" would.
    """
    if result.converged is True:
        return
    if isinstance(result, Path):
        fields = result.statuses, result.gaps, result.objectives, result.n_iter
    else:
        fields = result.status, result.gap, result.objective, result.n_iter
    statuses, gaps, objectives, n_iter = map(np.ravel, fields)
    # Not np.unique: its C++ aborts the process if Python exits while a daemon thread is in it.
    for status in map(Status, sorted(set(statuses.astype(int).tolist()) - {Status.CONVERGED})):
        places = np.flatnonzero(statuses == status)
        first = places[0]
        subject = "The fit"
        if len(statuses) > 1:
            subject = f"{len(places)} of {len(statuses)} fits, first at index {first},"
        if where:
            subject = f"{where}, {subject[0].lower()}{subject[1:]}"
        if status == Status.SEPARATED:
            warn(
                f"{subject} found no finite optimum: unpenalised columns separate the classes, "
                "wholly or in part, so their coefficients grow without limit. Add a penalty, or "
                f"drop those columns{_listed(result)}.",
                separation,
            )
        elif status in _FAILURES:
            warn(f"{subject} failed and gave NaN: {_FAILURES[status]}.", convergence)
        elif tol > 0 or status == Status.STALLED:
            relative_gap = gaps[first] / max(objectives[first], np.finfo(float).tiny)
            warn(
                f"{subject} did not converge: after {n_iter[first]} iterations the relative gap "
                f"is {relative_gap:.2g}, and tol is {tol:g}. {advice or _ADVICE[status]}",
                convergence,
            )
