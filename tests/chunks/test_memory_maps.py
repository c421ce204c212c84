"""A memory map of any numeric type is fitted and scored with no copy of it."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import ogive

KINDS = {
    "float64": ("float64", np.s_[:]),
    "float32": ("float32", np.s_[:]),
    "int8": ("int8", np.s_[:]),
    "float16": ("float16", np.s_[:]),
    "swapped": (">f8", np.s_[:]),
    "strided": ("float64", np.s_[:, 1:]),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("ogive._inputs.matrices._BLOCK_ENTRIES", 2**15)


def mapped(X, kind, folder):
    dtype, part = KINDS[kind]
    np.save(folder / "X.npy", np.rint(4 * X).astype(dtype))
    return np.load(folder / "X.npy", mmap_mode="r")[part]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "model",
    [
        ogive.LogisticRegression(standardize=True),
        ogive.Ridge(0.0),
        ogive.LassoCV(alphas=[3.0, 0.02, 1e-6], cv=2, n_jobs=1),
        ogive.RidgeCV(alphas=[1e-3, 500.0, 1e7]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_fits_and_predictions_make_no_copy(draw, tmp_path, kind, model):
    X, y = draw("logistic", 20_000, 100)
    X = mapped(X, kind, tmp_path)
    expected = clone(model).fit(np.array(X, float), y)
    tracemalloc.start()
    try:
        found = clone(model).fit(X, y)
        predicted = found.predict(np.asarray(X))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * X.size  # the size of a float32 copy
    assert found.objective_ == pytest.approx(expected.objective_, rel=2e-7)
    assert_allclose(predicted, found.predict(np.array(X, float)), atol=1e-12)


def test_several_classes_with_weights_and_offsets(draw, tmp_path):
    X, y = draw("multinomial", 12_000)
    X = mapped(X, "int8", tmp_path)
    rows = {"sample_weight": np.arange(len(y)) % 3, "offset": np.cos(X[:, :3], dtype=float)}
    found = ogive.LogisticRegression(C=0.01, l1_ratio=1).fit(X, y, **rows)
    expected = clone(found).fit(np.array(X), y, **rows)
    assert_allclose(
        found.predict_proba(X, rows["offset"]),
        expected.predict_proba(np.array(X), rows["offset"]),
        atol=1e-3,
    )


def test_a_bad_value_is_placed_among_all_rows(draw, tmp_path):
    X, y = draw("logistic", 12_000)
    model = ogive.LogisticRegression().fit(X, y)
    X[11_000, 2] = np.nan
    X = mapped(X, "float16", tmp_path)
    for call in (lambda: model.fit(X, y), lambda: model.predict(X)):
        with pytest.raises(ValueError, match="NaN at row 11000, column 2"):
            call()


def test_dask_is_not_imported(draw, tmp_path):
    mapped(draw()[0], "int8", tmp_path)
    script = """
import sys, numpy, ogive
X = numpy.load(sys.argv[1], mmap_mode="r")
ogive.solve_path(X, X[:, 0] > 0, alphas=2).predict(X)
assert "ogive._data.chunks.source" in sys.modules and "dask" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "X.npy"], check=True)
