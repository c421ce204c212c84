"""X as users hold it, turned into a matrix that the kernels read in place."""

import mmap
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ogive import _kernels
from ogive._inputs.columns import empty_column
from ogive._inputs.frames import frame_to_matrix, is_frame
from ogive._inputs.table import Table
from ogive._inputs.validation import LARGEST_VALUE, MAX_ROWS, as_numbers, describe_value
from ogive._kernels.structure import Structure, inspect
from ogive._runtime.threads import new_team, thread_count

_NATIVE_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_BLOCK_ENTRIES = 1 << 19  # converted at once: more spend less time in Python, but leave the cache
_ROW_NUMBER = re.compile(r"(?:(?<= at row )|(?<=: row ))\d+")


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # if it is not loaded, X can't be one of its kind
    return sparse is not None and bool(sparse.issparse(X))


def is_dask(values: Any) -> bool:
    return hasattr(type(values), "__dask_graph__") and (
        "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(values))
    )


def refuse_dask(what: str, **arguments: Any) -> None:
    """NumPy would compute a Dask collection, whatever its size, without a word."""
    for name, values in arguments.items():
        if is_dask(values):
            raise ValueError(
                f"{name} is a Dask collection, which {what} does not support. Pass "
                f"{name}.compute() if it fits in memory. A Dask X works in solve, solve_path, "
                "and the estimators without cross-validation."
            )


def schema(X: Any) -> Any:
    """For a Dask frame or series, an empty pandas one with its columns. Otherwise X."""
    frames = sys.modules.get("dask.dataframe")
    if frames is not None and isinstance(X, (frames.DataFrame, frames.Series)):
        return frames.utils.make_meta(X)
    return X


def is_unreadable_map(X: Any) -> bool:
    """Whether X is a memory map of numbers, or a view of one, that needs converting."""
    if not isinstance(X, np.ndarray) or X.base is None or is_readable(X):
        return False
    owner: Any = X
    while isinstance(owner, (np.ndarray, memoryview)):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return isinstance(owner, mmap.mmap) and X.dtype.kind in "fiub" and not hasattr(X, "mask")


def row_blocks(shape: tuple[int, ...], least_rows: int = 1) -> list[slice]:
    step = max(_BLOCK_ENTRIES // shape[1], least_rows)
    return [slice(start, start + step) for start in range(0, shape[0], step)]


@contextmanager
def rows_from(first_row: int) -> Iterator[None]:
    """For work on a block: an error that names one of its rows gets that row's place in all."""
    try:
        yield
    except ValueError as error:
        message, found = _ROW_NUMBER.subn(lambda row: str(first_row + int(row[0])), str(error), 1)
        if found:
            error.args = (message,)
        raise


def as_matrix(X: Any, for_fit: bool = True, n_jobs: int | None = 1) -> Any:
    """A contiguous float32 or float64 array, a sound CSR or CSC matrix, or a `Table`.

    X is never written to. Values are not checked here: a bad one shows in the first pass, at no
    cost.
    """
    if type(X) is not np.ndarray:
        if type(X) is not Table and is_frame(X):
            check_shape(X.shape)
            X = frame_to_matrix(X, in_place=not for_fit)
        if type(X) is Table:
            return X
        if is_sparse(X):
            check_shape(X.shape)
            return _as_compressed(X, for_fit)
        refuse_dask("a kernel such as cross_entropy, gradient or gradient_step", X=X)
    X = as_numbers(X, "X")
    check_shape(X.shape)
    return X if is_readable(X) else _converted(X, n_jobs)


def _converted(X: NDArray[Any], n_jobs: int | None) -> NDArray[Any]:
    if X.dtype in _kernels.conversion.SOURCES and X.flags.forc and X.flags.aligned:
        return _kernels.conversion.to_floats(X, new_team(thread_count(n_jobs)))
    return X.astype(_float_type(X.dtype), order="K")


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


def _as_compressed(X: Any, for_fit: bool) -> Any:
    from scipy.sparse import csc_array, csr_array

    is_boolean = X.dtype == bool  # its duplicate entries are ORed, as in SciPy, not added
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
    indices, indptr = _as_positions(indices), _as_positions(indptr)
    thorough = (for_fit or is_boolean) and X.format == "csr"
    found = inspect(indices, indptr.astype(np.int64, copy=False), line_length, thorough)
    if found == Structure.BAD_POINTERS:
        raise ValueError("X is a malformed sparse matrix: indptr must rise from 0 to its size.")
    if found == Structure.BAD_INDICES:
        raise ValueError(f"X is a malformed sparse matrix: indices point outside shape {X.shape}.")
    if indptr[-1] < len(data):  # SciPy's row selection overruns its buffers on the spare entries
        data, indices = data[: indptr[-1]], indices[: indptr[-1]]
    tidy = found == Structure.SORTED or (found == Structure.UNSORTED and X.format == "csr")
    if tidy and data is X.data and indices is X.indices and indptr is X.indptr:
        return X
    layout = csc_array if X.format == "csc" else csr_array
    if tidy:
        return layout((data, indices, indptr), shape=X.shape)
    X = layout((data, indices, indptr), shape=X.shape, dtype=np.float64, copy=True)
    X.sum_duplicates()
    if is_boolean:
        np.minimum(X.data, 1.0, out=X.data)
    return X


def _as_positions(array: NDArray[Any]) -> NDArray[Any]:
    """Contiguous, aligned and native int32 or int64."""
    array = np.ascontiguousarray(array, np.int32 if array.itemsize <= 4 else np.int64)
    return array if array.flags.aligned else array.copy()


def _convert_format(X: Any) -> Any:
    """SciPy's conversions trust the indices, so rebuild the matrix through its own checks."""
    try:
        if X.format == "bsr":
            X = X.copy()
            X.check_format(full_check=True)
        X = X.tocoo()
        data = as_numbers(X.data, "X")
        if data.dtype != bool:
            data = data.astype(np.float64, copy=False)  # duplicates will add up
        return type(X)((data, (X.row, X.col)), shape=X.shape).tocsr()
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}") from None


