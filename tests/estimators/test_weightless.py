"""A class that has no weight stays in classes_, and is never predicted."""

import numpy as np
import pytest
from estimators.samples import allow_grid_edge, classification
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier

from ogive import LogisticRegression, LogisticRegressionCV

pytestmark = allow_grid_edge
every_model = pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LogisticRegression(alpha=0),
        LogisticRegression(fit_intercept=False, class_weight="balanced"),
        LogisticRegressionCV(cv=3),
        LogisticRegressionCV(Cs=[1.0], cv=3, refit=False, scoring="neg_brier_score"),
    ],
    ids=repr,
)


@every_model
def test_the_other_classes_are_fitted_as_if_it_were_not_there(model):
    X, y = classification(200, n_classes=4)
    weighted = clone(model).fit(X, y, sample_weight=y != 1)
    dropped = clone(model).fit(X[y != 1], y[y != 1])
    assert weighted.classes_.tolist() == [0, 1, 2, 3]
    assert not weighted.coef_[1].any()
    assert np.isfinite(weighted.predict_log_proba(X)).all()
    assert weighted.predict_proba(X)[:, 1].max() < 1e-12
    if not hasattr(model, "cv"):  # whose folds differ
        assert_allclose(
            weighted.predict_proba(X)[:, [0, 2, 3]], dropped.predict_proba(X), atol=1e-5
        )


def test_it_stays_last_when_all_the_other_scores_are_very_low():
    X, y = classification(n_classes=3)
    model = LogisticRegression(fit_intercept=False, bounds=(-9, -1), class_weight={1: 0})
    X = np.column_stack([X, np.full(len(y), 100.0)])
    assert model.fit(X, y).decision_function(X)[:, [0, 2]].max() < -50
    assert model.predict_proba(X)[:, 1].max() < 1e-12


@every_model
@pytest.mark.parametrize(("n_classes", "left"), [(2, 0), (2, 1), (3, 1)])
def test_the_only_class_with_weight_is_always_predicted(model, n_classes, left):
    X, y = classification(n_classes=n_classes)
    with pytest.warns(UserWarning, match=f"weights leave only one class, {left},"):
        model = clone(model).fit(X, y, sample_weight=y == left)
    assert_array_equal(model.classes_, np.arange(n_classes))
    assert not model.coef_.any()
    assert model.predict_proba(X)[:, left].min() > 1 - 1e-12
    assert "converged" in str(model.summary())


@pytest.mark.filterwarnings("ignore:The weights leave only one class")
def test_with_one_class_left_the_input_is_still_checked():
    X, y = classification()
    X[3, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 3"):
        LogisticRegression(class_weight={1: 0}).fit(X, y)
    with pytest.raises(ValueError, match="leave no class"):
        LogisticRegression(class_weight={0: 0, 1: 0}).fit(X, y)


def test_bagging_survives_resamples_that_miss_every_positive():
    X = classification(300)[0]
    y = X[:, 0] >= np.sort(X[:, 0])[-3]
    with pytest.warns(UserWarning, match="only one class"):
        bag = BaggingClassifier(LogisticRegression(), 100, random_state=0).fit(X, y)
    risk = bag.predict_proba(X)[:, 1]
    assert risk[y].min() > np.quantile(risk, 0.95)
