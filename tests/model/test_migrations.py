"""Files that the first release wrote, against what that release said of the same models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimators.samples import allow_grid_edge
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import ogive

FOLDER = Path(__file__).parents[1] / "fixtures" / "format_1"
DATA, RESULTS = json.loads((FOLDER / "expected.json").read_text()).values()
X = pd.DataFrame(DATA["X"])
every_file = pytest.mark.parametrize("name", RESULTS)


def arguments(name):
    return {argument: np.array(DATA[key]) for argument, key in RESULTS[name]["arguments"].items()}


def predictions(model, name, rows=X[:5]):
    offset = arguments(name).get("offset")
    predict = model.predict_proba if name.startswith("logistic") else model.predict
    return predict(rows, None if offset is None else offset[:5])


def saved(name):
    document = json.loads((FOLDER / f"{name}.json").read_text())
    assert document["version"] == 1
    return document


@every_file
@pytest.mark.parametrize("read", [ogive.load, ogive.load_predictor])
def test_predicts_as_it_did_and_a_number_stays_a_number(name, read):
    model, expected = read(FOLDER / f"{name}.json"), RESULTS[name]["predicted"]
    assert_allclose(predictions(model, name), expected, rtol=1e-13)
    as_category = X.astype({"site": "category"})[:5]
    assert_allclose(predictions(model, name, as_category), expected, rtol=1e-13)


@every_file
def test_is_whole_and_scores_as_it_did(name):
    model, document = ogive.load(FOLDER / f"{name}.json"), saved(name)
    assert all(hasattr(model, key) for key in document["fitted"])
    assert model.score(X, **arguments(name)) == pytest.approx(RESULTS[name]["score"], rel=1e-12)
    assert "dose" in str(model.summary())


@every_file
@allow_grid_edge
def test_refits_to_the_same_model(name):
    model = ogive.load(FOLDER / f"{name}.json")
    again = clone(model).fit(X, **arguments(name))
    assert_allclose(again.coef_, model.coef_, atol=1e-3)  # what tol=1e-7 on the objective allows
    for key in ("alpha_", "mean_alpha_", "C_", "l1_ratio_", "alphas_", "mean_alphas_", "Cs_"):
        if hasattr(again, key):
            assert_allclose(getattr(model, key), getattr(again, key), rtol=1e-6, err_msg=key)


@every_file
def test_is_saved_again_in_the_current_format(name, tmp_path):
    model, path = ogive.load(FOLDER / f"{name}.json"), tmp_path / "model.json"
    ogive.save(model, path)
    assert json.loads(path.read_text())["version"] == 2
    again = ogive.load(path)
    assert repr(again) == repr(model)
    assert_array_equal(again.alpha_, model.alpha_)
    assert_array_equal(predictions(again, name), predictions(model, name))


def test_the_old_alpha_becomes_mean_alpha():
    model = ogive.load(FOLDER / "logistic_alpha.json")
    assert (model.alpha, model.mean_alpha, model.mean_alpha_) == (None, 0.05, 0.05)
    assert model.alpha_ == pytest.approx(0.05 * sum(DATA["weights"]))
    search = ogive.load(FOLDER / "logistic_cv_alphas.json")
    assert (search.alphas, search.mean_alphas) == (None, [0.3, 0.01, 0])
    assert search.scoring == "neg_log_loss"


def test_bounds_whose_names_were_lost_are_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="set bounds again before you refit"):
        model = ogive.load(FOLDER / "series_bounds.json")
    assert model.bounds is None
    assert model.coef_.tolist() == saved("series_bounds")["fitted"]["coef_"]["values"]