def wrap(X: Any) -> Any:
    """The kernels' view of what `as_matrix` returned."""
    if isinstance(X, np.ndarray):
        return _kernels.dense.DenseMatrix(X)
    if type(X) is Table:
        return X.compiled()
    return _kernels.sparse.SparseMatrix(X.data, X.indices, X.indptr, X.shape, X.format == "csc")


def _first_bad_entry(X: Any) -> tuple[int, int, float] | None:
    if is_sparse(X):
        bad = np.flatnonzero(~(np.abs(X.data[: X.indptr[-1]], dtype=np.float64) <= LARGEST_VALUE))
        if not len(bad):
            return None
        place = [int(np.searchsorted(X.indptr, bad[0], side="right")) - 1, int(X.indices[bad[0]])]
        row, column = place[::-1] if X.format == "csc" else place
        return row, column, X.data[bad[0]]
    for rows in row_blocks(X.shape):
        places = np.argwhere(~(np.abs(X[rows], dtype=np.float64) <= LARGEST_VALUE))
        if len(places):
            row, column = rows.start + int(places[0, 0]), int(places[0, 1])
            return row, column, X[row, column]
    return None


def raise_not_finite(X: Any, names: NDArray[Any] | None = None) -> NoReturn:
    """A pass over X gave NaN or infinity: say where it came from."""
    check_finite(X, names)
    raise_overflow()


def raise_overflow() -> NoReturn:
    raise ValueError("The scores overflow: X or the coefficients are too large. Rescale X.")


def check_finite(X: Any, names: NDArray[Any] | None = None) -> None:
    found = _first_bad_entry(X.tocsr() if type(X) is Table else X)
    if found is None:
        return
    row, column, value = found
    if (
        names is not None
        and isinstance(X, np.ndarray)
        and len(X) > 1
        and np.isnan(X[:, column]).all()
    ):
        raise empty_column(names[column])
    advice = "Drop or impute missing values first." if value != value else "Drop or rescale it."
    raise ValueError(
        f"X contains {describe_value(value)} at row {row}, column "
        f"{column if names is None else repr(names[column])}. {advice}"
    )
