"""The plain estimators fit Dask data as they fit it in memory, and predict lazily."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import ogive

NAMES = list("abcdef")
LABELS = {
    "text": lambda y: pd.Series(np.array(["no", "yes", "maybe"])[y]),
    "category": lambda y: pd.Series(pd.Categorical.from_codes(y, ["z", "a", "m"])),
    "boolean": lambda y: pd.Series(y > 0, dtype="boolean"),
    "huge": lambda y: pd.Series(2**60 + y, dtype="Int64"),
    "halves": lambda y: pd.Series((y > 0) + 0.5),
}


def chunked(values, rows=(150, 0, 1, 49, 200)):
    return da.from_array(values, chunks=(rows, *values.shape[1:]))


def assert_same_fit(found, expected):
    assert_allclose(found.objective_, expected.objective_, rtol=2e-7)
    assert_allclose(found.coef_, expected.coef_, atol=2e-3)
    assert_allclose(found.intercept_, expected.intercept_, atol=2e-3)


@pytest.mark.parametrize("kind", LABELS)
def test_a_frame_with_any_labels_gives_them_back(draw, kind):
    X, y = draw("multinomial")
    order = np.argsort(y)  # so that most partitions hold one class
    frame = pd.DataFrame(X[order], columns=NAMES).assign(label=LABELS[kind](y[order]))
    lazy = dd.from_pandas(frame, npartitions=5)
    model = ogive.LogisticRegression(class_weight="balanced", bounds={"a": (0, 0.1)})
    found = clone(model).fit(lazy[NAMES], lazy["label"])
    assert_same_fit(found, model.fit(frame[NAMES], frame["label"]))
    assert found.classes_.tolist() == model.classes_.tolist()
    assert found.feature_names_in_.tolist() == NAMES
    assert_array_equal(found.predict(lazy[NAMES]).compute(), found.predict(frame[NAMES]))
    if kind != "halves":  # which scikit-learn's metrics take for a quantity
        assert found.score(lazy[NAMES], lazy["label"]) == found.score(frame[NAMES], frame["label"])


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
@pytest.mark.parametrize("lazy", ["", "y", "w", "yw"])
def test_weights_may_be_anywhere_and_can_leave_a_class_none(draw, lazy, class_weight):
    X, y = draw("multinomial")
    weights = np.where(y == 1, 0.0, 1 + np.arange(400) % 3)
    model = ogive.LogisticRegression(class_weight=class_weight, l1_ratio=0.5)
    found = clone(model).fit(
        chunked(X),
        chunked(y, 130) if "y" in lazy else y,
        chunked(weights, 70) if "w" in lazy else weights,
    )
    assert found.classes_.tolist() == [0, 1, 2]
    assert_same_fit(found, model.fit(X, y, weights))


def test_one_number_weighs_all_rows(draw):
    X, y = draw()
    found = ogive.LogisticRegression().fit(chunked(X), chunked(y), 0.01)
    assert_same_fit(found, ogive.LogisticRegression(C=0.01).fit(X, y))


@pytest.mark.parametrize("n_targets", [None, 1, 2])
@pytest.mark.parametrize(
    "model", [ogive.Ridge(5.0), ogive.Lasso(0.05, positive=True), ogive.ElasticNet(0.1)], ids=repr
)
def test_regressors_take_offsets_and_several_targets(draw, model, n_targets):
    X, y = draw("squared")
    y = y if n_targets is None else np.column_stack([y, 1e6 + y**2])[:, :n_targets]
    offset, weights = np.sin(y), np.arange(400) % 3
    found = clone(model).fit(chunked(X), chunked(y, 90), weights, chunked(offset))
    assert_same_fit(found, clone(model).fit(X, y, weights, offset))
    assert_allclose(found.predict(chunked(X), offset).compute(), found.predict(X, offset))
    score = found.score(chunked(X), chunked(y, 90), weights, offset)
    assert score == pytest.approx(found.score(X, y, weights, offset), abs=1e-9)


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "predict_log_proba", "decision_function"]
)
def test_predictions_are_lazy(draw, computes, loss, method):
    X, y = draw(loss)
    predict = getattr(ogive.LogisticRegression().fit(X, y), method)
    lazy, expected = predict(chunked(X).rechunk({1: 4})), predict(X)
    assert not computes
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_allclose(lazy.compute(), expected)


def test_predictions_check_their_input(draw):
    X, y = draw()
    frame = pd.DataFrame(X, columns=NAMES)
    model = ogive.LogisticRegression().fit(frame, y)
    with pytest.raises(ValueError, match="X has 5 features"):
        model.predict(chunked(X[:, 1:]))
    with pytest.raises(ValueError, match="same order"):
        model.predict(dd.from_pandas(frame[NAMES[::-1]], npartitions=2))
    X[170, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 170, column 3"):
        model.predict(chunked(X)).compute()
    with pytest.raises(ValueError, match=r"In chunk 1, .* NaN at row 70, column 3"):
        model.predict(dd.from_pandas(pd.DataFrame(X, columns=NAMES), npartitions=4)).compute()


def test_bad_labels_are_named(draw):
    X, y = draw()
    missing = np.where(np.arange(400) == 170, np.nan, y)
    cases = {"row 170 is nan": missing, "continuous": X[:, 0], "only one class, 7": 0 * y + 7}
    for message, labels in cases.items():
        with pytest.raises(ValueError, match=message):
            ogive.LogisticRegression().fit(chunked(X), chunked(labels))


def test_a_fitted_model_holds_no_dask_data_and_no_standard_errors(draw):
    X, y = draw()
    for model in (ogive.LogisticRegression(alpha=0), ogive.Ridge(0.0)):
        assert model.fit(chunked(X), chunked(y)).standard_errors_ is None
        assert b"dask" not in pickle.dumps(model)
