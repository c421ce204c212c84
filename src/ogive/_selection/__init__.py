"""Choosing the penalty: one cross-validation routine for every loss, and ridge's leave-one-out."""

from ogive._selection.curve import Curve, GridEdgeWarning

__all__ = ["Curve", "GridEdgeWarning"]
