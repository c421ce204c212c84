"""The checks of a call that must come before any of its arguments is converted."""

import sys
from typing import Any

import numpy as np

from ogive._fitting.warnings import warn
from ogive._inputs.matrices import check_shape
from ogive._inputs.validation import MAX_ROWS


def check_rows(X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> None:
    """Refuse too many rows before a copy of them is made, and warn of an index in another order."""
    if type(y) is np.ndarray and y.size > MAX_ROWS and len(y) > MAX_ROWS:
        raise ValueError(f"y has {len(y):,} rows, but the limit is {MAX_ROWS:,} rows.")
    if type(X) is np.ndarray:
        if X.size > MAX_ROWS:
            check_shape(X.shape)
        return
    shape = getattr(X, "shape", None) if not hasattr(type(X), "__dask_graph__") else None
    if shape and shape[0] > MAX_ROWS:
        check_shape(shape)
    rows = _index(X)
    if rows is None:
        return
    for name, values in {"y": y, "sample_weight": sample_weight, "offset": offset}.items():
        own = _index(values)
        if own is not None and _is_reordering(own, rows):
            warn(
                f"{name} has the index of X in another order. Rows are matched by position, as in "
                f"scikit-learn. To match them by index, pass {name}.loc[X.index]; to silence this, "
                f"{name}.to_numpy().",
                UserWarning,
            )


def _index(values: Any) -> Any:
    pandas = sys.modules.get("pandas")
    return (
        values.index if pandas and isinstance(values, (pandas.DataFrame, pandas.Series)) else None
    )


def _is_reordering(first: Any, second: Any) -> bool:
    return (
        len(first) == len(second)
        and first.nlevels == second.nlevels
        and not first.equals(second)
        and bool(first.isin(second).all() and second.isin(first).all())
    )
