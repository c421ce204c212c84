"""Scoring raw rows, from any library or none, and through a model file."""

import datetime
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tables.loans import LIBRARIES, loans, one_hot

import ogive

ROW = {"Income": 1.5, "Job": "free", "Age": 40, "Home": "own"}
FORMS = {
    **LIBRARIES,
    "dicts": lambda X: X.to_dict("records"),
    "lists": lambda X: X.to_numpy().tolist(),
    "array": lambda X: X.to_numpy(),
    "other-order": lambda X: X.astype({"Job": pd.CategoricalDtype(["x", "part", "free", "fixed"])}),
}


@pytest.fixture
def model():
    X, score = loans(gaps=True)
    return ogive.LogisticRegression(missing="indicator").fit(X, score > 0)


@pytest.mark.parametrize("n_rows", [1, 30, 240])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_rows_scores_alike(form, n_rows):
    X, score = loans(gaps=True)
    model = ogive.LogisticRegression(missing="indicator").fit(X, np.digitize(score, [-1, 1]))
    expected = one_hot(X)[:n_rows] @ model.coef_.T + model.intercept_
    assert_allclose(model.decision_function(FORMS[form](X[:n_rows])), expected, atol=1e-12)


def test_an_unseen_level_scores_zero_and_is_reported_as_asked(model):
    rows = [ROW, ROW | {"Job": "pilot"}]
    with pytest.warns(ogive.UnknownLevelWarning, match="'Job'.*'pilot'") as caught:
        known, unseen = model.decision_function(rows)
    assert caught[0].filename == __file__
    assert known - unseen == pytest.approx(model.coef_[0, 3])
    assert model.set_params(handle_unknown="ignore").decision_function(rows)[1] == unseen
    with pytest.raises(ValueError, match=r"'Job'.*'pilot'"):
        model.set_params(handle_unknown="error").predictor().predict(rows)


@pytest.mark.parametrize("options", [{"alpha": 0}, {"penalty_factor": {"Job": 0}}])
def test_an_unseen_level_of_an_unpenalised_column_is_an_error(options):
    model = ogive.Ridge(handle_unknown="ignore", **options).fit(*loans())
    with pytest.raises(ValueError, match=r"'Job'.*'pilot'.*no estimate"):
        model.predict([ROW | {"Job": "pilot"}])


def test_a_gap_in_a_column_that_had_none_is_the_mean_or_an_unseen_level(model):
    mean = loans()[0].Age.mean()
    scores = model.decision_function([ROW | {"Age": None}, ROW | {"Age": mean}])
    assert scores[0] == pytest.approx(scores[1])
    with pytest.warns(ogive.UnknownLevelWarning, match="'Home'.*None"):
        model.predict([ROW | {"Home": None}])


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        (pd.Series([1, 2]), pd.Series([1.0, 2.0])),
        (pd.Series([0.1, 2.0]), pl.Series([0.1, 2.0], dtype=pl.Float32)),
        (pd.Series([True, False]), pl.Series([True, False])),
        (
            pd.to_datetime(["2024-03-01", "2025-01-01"]),
            pl.Series([datetime.date(2024, 3, 1), datetime.date(2025, 1, 1)]),
        ),
        (pd.cut([1, 7], [0, 5, 10]), pd.Series(["(0, 5]", "(5, 10]"])),
        (pd.Series(["caf\u00e9", "tea"]), pl.Series(["cafe\u0301", "tea"])),
        (pd.Series([1, "1"]), pd.Series([1.0, "1"])),
    ],
)
def test_levels_match_by_value_and_survive_a_file(fitted, given, tmp_path):
    model = ogive.Ridge(categorical_features=["c"]).fit(pd.DataFrame({"c": fitted}), [0.0, 4.0])
    ogive.save(model, tmp_path / "model.json")
    table = given.rename("c").to_frame()
    assert_allclose(ogive.load_predictor(tmp_path / "model.json").predict(table), [1, 3])
    assert len(set(model.coef_names_)) == 2


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_nothing_but_none_is_missing(frame, model):
    row = ROW | {"Income": None, "Job": None}
    table = frame({name: [value] * 40 for name, value in row.items()})
    assert_allclose(model.decision_function(table), model.decision_function([row])[0])


def test_a_real_level_called_missing_has_a_name_of_its_own():
    X = pd.DataFrame({"Job": ["missing", None, "fixed"], "Job[fixed]": [1.0, 2.0, 4.0]})
    names = ogive.Ridge(missing="indicator").fit(X, [0, 1, 2]).coef_names_
    assert list(names) == ["Job[fixed]'", "Job['missing']", "Job[missing]", "Job[fixed]"]


