"""Leaving ogive: as scikit-learn's classes, or as a pickle for another version."""

import pickle

import numpy as np
import pandas as pd
import pytest
from estimators.samples import classification
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.exceptions import InconsistentVersionWarning, NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ogive

X, Y = classification()


def test_a_nested_pipeline_is_converted_and_left_as_it_was():
    selector = make_pipeline(StandardScaler(), SelectFromModel(ogive.Lasso(0.05)))
    pipeline = make_pipeline(selector, "passthrough", ogive.LogisticRegression()).fit(X, Y)
    before, converted = pickle.dumps(pipeline), ogive.to_sklearn(pipeline)
    assert type(converted[-1]) is linear_model.LogisticRegression
    assert b"ogive" not in pickle.dumps(converted)
    assert_allclose(converted.predict_proba(X), pipeline.predict_proba(X))
    converted.fit(2 * X, Y)
    assert pickle.dumps(pipeline) == before


def test_an_estimator_alone_is_converted_as_by_its_method():
    model = ogive.LinearRegression().fit(X, Y)
    assert type(ogive.to_sklearn(model)) is linear_model.LinearRegression
    assert_allclose(ogive.to_sklearn(model).predict(X), model.predict(X))


def test_what_would_predict_something_else_is_refused():
    pipeline = make_pipeline(StandardScaler(), ogive.LogisticRegression(threshold=0.2))
    with pytest.raises(NotFittedError):
        ogive.to_sklearn(pipeline)
    with pytest.raises(ValueError, match="would lose threshold"):
        ogive.to_sklearn(pipeline.fit(X, Y))
    with pytest.raises(TypeError, match="not Predictor"):
        ogive.to_sklearn(pipeline[-1].predictor())


def test_a_pickle_from_another_version_warns_and_loads():
    model = ogive.LogisticRegression().fit(X, Y)
    version = ogive.__version__
    other = "9" * len(version)
    for value, category in ((model, InconsistentVersionWarning), (model.predictor(), UserWarning)):
        pickled = pickle.dumps(value).replace(version.encode(), other.encode())
        with pytest.warns(category, match=f"version {other}, and this is version {version}"):
            assert_array_equal(pickle.loads(pickled).predict(X), model.predict(X))


def test_every_class_that_a_user_may_pickle_has_a_public_path():
    descent = ogive.LogisticRegression(solver=ogive.GradientDescent(), tol=0, max_iter=2).fit(X, Y)
    results = [ogive.solve(X, Y, alpha=0.1), ogive.solve_path(X, Y, alphas=np.array([0.1]))]
    table = ogive.Ridge().fit(pd.DataFrame({"a": X[:, 0], "b": np.where(Y, "u", "v")}), X[:, 1])
    wide = ogive.LogisticRegressionCV(Cs=[0.1], l1_ratios=[1]).fit(np.pad(X, [(0, 0), (0, 900)]), Y)
    for value in (table, table.predictor(), wide, descent, descent.predictor(), *results):
        assert b"ogive." not in pickle.dumps(value)
