import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

from ogive._model.predictor import Predictor

X = np.random.default_rng(0).standard_normal((50, 2))
BINARY = {"coef": [[1.0, -2.0]], "intercept": [0.5], "classes": ["no", "yes"]}
THREE = {"coef": [[1.0, 0], [0, 1], [-1, -1]], "intercept": [0, 0.1, 0.2], "classes": [3, 5, 7]}
SCORES = X @ [1, -2] + 0.5


@pytest.mark.parametrize("hold", [np.asarray, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_two_classes_follow_the_sigmoid(hold):
    predictor = Predictor(**BINARY)
    probabilities = special.expit(np.column_stack([-SCORES, SCORES]))
    assert_allclose(predictor.decision_function(hold(X)), SCORES)
    assert_allclose(predictor.predict_proba(hold(X)), probabilities)
    assert_allclose(predictor.predict_log_proba(hold(X)), np.log(probabilities))
    assert_array_equal(predictor.predict(hold(X)), np.where(SCORES > 0, "yes", "no"))


def test_several_classes_follow_the_softmax():
    predictor = Predictor(**THREE)
    scores = X @ np.transpose(THREE["coef"]) + THREE["intercept"]
    assert_allclose(predictor.predict_proba(X), special.softmax(scores, axis=1))
    assert_allclose(predictor.predict_log_proba(X), special.log_softmax(scores, axis=1))
    assert_array_equal(predictor.predict(X), 3 + 2 * scores.argmax(axis=1))


def test_log_probabilities_keep_their_digits_at_extreme_scores():
    binary = Predictor(coef=[[1.0]], intercept=[0.0], classes=[0, 1])
    assert_allclose(binary.predict_log_proba([[-80], [800]]), [[-np.exp(-80), -80], [-800, 0]])
    three = Predictor(coef=[[0.0], [1], [10]], intercept=[0, 0, 0], classes=[0, 1, 2])
    assert_allclose(three.predict_log_proba([[-80]]), [[-np.exp(-80), -80, -800]])


@pytest.mark.parametrize("threshold", [0.0, 0.2, 0.5, 0.9, 1.0])
def test_the_second_class_needs_a_probability_above_the_threshold(threshold):
    predicted = Predictor(**BINARY, threshold=threshold).predict(X)
    assert_array_equal(predicted == "yes", special.expit(SCORES) > threshold)


def test_a_tie_goes_to_the_first_class():
    assert Predictor(**BINARY).predict([[-0.5, 0.0]]).tolist() == ["no"]


@pytest.mark.parametrize("shape", [(2,), (1, 2), (3, 2)])
def test_a_regressor_predicts_in_the_shape_of_its_targets(shape):
    coef = np.arange(np.prod(shape)).reshape(shape)
    predictor = Predictor(coef=coef, intercept=1.5)
    assert_allclose(predictor.predict(X), X @ coef.T + 1.5)
    for method in (predictor.predict_proba, predictor.predict_log_proba):
        with pytest.raises(TypeError, match="no probabilities"):
            method(X)


@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "predict_log_proba", "decision_function"]
)
def test_every_method_checks_its_input(method):
    call = getattr(Predictor(**BINARY, feature_names=["a", "b"], needs_offset=True), method)
    shifted = getattr(Predictor(**BINARY | {"intercept": [2.5]}), method)
    offset = np.full(50, 2.0)
    assert call(X, offset).ravel().tolist() == pytest.approx(shifted(X).ravel().tolist())
    with pytest.raises(ValueError, match="fitted with an offset"):
        call(X)
    with pytest.raises(ValueError, match="features"):
        call(X[:, :1], offset)
    with pytest.raises(ValueError, match="NaN"):
        call(np.where(X > 1, np.nan, X), offset)
    for frame in (pd.DataFrame, pl.DataFrame):
        with pytest.raises(ValueError, match="'b', but was 'a'"):
            call(frame({"b": X[:, 1], "a": X[:, 0]}), offset)


def test_it_is_frozen_and_detached_from_its_source():
    coef = np.array(BINARY["coef"])
    predictor = Predictor(**BINARY | {"coef": coef})
    coef[:] = 0
    assert_allclose(predictor.decision_function(X), SCORES)
    with pytest.raises(dataclasses.FrozenInstanceError):
        predictor.threshold = 0.1
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(predictor)).coef[0] = 1


def test_a_pickle_is_plain_data_that_loads_with_numpy_alone():
    content = pickle.dumps(Predictor(**BINARY, threshold=0.9))
    assert b"Scorer" not in content
    script = (
        "import pickle, sys; predictor = pickle.load(sys.stdin.buffer);"
        "print(*predictor.predict([[1, 0], [2, 0]]), *{'scipy', 'sklearn'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=content)
    assert output.split() == [b"no", b"yes"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (BINARY | {"coef": [[np.inf, 0]]}, "finite"),
        (BINARY | {"coef": []}, "not empty"),
        (BINARY | {"intercept": [0, 1]}, "intercept has shape"),
        (BINARY | {"classes": [0, 1, 2]}, "3 classes"),
        (BINARY | {"classes": [1, 1]}, "distinct"),
        (BINARY | {"feature_names": ["a"]}, "2 feature names"),
        (BINARY | {"threshold": np.nan}, "between 0 and 1"),
        (THREE | {"threshold": 0.3}, "two classes"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        Predictor(**fields)
