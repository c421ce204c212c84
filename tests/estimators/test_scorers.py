"""Held-out scores and `score` are one measure, whatever the labels and the rows at hand."""

import numpy as np
import pytest
import sklearn
from estimators.samples import allow_grid_edge, classification
from numpy.testing import assert_allclose
from sklearn import datasets, metrics

from ogive import LogisticRegression, LogisticRegressionCV

pytestmark = allow_grid_edge
X, Y = classification()
HALVES = [(np.arange(60), np.arange(60, 120))]


def test_by_default_log_loss_chooses_and_score_is_accuracy():
    model = LogisticRegressionCV().fit(X, Y)
    by_loss = LogisticRegressionCV(scoring="neg_log_loss").fit(X, Y)
    assert np.array_equal(model.scores_, by_loss.scores_)
    assert model.score(X, Y) == metrics.accuracy_score(Y, model.predict(X))
    assert by_loss.score(X, Y) == pytest.approx(-metrics.log_loss(Y, model.predict_proba(X)))


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score", "recall"])
def test_rows_of_one_class_can_be_scored(scoring):
    model = LogisticRegressionCV(Cs=[1.0], scoring=scoring).fit(X, Y)
    p = model.predict_proba(X[Y == 1])[:, 1]
    each = {"neg_log_loss": np.log(p), "neg_brier_score": -((1 - p) ** 2), "recall": p > 0.5}
    assert model.score(X[Y == 1], Y[Y == 1]) == pytest.approx(each[scoring].mean())


@pytest.mark.parametrize("scoring", ["top_k_accuracy", metrics.get_scorer("top_k_accuracy")])
def test_a_test_fold_may_lack_a_class(scoring):
    X, y = classification(n_classes=4)
    test = 60 + np.flatnonzero(y[60:] != 2)
    model = LogisticRegressionCV(Cs=[1.0], scoring=scoring, cv=[(np.arange(60), test)]).fit(X, y)
    ranked = LogisticRegression().fit(X[:60], y[:60]).decision_function(X[test]).argsort(axis=1)
    assert model.scores_.item() == pytest.approx((ranked[:, 2:] == y[test, None]).any(1).mean())


@pytest.mark.parametrize("classes", [["no", "yes"], [1, 2], [-1, 0]])
@pytest.mark.parametrize("scoring", ["recall", metrics.make_scorer(metrics.recall_score)])
def test_the_second_class_is_the_positive_one(classes, scoring):
    labels = np.array(classes)[Y]
    model = LogisticRegressionCV(Cs=[1.0], scoring=scoring, cv=HALVES).fit(X, labels)
    predicted = LogisticRegression().fit(X[:60], Y[:60]).predict(X[60:])
    assert model.scores_.item() == pytest.approx(predicted[Y[60:] == 1].mean())
    assert model.score(X, labels) == pytest.approx((model.predict(X[Y == 1]) == classes[1]).mean())


def test_a_positive_label_that_the_user_chose_stands():
    scoring = metrics.make_scorer(metrics.recall_score, pos_label="no")
    labels = np.array(["no", "yes"])[Y]
    model = LogisticRegressionCV(Cs=[1.0], scoring=scoring).fit(X, labels)
    assert model.score(X, labels) == pytest.approx((model.predict(X[Y == 0]) == "no").mean())


KINDS = [
    np.array([b"a", b"b"]),
    np.array([3, 7], dtype=object),
    np.array([0.5, 1.5]),
    np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[ns]"),
    np.array(["a", "b"], dtype=getattr(np.dtypes, "StringDType", lambda: str)()),
]


@pytest.mark.parametrize("classes", KINDS, ids=lambda classes: str(classes.dtype))
@pytest.mark.parametrize("scoring", ["auto", "f1", "neg_log_loss"])
def test_what_fit_takes_score_takes(classes, scoring):
    model, weights = LogisticRegressionCV(Cs=[1.0], scoring=scoring), np.arange(len(Y))
    expected = model.fit(X, Y).score(X, Y, weights)
    assert model.fit(X, classes[Y]).score(X, classes[Y], weights) == expected


def test_an_unseen_label_is_a_miss_and_another_kind_of_label_is_an_error():
    model = LogisticRegressionCV(Cs=[1.0]).fit(X, Y)
    assert model.score(X, Y + 5) == 0
    with pytest.raises(ValueError, match="labels such as '0', but the model's classes"):
        model.score(X, Y.astype(str))
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        model.score(X, Y[1:])
    with pytest.raises(ValueError, match="label 2, which is not among classes_"):
        model.set_params(scoring="f1").score(X, 2 * Y)


def test_held_out_rows_carry_the_class_weights():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 300))
    y = X[:, :3].sum(axis=1) + rng.logistic(size=1000) > 3.9
    model = LogisticRegressionCV(l1_ratios=[1], mean_alphas=12, class_weight="balanced").fit(X, y)
    assert model.coef_[0, :3].all()
    assert np.count_nonzero(model.coef_) < 30


@pytest.mark.parametrize("routing", [False, True])
def test_a_scorer_object_gets_the_class_weights(routing):
    options = {"Cs": [1.0], "cv": HALVES, "class_weight": {1: 4}}
    expected = LogisticRegressionCV(scoring="accuracy", **options).fit(X, Y).scores_
    with sklearn.config_context(enable_metadata_routing=routing):
        scorer = metrics.make_scorer(metrics.accuracy_score)
        scorer = scorer.set_score_request(sample_weight=True) if routing else scorer
        assert_allclose(LogisticRegressionCV(scoring=scorer, **options).fit(X, Y).scores_, expected)
    with pytest.warns(UserWarning, match="scoring takes no sample_weight"):
        LogisticRegressionCV(scoring=lambda model, X, y: model.score(X, y), **options).fit(X, Y)


@pytest.mark.parametrize("weight", [None, 0.1])
@pytest.mark.parametrize("scoring", ["accuracy", "f1_micro"])
def test_a_tie_goes_to_the_first_of_the_grid(scoring, weight):
    X, y = datasets.make_classification(200, 8, random_state=12)
    model = LogisticRegressionCV(Cs=10, scoring=scoring).fit(X, y, weight)
    right = np.rint(model.scores_[:, 0] * 40).sum(axis=0)
    assert np.count_nonzero(right == right.max()) > 1
    assert model.Cs_[right.argmax()] == model.C_
