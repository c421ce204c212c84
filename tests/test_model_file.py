import dataclasses
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import special
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import ogive
from ogive._model.model_file import CLASSIFIERS, ESTIMATORS

VERSION_1 = Path(__file__).parent / "fixtures" / "model_v1.json"
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((120, 3)), columns=["type", 'größe "cm"', "<b>\n"])
TARGET = X.to_numpy() @ [2.0, -1.0, 0.0] + RNG.logistic(size=120)
CODES = (TARGET > 0).astype(int)
readers = pytest.mark.parametrize("read", [ogive.load, ogive.load_predictor])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def plain(value):
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else value


def check_round_trip(model, path, **predict_options):
    ogive.save(model, path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    loaded = ogive.load(path)
    assert type(loaded) is type(model)
    for name, value in vars(model).items():
        if not name.startswith("_"):
            assert_equal(plain(getattr(loaded, name)), plain(value), err_msg=name)
    expected = model.predict(X, **predict_options)
    for copy in (loaded, ogive.load_predictor(path), pickle.loads(pickle.dumps(loaded))):
        predicted = copy.predict(X, **predict_options)
        assert_array_equal(predicted, expected, strict=True)
    assert str(loaded.summary()) == str(model.summary())
    return loaded


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.filterwarnings("ignore:The best penalty")
def test_every_estimator_comes_back_exactly(name, path):
    check_round_trip(getattr(ogive, name)().fit(X, CODES if name in CLASSIFIERS else TARGET), path)


def test_several_classes_and_several_targets_come_back(path):
    check_round_trip(ogive.LogisticRegression().fit(X, np.digitize(TARGET, [-1, 1])), path)
    check_round_trip(ogive.Ridge(alpha=0).fit(X, np.outer(TARGET, [1, 2])), path)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["1", "inf"]),
        np.array(["ja", "né"], dtype=object),
        np.array([False, True]),
        np.array([-1, 1], dtype=np.int8),
        np.array([2**63, 2**63 + 1], dtype=np.uint64),
        np.array([0, 1], dtype=np.float32),
        pd.array([2**53, 2**53 + 1], dtype="Int64"),
        pd.array([False, True], dtype="boolean"),
        pd.Categorical(["a", "b"]),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_keep_their_values_and_kind(classes, path):
    loaded = check_round_trip(ogive.LogisticRegression().fit(X, classes[CODES]), path)
    assert loaded.classes_.tolist() == list(classes)


@pytest.mark.parametrize(
    "parameters",
    [
        {"C": np.inf, "threshold": 0.2},
        {"bounds": {"type": (-np.inf, 0.5)}, "penalty_factor": {"<b>\n": 0}},
        {"bounds": (np.array([-np.inf, 0, 0]), np.inf), "class_weight": {0: 2, np.int64(1): 1}},
        {"solver": ogive.GradientDescent(0.5, 0.9), "tol": 0, "max_iter": 5, "keep_history": True},
    ],
)
def test_parameters_come_back_and_refit_to_the_same_model(parameters, path):
    model = ogive.LogisticRegression(**parameters).fit(X, CODES)
    assert_array_equal(check_round_trip(model, path).fit(X, CODES).coef_, model.coef_)


def test_the_need_for_an_offset_comes_back(path):
    check_round_trip(ogive.Lasso(0.1).fit(X, TARGET, offset=CODES), path, offset=CODES)
    for copy in (ogive.load(path), ogive.load_predictor(path)):
        with pytest.raises(ValueError, match="offset"):
            copy.predict(X)


def test_a_stock_splitter_is_kept_and_a_function_is_left_out_with_a_warning(path):
    cv = KFold(3, shuffle=True, random_state=4)
    model = ogive.LogisticRegressionCV(mean_alphas=[0.01], cv=cv, scoring=lambda *_: 0.0).fit(
        X, CODES
    )
    with pytest.warns(UserWarning, match="scoring is not saved"):
        ogive.save(model, path)
    loaded = ogive.load(path)
    assert repr(loaded.cv) == repr(cv)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_sparse_model_makes_a_small_file(path):
    wide = np.column_stack([np.zeros((120, 20_000)), X])
    model = ogive.Lasso(0.1).fit(wide, TARGET)
    ogive.save(model, path)
    assert path.stat().st_size < 2000
    assert_array_equal(ogive.load(path).coef_, model.coef_)


