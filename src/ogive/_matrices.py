"""X as users hold it, turned into a matrix that the kernels read in place."""

import sys
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ogive import _kernels
from ogive._kernels.structure import Structure, inspect
from ogive._validation import LARGEST_VALUE, MAX_ROWS, as_numbers, describe_value

_NATIVE_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_SEARCH_ENTRIES = 1 << 20  # looked through at once for a bad value


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # if it is not loaded, X can't be one of its kind
    return sparse is not None and bool(sparse.issparse(X))


def as_matrix(X: Any) -> Any:
    """A contiguous float32 or float64 array, or a sound CSR or CSC matrix. X is never written to.

    Values are not checked here: a bad one shows in the first pass, at no cost.
    """
    if type(X) is not np.ndarray and is_sparse(X):
        check_shape(X.shape)
        return _as_compressed(X)
    X = as_numbers(X, "X")
    check_shape(X.shape)
    return X if is_readable(X) else X.astype(_float_type(X.dtype), order="K")


def is_readable(X: NDArray[Any]) -> bool:
    """Whether the kernels can read this array as it is."""
    flags = X.flags
    return X.dtype in _NATIVE_FLOATS and flags.forc and flags.aligned


def _float_type(dtype: np.dtype[Any]) -> type:
    """The smaller float that loses nothing."""
    return np.float32 if np.can_cast(dtype, np.float32) else np.float64


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must have two dimensions, rows and columns, but has shape {shape}. Reshape your "
            "data with X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one sample."
        )
    if not (0 < shape[0] <= MAX_ROWS and 0 < shape[1] <= MAX_ROWS):
        for size, unit in zip(shape, ("sample", "feature"), strict=True):
            if size == 0:
                raise ValueError(
                    f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
                )
        raise ValueError(f"X has shape {shape}, but the limit is {MAX_ROWS:,} rows or columns.")


def _as_compressed(X: Any) -> Any:
    from scipy.sparse import csc_array, csr_array

    if X.format not in ("csr", "csc"):
        X = _convert_format(X)
    data = as_numbers(X.data, "X")
    if not is_readable(data):
        data = data.astype(_float_type(data.dtype))
    indices, indptr = np.asarray(X.indices), np.asarray(X.indptr)
    n_lines, line_length = X.shape[::-1] if X.format == "csc" else X.shape
    if (
        not indices.dtype.kind == indptr.dtype.kind == "i"
        or indptr.shape != (n_lines + 1,)
        or indices.ndim != 1
        or data.shape != indices.shape
    ):
        raise ValueError("X is a malformed sparse matrix: data, indices and indptr do not agree.")
    indices = np.require(indices, np.int32 if indices.itemsize <= 4 else np.int64, "CA")
    indptr = np.require(indptr, np.int32 if indptr.itemsize <= 4 else np.int64, "CA")
    found = inspect(indices, indptr.astype(np.int64, copy=False), line_length, X.format == "csr")
    if found == Structure.BAD_POINTERS:
        raise ValueError("X is a malformed sparse matrix: indptr must rise from 0 to its size.")
    if found == Structure.BAD_INDICES:
        raise ValueError(f"X is a malformed sparse matrix: indices point outside shape {X.shape}.")
    tidy = found == Structure.SORTED or (found == Structure.UNSORTED and X.format == "csr")
    if tidy and data is X.data and indices is X.indices and indptr is X.indptr:
        return X
    layout = csc_array if X.format == "csc" else csr_array
    if tidy:
        return layout((data, indices, indptr), shape=X.shape)
    X = layout((data, indices, indptr), shape=X.shape, dtype=np.float64, copy=True)
    X.sum_duplicates()
    return X


def _convert_format(X: Any) -> Any:
    """SciPy's conversions trust the indices, so rebuild the matrix through its own checks."""
    try:
        if X.format == "bsr":
            X = X.copy()
            X.check_format(full_check=True)
        X = X.tocoo()
        data = as_numbers(X.data, "X").astype(np.float64, copy=False)  # duplicates will add up
        return type(X)((data, (X.row, X.col)), shape=X.shape).tocsr()
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}") from None


def wrap(X: Any) -> Any:
    """The kernels' view of what `as_matrix` returned."""
    if isinstance(X, np.ndarray):
        return _kernels.dense.DenseMatrix(X)
    return _kernels.sparse.SparseMatrix(X.data, X.indices, X.indptr, X.shape, X.format == "csc")


def _first_bad_entry(X: Any) -> tuple[int, int, float] | None:
    if is_sparse(X):
        bad = np.flatnonzero(~(np.abs(X.data[: X.indptr[-1]], dtype=np.float64) <= LARGEST_VALUE))
        if not len(bad):
            return None
        place = [int(np.searchsorted(X.indptr, bad[0], side="right")) - 1, int(X.indices[bad[0]])]
        row, column = place[::-1] if X.format == "csc" else place
        return row, column, X.data[bad[0]]
    n_rows = max(_SEARCH_ENTRIES // X.shape[1], 1)
    for start in range(0, len(X), n_rows):
        bad = np.argwhere(~(np.abs(X[start : start + n_rows], dtype=np.float64) <= LARGEST_VALUE))
        if len(bad):
            row, column = start + int(bad[0, 0]), int(bad[0, 1])
            return row, column, X[row, column]
    return None


def raise_not_finite(X: Any, names: NDArray[Any] | None = None, first_row: int = 0) -> NoReturn:
    """A pass over X gave NaN or infinity: say where it came from."""
    found = _first_bad_entry(X)
    if found is None:
        raise ValueError("The scores overflow: X or the coefficients are too large. Rescale X.")
    row, column, value = found
    advice = "Drop or impute missing values first." if value != value else "Drop or rescale it."
    raise ValueError(
        f"X contains {describe_value(value)} at row {first_row + row}, column "
        f"{column if names is None else repr(names[column])}. {advice}"
    )
