"""Rows and columns are paired as the user meant, or the call says why they may not be."""

import numpy as np
import pandas as pd
import pytest
from estimators.samples import allow_grid_edge, classification
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import ogive

pytestmark = allow_grid_edge
X, Y = classification()
FRAME = pd.DataFrame(X, columns=list("abcde"))
MODELS = [
    *(ogive.LogisticRegression(), ogive.LogisticRegressionCV(Cs=[1.0], scoring="f1")),
    *(ogive.Ridge(), ogive.RidgeCV(cv=3), ogive.LassoCV(alphas=3)),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


@every_model
@pytest.mark.parametrize("name", ["y", "sample_weight", "offset"])
def test_an_index_in_another_order_warns_once_and_goes_by_position(model, name):
    plain = {"y": Y, "sample_weight": 1.0 + Y, "offset": X[:, 0] ** 2}
    given = plain | {name: pd.Series(plain[name], index=FRAME.index[::-1])}
    model = clone(model)
    for call in (model.fit, model.score):
        with pytest.warns(UserWarning, match=f"^{name} has the index of X in another") as caught:
            call(FRAME, **given)
        assert sum("another order" in str(each.message) for each in caught) == 1
    assert_allclose(model.coef_, clone(model).fit(X, **plain).coef_, atol=1e-9)


def test_solve_warns_too_but_not_of_the_same_or_an_unrelated_index():
    with pytest.warns(UserWarning, match="another order"):
        ogive.solve(FRAME, pd.Series(Y)[::-1], alpha=0.1)
    for index in (FRAME.index, FRAME.index + 1, FRAME.index.astype(str)):
        assert ogive.solve(FRAME, pd.Series(Y, index=index), alpha=0.1).converged


@every_model
def test_too_many_rows_are_refused_before_anything_is_copied(model):
    n_rows = 2**48  # any copy of so many raises MemoryError
    rows, labels = np.broadcast_to(X[0], (n_rows, 5)), np.broadcast_to(np.int8(1), n_rows)
    for pair in ((rows, labels), (rows, pd.Series(Y)), (X, labels)):
        with pytest.raises(ValueError, match="the limit is 2,147,483,646 rows"):
            clone(model).fit(*pair)


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_boolean_duplicates_are_ored(layout):
    once = sparse.csr_array(X > 0).asformat("csc" if layout == "csc" else "csr")
    parts = np.repeat(once.data, 2), np.repeat(once.indices, 2), 2 * once.indptr
    twice = type(once)(parts, shape=X.shape).asformat(layout)
    assert twice.nnz == 2 * once.nnz
    model = ogive.LogisticRegression().fit(twice, Y)
    assert_allclose(model.coef_, ogive.LogisticRegression().fit(X > 0, Y).coef_, atol=1e-6)
    assert_allclose(model.decision_function(twice), model.decision_function(X > 0))


@every_model
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])
def test_entries_past_the_last_pointer_are_not_part_of_the_matrix(model, layout):
    spare = layout(X)
    spare.data = np.append(spare.data, np.full(5000, np.nan))
    spare.indices = np.append(spare.indices, np.zeros(5000, spare.indices.dtype))
    assert_array_equal(clone(model).fit(spare, Y).coef_, clone(model).fit(layout(X), Y).coef_)
    assert len(spare.data) == X.size + 5000


@pytest.mark.parametrize(
    "options",
    [
        {"penalty_factor": pd.Series({"e": 0.0, "d": 1, "c": 9, "b": 1, "a": 30})},
        {"bounds": pd.Series({"b": (-0.1, None), "a": (0, 0.2)})},
        {"bounds": (pd.Series({"b": -0.1}), pd.Series({"c": 0.1, "a": 0.2}))},
        {"bounds": pd.DataFrame({"b": [-0.1, 0.0]}, index=["lower", "upper"])},
        {"bounds": pd.Series([(-0.1,) * 5, (0.2,) * 5])},
    ],
)
def test_a_series_by_column_name_is_saved_with_its_names(options, tmp_path):
    model = ogive.LogisticRegression(**options).fit(FRAME, Y)
    ogive.save(model, tmp_path / "model.json")
    assert_array_equal(ogive.load(tmp_path / "model.json").fit(FRAME, Y).coef_, model.coef_)
