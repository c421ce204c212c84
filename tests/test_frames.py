import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import ogive
from ogive._inputs.frames import (
    check_column_order,
    column_names,
    frame_to_array,
    is_frame,
)

both_libraries = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pd", "pl"])


@both_libraries
def test_only_frames_are_frames(frame):
    X = frame({"a": [1.0]})
    assert is_frame(X)
    assert not any(map(is_frame, [X["a"], X.to_numpy(), [[1.0]], None]))


@both_libraries
def test_names_are_an_object_array_of_text(frame):
    names = column_names(frame({"b": [1.0], "<a>": [2.0]}))
    assert names.dtype == object
    assert names.tolist() == ["b", "<a>"]


def test_numbered_columns_have_no_names_unless_mixed_with_text():
    assert column_names(pd.DataFrame(np.eye(2))) is None
    assert column_names(np.eye(2)) is None
    assert column_names(pd.DataFrame(np.eye(2), columns=["a", 7])).tolist() == ["a", "7"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_frames_are_read_in_place(dtype):
    values = np.asfortranarray(np.arange(12, dtype=dtype).reshape(4, 3))
    for X in (pd.DataFrame(values, copy=False), pl.from_numpy(values)):
        array = frame_to_array(X)
        assert array.dtype == dtype
        assert np.shares_memory(array, values)


@pytest.mark.parametrize(
    "dtype",
    [
        *["int8", "bool", "object", "category", "Int64", "Float32", "boolean", "Sparse[float]"],
        *["int64[pyarrow]", "bool[pyarrow]", "double[pyarrow]"],
    ],
)
def test_every_numeric_pandas_dtype_gives_its_values(dtype):
    X = pd.DataFrame({"a": [0.1, 0.2], "b": pd.Series([1, 0]).astype(dtype)})
    assert frame_to_array(X).dtype == np.float64
    assert_array_equal(frame_to_array(X), [[0.1, 1], [0.2, 0]])
    assert_array_equal(frame_to_array(X[["b"]]), [[1], [0]])


@both_libraries
def test_integers_booleans_and_decimals_become_float64(frame):
    X = frame({"a": [2**40 + 1, 3], "b": [True, False], "c": [decimal.Decimal("1.5")] * 2})
    assert frame_to_array(X).dtype == np.float64
    assert_array_equal(frame_to_array(X), [[2**40 + 1, 1, 1.5], [3, 0, 1.5]])


@both_libraries
@pytest.mark.parametrize(
    "value",
    [
        "text",
        "1.5",
        datetime.date(2020, 1, 1),
        datetime.datetime(2020, 1, 1),
        datetime.timedelta(1),
    ],
)
def test_text_and_dates_are_refused_by_name(frame, value):
    with pytest.raises(ValueError, match=r"Column 'bad' of X is not numeric.*Drop it"):
        frame_to_array(frame({"good": [1.0, 2.0], "bad": [value, value]}))


@both_libraries
def test_an_empty_column_is_named(frame):
    with pytest.raises(ValueError, match="Column 'bad' of X is empty"):
        ogive.solve(frame({"good": [1.0, 2.0], "bad": [None, None]}), [0, 1], alpha=1.0)


@pytest.mark.parametrize("dtype", ["float64", "Int64", "boolean", "object", "int64[pyarrow]", None])
def test_a_missing_value_becomes_nan(dtype):
    columns = {"good": [1.0, 2.0, 3.0], "bad": [1, None, 0]}
    X = pl.DataFrame(columns) if dtype is None else pd.DataFrame(columns).astype({"bad": dtype})
    assert_array_equal(frame_to_array(X), [[1, 1], [2, np.nan], [3, 0]])


@both_libraries
def test_other_columns_or_another_order_are_named(frame):
    X = frame({"a": [1.0], "b": [2.0]})
    check_column_order(["a", "b"], X)
    check_column_order(None, X)
    check_column_order(["b", "a"], X.to_numpy())
    with pytest.raises(ValueError, match="column 0 is 'a', but was 'b'"):
        check_column_order(["b", "a"], X)
    with pytest.raises(ValueError, match=r"unseen at fit time:\n- b\n.*now missing:\n- c\n"):
        check_column_order(["a", "c"], X)


@both_libraries
@pytest.mark.parametrize("values", [["a", "b", "c"], ["1", "?", "3"]])
def test_a_refusal_names_the_argument_that_the_frame_was_given_as(frame, values):
    with pytest.raises(ValueError, match="Column 'bad' of sample_weight is"):
        frame_to_array(frame({"bad": values}), "sample_weight")