def test_a_model_of_plain_numbers_takes_dicts_by_name():
    X, y = loans()
    model = ogive.Ridge().fit(X[["Age", "Income"]], y)
    assert model.predict([ROW]) == pytest.approx(model.coef_ @ [40, 1.5] + model.intercept_)
    with pytest.raises(ValueError, match="columns have no names"):
        ogive.Ridge().fit(X[["Age"]].to_numpy(), y).predict([ROW])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_many_rows_of_mixed_numbers_are_scored_in_place(frame):
    rng = np.random.default_rng(0)
    types = ["f8", "f4", "i8", "i4", "i2", "i1", "u1", "u2", "u8", "?"]
    columns = {dtype: (50 * rng.random(9000) - 0.5).round().astype(dtype) for dtype in types}
    matrix = np.column_stack(list(columns.values()))
    model = ogive.Ridge().fit(frame(columns), rng.standard_normal((9000, 2)))
    assert_allclose(model.predict(frame(columns)), matrix @ model.coef_.T + model.intercept_)
    columns["f4"][8500] = np.nan
    with pytest.raises(ValueError, match="NaN at row 8500, column 'f4'"):
        model.predict(frame(columns))


@pytest.mark.parametrize(
    "labels",
    [list("abc"), [0, 1, 2], [2020, 2021, 2022], pd.MultiIndex.from_product([["a"], [1, 2, 3]])],
)
def test_columns_in_another_order_are_refused_whatever_their_names(labels, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).standard_normal((20, 3)), columns=labels)
    ogive.save(ogive.Ridge().fit(X, X.sum(axis=1)), tmp_path / "model.json")
    path = ogive.solve_path(X, X.sum(axis=1), loss="squared", alphas=2)
    for fitted in (ogive.load(tmp_path / "model.json"), path):
        assert_allclose(fitted.predict(X), fitted.predict(pd.DataFrame(X.to_numpy())))
        for reversed_ in (X.iloc[:, ::-1], pa.table(X.iloc[:, ::-1].rename(columns=str))):
            with pytest.raises(ValueError, match="feature names should match"):
                fitted.predict(reversed_)


def test_a_file_and_a_pickle_keep_the_whole_model(model, tmp_path):
    X, score = loans(gaps=True)
    ogive.save(model, tmp_path / "model.json")
    for copy in (ogive.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy.categories_ == model.categories_
        assert_array_equal(copy.coef_names_, model.coef_names_)
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert_array_equal(copy.fit(X, score > 0).coef_, model.coef_)
    predictor = pickle.loads(pickle.dumps(model.predictor()))
    assert_array_equal(predictor.predict_proba(X), model.predict_proba(X))


def test_a_saved_model_scores_dicts_with_numpy_alone(model, tmp_path):
    ogive.save(model, tmp_path / "model.json")
    rows = [ROW, ROW | {"Income": None, "Job": None}] * 20
    script = f"""
import json, sys
sys.modules.update(dict.fromkeys(["scipy", "sklearn", "narwhals", "pandas", "threadpoolctl"]))
import ogive
predictor, rows = ogive.load_predictor(sys.argv[1]), {rows!r}
print(json.dumps([predictor.predict_proba(rows[:n])[:2].tolist() for n in (2, 40)]))
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.json"])
    assert_allclose(json.loads(output), [model.predict_proba(pd.DataFrame(rows[:2]))] * 2)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("levels", [None, ["fixed", "free"], None, ["own", "rent"]]),
        ("levels", [None, ["fixed", "free", "free"], None, ["own", "rent"]]),
        ("levels", [None, "abc", None, ["own", "rent"]]),
        ("means", [None] * 4),
        ("means", ["1.5", None, 40, None]),
        ("columns", ["Age", "Job", "Income", "Home"]),
        ("indicators", [True, True, False]),
        ("allows_missing", "yes"),
    ],
)
def test_a_file_whose_encoding_does_not_fit_is_refused(model, field, value, tmp_path):
    path = tmp_path / "model.json"
    ogive.save(model, path)
    document = json.loads(path.read_text(encoding="ascii"))
    document["fitted"]["encoding_"]["fields"][field] = value
    path.write_text(json.dumps(document), encoding="ascii")
    with pytest.raises(ValueError, match="Cannot load"):
        ogive.load_predictor(path)


def test_scikit_learns_class_cannot_stand_in(model):
    with pytest.raises(ValueError, match="would lose the levels and means"):
        model.to_sklearn()