@readers
def test_a_version_1_file_still_loads(read):
    model = read(VERSION_1)
    rows = pd.DataFrame([[0.0, 9, 9, 9], [0.5, 9, 9, 9]], columns=["dose", "age", "<b>", "größe"])
    scores = 0.32506529266534867 + 1.0265363812722657 * rows.dose
    assert_allclose(model.predict_proba(rows)[:, 1], special.expit(scores), rtol=1e-15)
    assert model.predict(rows).tolist() == ["ill", "well"]
    assert model.threshold == 0.6


def test_load_predictor_imports_only_numpy():
    script = (
        "import sys, ogive; ogive.load_predictor(sys.argv[1]).predict_proba([[0, 0, 0, 0]]);"
        "print({'scipy', 'sklearn', 'pandas', 'threadpoolctl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, VERSION_1]).strip() == b"set()"


@readers
def test_every_truncation_is_refused(read, path):
    content = VERSION_1.read_bytes().strip()
    for length in range(0, len(content), 37):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"model\.json: it is truncated"):
            read(path)


def write_changed(path, place, value):
    node = document = json.loads(VERSION_1.read_bytes())
    *parents, last = place.split(".")
    for key in parents:
        node = node[key]
    node[last] = value
    path.write_text(json.dumps(document))


@readers
@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("format", "other", "not an ogive model"),
        ("version", 3, "version 3.*Upgrade"),
        ("version", "1", "not a format version"),
        ("estimator", "save", "not one of ogive's estimators"),
        ("fitted", {}, "is missing"),
        ("fitted.n_features_in_", 5, "4 coefficients for 5"),
        ("fitted.needs_offset_", None, "true or false"),
        ("fitted.classes_", None, "no classes"),
        ("fitted.classes_", ["a", "b", "c"], "3 classes"),
        ("fitted.intercept_", None, "finite"),
        ("fitted.intercept_.values", [np.nan], "not strict JSON"),
        ("fitted.intercept_.values", [1.0, 2.0], "has 2 values"),
        ("fitted.coef_.values", ["1"], "holds something else"),
        ("fitted.coef_.values", [{"type": "float", "value": "inf"}], "finite"),
        ("fitted.coef_.indices", [4], "stay inside"),
        ("fitted.coef_.indices", [-1], "stay inside"),
        ("fitted.coef_.shape", [10**6, 10**6], "too large"),
        ("fitted.coef_.dtype", "V8", "unknown dtype"),
        ("fitted.coef_.type", "Path", "unknown type"),
        ("parameters.threshold", 7, "threshold"),
    ],
)
def test_an_inconsistent_or_newer_file_is_refused(read, path, place, value, message):
    write_changed(path, place, value)
    with pytest.raises(ValueError, match=message):
        read(path)


@pytest.mark.parametrize("place", ["fitted.predict", "fitted.__class__", "parameters.unknown"])
def test_a_file_can_set_only_parameters_and_fitted_attributes(place, path):
    write_changed(path, place, 1)
    with pytest.raises(ValueError, match=place.split(".")[1]):
        ogive.load(path)


def test_a_failed_save_leaves_the_old_file_and_no_litter(path, monkeypatch):
    def disk_full(_):
        raise OSError("No space left on device")

    model = ogive.Ridge().fit(X, TARGET)
    path.write_text("old")
    with pytest.raises(NotFittedError):
        ogive.save(ogive.Ridge(), path)
    with pytest.raises(TypeError, match="got a Pipeline"):
        ogive.save(make_pipeline(model), path)
    with pytest.raises(OSError, match="not a regular file"):
        ogive.save(model, path.parent)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        ogive.save(model, path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_saving_again_keeps_links_and_permissions(path):
    path.touch(mode=0o600)
    link = path.with_name("latest.json")
    link.symlink_to(path)
    ogive.save(ogive.Ridge().fit(X, TARGET), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert type(ogive.load(path)) is ogive.Ridge


def test_a_kept_path_comes_back(path):
    model = ogive.LogisticRegressionCV(mean_alphas=[0.1, 0.01], keep_path=True).fit(X, CODES)
    ogive.save(model, path)
    loaded = ogive.load(path)
    assert_array_equal(loaded.path_.predict(X), model.path_.predict(X))
    assert_array_equal(loaded.standardized_coef_, model.standardized_coef_)
    assert not hasattr(loaded.set_params(keep_path=False).fit(X, CODES), "path_")
