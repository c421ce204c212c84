"""Plots of a fit, drawn with matplotlib (the `plot` extra).

Each draws on `ax`, or on a new figure, and returns the axes; `report` returns its figure. None
calls `show()`. A `model` is a fitted estimator, or a Pipeline that ends in one.
"""

from ogive.plot._classification import calibration, decision_boundary, report
from ogive.plot._curves import coef_history, cv_curve, loss_curve, path

__all__ = [
    "calibration",
    "coef_history",
    "cv_curve",
    "decision_boundary",
    "loss_curve",
    "path",
    "report",
]
