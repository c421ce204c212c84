"""Dask promises less about order than an array in memory does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive

dd = pytest.importorskip("dask.dataframe")

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.standard_normal((400, 2)), columns=["a", "b"])
TABLE["y"] = 2 * TABLE.a - TABLE.b + RNG.standard_normal(400)
TABLE["key"] = RNG.integers(50, size=400)
EXPECTED = np.linalg.lstsq(np.c_[TABLE[["a", "b"]], np.ones(400)], TABLE.y, rcond=None)[0][:2]


def shuffled(how, method):
    frame = dd.from_pandas(TABLE, 4)
    if how == "shuffle":
        return frame.shuffle("key", shuffle_method=method)
    keys = dd.from_pandas(pd.DataFrame({"key": range(50)}), 3)
    return frame.merge(keys, on="key", broadcast=False, shuffle_method=method)


def test_files_whose_columns_are_in_different_orders_are_read_by_name(tmp_path):
    TABLE[:200][["a", "b"]].to_csv(tmp_path / "0.csv", index=False)
    TABLE[200:][["b", "a"]].to_csv(tmp_path / "1.csv", index=False)
    X = dd.read_csv(tmp_path / "*.csv")
    model = ogive.LinearRegression().fit(X, TABLE.y.to_numpy())
    assert_allclose(model.coef_, EXPECTED)
    assert_allclose(model.predict(X).compute(), model.predict(TABLE[["a", "b"]]))


@pytest.mark.parametrize("how", ["shuffle", "merge"])
def test_rows_from_separate_shuffles_are_refused(how):
    frame = shuffled(how, "disk")
    X, y = frame[["a", "b"]], frame.y
    for pair in ((X.values, y.values), (X, y.to_dask_array()), (X, y.compute())):
        with pytest.raises(ValueError, match=r"comes from a Dask shuffle.*persist\(\)"):
            ogive.LinearRegression().fit(*pair)
    with pytest.raises(ValueError, match="comes from a Dask shuffle"):
        ogive.LogisticRegression().fit(X.values, (y > 0).values)


@pytest.mark.parametrize("how", ["shuffle", "merge"])
def test_rows_in_one_order_are_fitted(how):
    frame = shuffled(how, "disk")
    pairs = [(frame[["a", "b"]], frame.y)]
    for settled in (frame.persist(), shuffled(how, "tasks")):
        pairs.append((settled[["a", "b"]].values, settled.y.values))
    for X, y in pairs:
        assert_allclose(ogive.LinearRegression().fit(X, y).coef_, EXPECTED)
