import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators.samples import classification
from numpy.testing import assert_array_equal

from ogive import LogisticRegression
from ogive._inputs.validation import MAX_CLASSES

ASCENDING_LABELS = [
    np.array(["ant", "bee", "cow"]),
    np.array(["ant", "bee", "cow"], dtype=object),
    np.array([b"a", b"b", b"c"]),
    np.array([1, 2, 5], dtype=np.uint8),
    np.array([-128, 1, 127], dtype=np.int8),
    np.array([1, 2, 5], dtype=">i4"),
    np.array([-1.0, 1.0, 3.0], dtype=np.float32),
    np.array([0.0, 1.0, 3.0], dtype=np.float16),
    np.array([2**53, 2**53 + 1, 2**53 + 2]),
    np.array([2**64 - 3, 2**64 - 2, 2**64 - 1], dtype=np.uint64),
    np.array([2**70, 2**70 + 1, 2**70 + 2], dtype=object),
    np.array(["2020-01-01", "2020-01-02", "2021-01-01"], dtype="datetime64[D]"),
]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("names", ASCENDING_LABELS, ids=lambda names: str(names.dtype))
@pytest.mark.parametrize("first_code", [0, 1])
def test_labels_come_back_as_they_were_given(names, n_classes, first_code):
    X, codes = classification(n_classes=n_classes)
    codes[0] = first_code
    plain, model = LogisticRegression().fit(X, codes), LogisticRegression().fit(X, names[codes])
    assert model.classes_.dtype == model.predict(X).dtype == names.dtype
    assert_array_equal(model.classes_, names[:n_classes])
    assert_array_equal(model.predict(X), names[plain.predict(X)])
    assert_array_equal(model.coef_, plain.coef_)


@pytest.mark.parametrize(
    ("pair", "hold"),
    [
        ([False, True], list),
        ([0.25, 0.75], list),
        ([1, 2**63 + 1], list),
        ([False, True], lambda y: pd.Series(y, dtype="boolean")),
        ([2**60, 2**60 + 1], lambda y: pd.Series(y, dtype="Int64")),
        ([2**60, 2**60 + 1], lambda y: pd.Series(y, dtype="int64[pyarrow]")),
        ([1, 2], lambda y: pd.Series(y, dtype="category")),
        (["no", "yes"], lambda y: pd.Series(y, dtype="category")),
        (["no", "yes"], lambda y: pd.Series(y, dtype="string")),
        (["no", "yes"], lambda y: pl.Series(y, dtype=pl.Categorical)),
        ([False, True], pl.Series),
    ],
)
def test_containers_keep_their_labels_values_and_kind(pair, hold):
    X, codes = classification()
    predicted = (
        LogisticRegression().fit(X, hold([pair[code] for code in codes])).predict(X).tolist()
    )
    assert predicted == [pair[code] for code in LogisticRegression().fit(X, codes).predict(X)]
    assert type(predicted[0]) is type(pair[0])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, np.nan, 1], "missing label: row 2"),
        ([np.nan, 1, np.nan, 1], "missing label: row 0"),
        ([1, np.inf, 1, np.inf], "infinity.*row 1"),
        (["a", "b", np.nan, "a"], "missing label: row 2"),
        (["a", None, "a", None], "missing label: row 1"),
        (pd.Series([True, False, None, True], dtype="boolean"), "missing label: row 2"),
        (pd.Series([1, 2, None, 1], dtype="Int64"), "missing label: row 2"),
        (["a", 1, "a", 1], "holds int and str"),
        ([0.1, 0.2, 0.3, 0.4], "continuous"),
        (np.array([0.1, 0.2, 0.3, 0.4], dtype=object), "continuous"),
        (["a"] * 4, "only one class, 'a'"),
        (np.eye(4), r"1d array.*\(4, 4\)"),
        ([0, 1, 0], "y"),
    ],
)
def test_bad_labels_are_refused_with_the_cause(y, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression().fit(np.eye(4), y)


@pytest.mark.parametrize("kind", [int, float, str, object])
def test_too_many_classes_are_refused_before_x_is_read(kind):
    with pytest.raises(ValueError, match=f"{MAX_CLASSES + 1:,} classes, past the limit"):
        LogisticRegression().fit(None, np.arange(MAX_CLASSES + 1).astype(kind))


def test_a_class_for_nearly_every_row_is_doubted():
    X, _ = classification(24)
    with pytest.warns(UserWarning, match="14 classes in only 24 rows"):
        LogisticRegression().fit(X, np.arange(24) % 14)


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [
        ({"1": 2}, r"class_weight names \['1'\]"),
        ({0: -1}, r"class_weight\[0\] must be"),
        ("auto", "class_weight must be"),
    ],
)
def test_a_bad_class_weight_is_named(class_weight, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(class_weight=class_weight).fit(*classification())
