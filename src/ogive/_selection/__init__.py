"""Choosing the penalty: one cross-validation routine for every loss, and ridge's leave-one-out."""

from ogive._selection.curve import Curve
from ogive._selection.edge import GridEdgeWarning

__all__ = ["Curve", "GridEdgeWarning"]
