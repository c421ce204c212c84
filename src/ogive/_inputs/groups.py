"""Labels that say which rows belong together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._inputs.matrices import refuse_dask


def as_groups(labels: Any, name: str, n_rows: int) -> NDArray[np.intp]:
    """Each row's group, numbered from 0. The labels may be of any one kind."""
    refuse_dask(f"grouping by {name}", **{name: labels})
    # NumPy would turn a NaN in a list of text into text.
    values = np.array(labels, dtype=object) if isinstance(labels, list) else np.asarray(labels)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"{name} has shape {values.shape}, but needs one label for each of the {n_rows} rows."
        )
    values = values.ravel()
    if values.dtype.kind == "O":
        places: dict[Any, int] = {}
        codes = np.array([places.setdefault(value, len(places)) for value in values.tolist()])
        missing = np.array([is_missing(label) for label in places])[codes]
    else:
        codes, missing = np.unique(values, return_inverse=True)[1], values != values
    if np.ma.is_masked(labels):
        missing |= labels.mask.ravel()
    if missing.any():
        raise ValueError(
            f"{name} has no label for row {missing.argmax()}. Give it one, or drop the row."
        )
    return codes.astype(np.intp, copy=False)


def is_missing(label: Any) -> bool:
    same = label == label  # pandas.NA answers with itself
    if label is None or not isinstance(same, (bool, np.bool_)) or not same:
        return True
    return isinstance(label, float) and abs(label) == np.inf
