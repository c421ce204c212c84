import threading
import tracemalloc

import numpy as np
import pytest
import sklearn
from estimators.samples import (
    allow_grid_edge,
    assert_same,
    classification,
    counts,
    every_storage,
    regression,
    sample_for,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, metrics
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline

import ogive
from ogive import LogisticRegression, LogisticRegressionCV
from ogive._selection import GridEdgeWarning

pytestmark = allow_grid_edge

ALPHAS = [0.5, 0.003, 0.05]
FOLDED = [
    LogisticRegressionCV(mean_alphas=5, l1_ratios=[0, 1], cv=3, class_weight="balanced"),
    ogive.ElasticNetCV(alphas=5, l1_ratio=[0.3, 1], cv=3, standardize=True),
    ogive.RidgeCV(cv=3),
]
every_folded = pytest.mark.parametrize("model", FOLDED, ids=lambda model: type(model).__name__)


def loop_over_folds(plain, X, y, splits, score, weights=None, offset=None):
    """Scores of shape (n_folds, n_alphas), from separate fits to copies of the rows."""

    def rows(values, at):
        return None if values is None else values[at]

    def one(alpha, train, test):
        plain.set_params(**{"mean_alpha" if is_classifier(plain) else "alpha": alpha})
        plain.fit(X[train], y[train], rows(weights, train), rows(offset, train))
        predict = getattr(plain, "predict_proba", plain.predict)
        return score(y[test], predict(X[test], rows(offset, test)), rows(weights, test))

    return np.array([[one(alpha, *split) for alpha in ALPHAS] for split in splits])


def log_likelihood(y, probabilities, weights):
    return np.average(np.log(probabilities[np.arange(len(y)), y]), weights=weights)


@every_storage
@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_scores_equal_a_plain_loop_so_nothing_leaks(store, n_classes):
    X, y = classification(n_classes=n_classes)
    X[:40] *= 5  # the folds' deviations then differ
    weights, offset = counts(len(y)), X[:, 4] / 3 if n_classes == 2 else X[:, 2:] / 3
    splits, options = list(KFold(3).split(X)), {"standardize": True, "class_weight": "balanced"}
    model = LogisticRegressionCV(mean_alphas=ALPHAS, l1_ratios=[0.5], cv=splits, **options)
    model.fit(store(X), y, weights, offset)
    plain = LogisticRegression(l1_ratio=0.5, standardize=True)
    weights = weights * weights.sum() / (n_classes * np.bincount(y, weights))[y]
    expected = loop_over_folds(plain, X, y, splits, log_likelihood, weights, offset)
    assert_allclose(model.scores_[:, 0], expected, rtol=1e-6)
    assert model.mean_alpha_ == ALPHAS[expected.mean(axis=0).argmax()]
    plain.set_params(mean_alpha=model.mean_alpha_).fit(X, y, weights, offset)
    assert_allclose(model.coef_, plain.coef_, atol=1e-6)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error", "r2"])
def test_lasso_scores_equal_a_plain_loop_with_repeated_rows(scoring):
    X, y = regression()
    rng = np.random.default_rng(0)
    splits = [(rng.integers(0, 80, 90), rng.integers(80, 120, 30)) for _ in range(3)]
    weights, offset = counts(len(y)), X[:, 0] ** 2
    metric, sign = {
        None: (metrics.mean_squared_error, 1),
        "neg_mean_absolute_error": (metrics.mean_absolute_error, 1),
        "r2": (metrics.r2_score, -1),
    }[scoring]
    model = ogive.LassoCV(alphas=ALPHAS, cv=splits, scoring=scoring).fit(X, y, weights, offset)
    expected = loop_over_folds(
        ogive.Lasso(), X, y, splits, lambda y, p, w: metric(y, p, sample_weight=w), weights, offset
    )
    assert_allclose(model.mse_path_, sign * expected.T[[0, 2, 1]], rtol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"scoring": "neg_log_loss", "Cs": 5},
        {"scoring": "neg_log_loss", "Cs": [3.0, 0.1, 1.0], "refit": False},
        {"scoring": None, "Cs": [0.01, 1.0], "fit_intercept": False},
        {"scoring": "balanced_accuracy", "Cs": [0.01, 1.0]},
    ],
    ids=str,
)
def test_logistic_equals_scikit_learn(options, n_classes):
    X, y = classification(n_classes=n_classes)
    y, weights = np.array(["a", "b", "c"])[y], counts(len(y)) + 1.0
    ours = LogisticRegressionCV(cv=3, **options).fit(X, y, weights)
    theirs = linear_model.LogisticRegressionCV(
        cv=3, l1_ratios=(0.0,), solver="newton-cg", tol=1e-10, use_legacy_attributes=False
    )
    theirs.set_params(**options).fit(X, y, weights)
    for name in ("Cs_", "C_", "l1_ratio_", "l1_ratios_", "scores_", "coefs_paths_", "coef_"):
        assert_same(getattr(ours, name), getattr(theirs, name), atol=1e-5)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-6)
    loss = "logistic" if n_classes == 2 else "multinomial"
    point = np.unique(y, return_inverse=True)[1], ours.coef_, ours.intercept_
    objective = ogive.reference.objective(
        X, *point, loss=loss, alpha=ours.mean_alpha_, sample_weight=weights
    )
    assert ours.objective_ == pytest.approx(objective)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LassoCV", {}),
        ("LassoCV", {"alphas": ALPHAS, "fit_intercept": False}),
        ("LassoCV", {"alphas": 6, "positive": True, "eps": 0.01}),
        ("ElasticNetCV", {"alphas": 6, "l1_ratio": [0.2, 0.9]}),
        ("ElasticNetCV", {"alphas": ALPHAS, "l1_ratio": [0.2, 0.9]}),
    ],
    ids=str,
)
def test_lasso_and_elastic_net_equal_scikit_learn(name, options):
    X, y = regression()
    weights = counts(len(y))
    ours = getattr(ogive, name)(**options).fit(X, -y, weights)
    theirs = getattr(linear_model, name)(tol=1e-12, **options).fit(X, -y, weights)
    for attribute in ("alphas_", "alpha_", "mse_path_", "coef_", "intercept_"):
        assert_same(getattr(ours, attribute), getattr(theirs, attribute), atol=1e-7)
    assert ours.l1_ratio_ == getattr(theirs, "l1_ratio_", 1.0)


@pytest.mark.parametrize("n_targets", [1, 2])
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_ridge_on_folds_equals_scikit_learn(scoring, n_targets):
    X, y = regression()
    y, weights = y if n_targets == 1 else np.c_[y, X[:, 4] + y**2], counts(len(y))
    options = {"alphas": [0.0, 10.0, 300.0], "cv": 3, "scoring": scoring}
    ours = ogive.RidgeCV(**options).fit(X, y, weights)
    theirs = linear_model.RidgeCV(**options).fit(X, y, weights)
    for name in ("alpha_", "best_score_", "coef_", "intercept_"):
        assert_same(getattr(ours, name), getattr(theirs, name), atol=1e-9)


@every_folded
def test_weight_k_equals_k_copies(model):
    X, y = sample_for(model)
    weights, folds = counts(len(y)), np.arange(len(y)) % 4
    weights[folds == 3] = 0  # a fold that holds out nothing
    rows = np.repeat(np.arange(len(y)), weights)
    weighted = clone(model).set_params(cv=PredefinedSplit(folds)).fit(X, y, weights)
    copied = clone(model).set_params(cv=PredefinedSplit(folds[rows])).fit(X[rows], y[rows])
    for name in ("alphas", "mean", "standard_error"):
        assert_allclose(getattr(weighted.cv_curve_, name), getattr(copied.cv_curve_, name), 1e-6)
    assert_allclose(weighted.coef_, copied.coef_, atol=1e-7)


@every_folded
def test_the_thread_count_changes_no_bit(model):
    one, three = (clone(model).set_params(n_jobs=n).fit(*sample_for(model)) for n in (1, 3))
    assert_array_equal(one.cv_curve_.mean, three.cv_curve_.mean)
    assert_array_equal(one.coef_, three.coef_)


@every_folded
def test_groups_reach_the_splitter_with_and_without_routing(model):
    X, y = sample_for(model)
    groups, weights = np.arange(len(y)) % 7, counts(len(y))
    splits = list(GroupKFold(3).split(X, y, groups))
    expected = clone(model).set_params(cv=splits).fit(X, y, weights).cv_curve_.mean
    model = clone(model).set_params(cv=GroupKFold(3))
    assert_array_equal(model.fit(X, y, weights, groups=groups).cv_curve_.mean, expected)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(clone(model).set_fit_request(sample_weight=True))
        pipeline.fit(X, y, groups=groups, sample_weight=weights)
    assert_array_equal(pipeline[-1].cv_curve_.mean, expected)


def test_metadata_is_routed_to_a_scorer_by_row():
    def cost(y, predicted, price):
        return float(price @ (y != predicted))

    X, y = classification()
    y, price = np.array(["no", "yes"])[y], np.arange(len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = metrics.make_scorer(cost, greater_is_better=False).set_score_request(price=True)
        model = LogisticRegressionCV(Cs=[1.0], scoring=scorer, threshold=0.3, n_jobs=2)
        model.fit(X, y, price=price)
    train, test = next(StratifiedKFold(5).split(X, y))
    predicted = LogisticRegression(threshold=0.3).fit(X[train], y[train]).predict(X[test])
    assert model.scores_[0, 0, 0] == -cost(y[test], predicted, price[test])
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(X, y, price=price)


def test_named_scorers_take_the_second_class_as_positive():
    X, y = classification()
    model = LogisticRegressionCV(mean_alphas=ALPHAS, scoring="average_precision")
    assert_array_equal(
        clone(model).fit(X, np.array(["a", "b"])[y]).scores_, model.fit(X, y).scores_
    )


def test_the_one_standard_error_rule_takes_the_strongest_close_penalty():
    X, y = classification()
    model = LogisticRegressionCV(l1_ratios=[1.0], rule="1se").fit(X, y)
    scores = model.scores_[:, 0]
    mean, best = scores.mean(axis=0), scores.mean(axis=0).argmax()
    close = mean >= mean[best] - scores[:, best].std(ddof=1) / np.sqrt(5)
    assert model.alpha_ == model.alphas_[close].max() > model.alphas_[best]
    assert model.cv_curve_.best == (0, best)


@pytest.mark.parametrize(("alphas", "side"), [([9, 3, 1], "weakest"), ([3e-4, 2e-4, 0.001], "str")])
def test_a_best_penalty_at_the_edge_warns(alphas, side):
    with pytest.warns(GridEdgeWarning, match=f"is the {side}") as caught:
        LogisticRegressionCV(mean_alphas=alphas).fit(*classification())
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_the_grid_follows_the_scale_of_the_data(l1_ratio):
    X, y = classification(300)
    plain, small = (LogisticRegressionCV(l1_ratios=[l1_ratio]).fit(X * by, y) for by in (1, 1e-4))
    assert_allclose(small.predict_proba(X * 1e-4), plain.predict_proba(X), atol=1e-6)
    assert small.score(X * 1e-4, y) > -0.5


def test_rare_positives_do_not_get_the_null_model():
    X, _ = classification(3000)
    y = 2 * X[:, 0] + np.random.default_rng(1).logistic(size=len(X)) > 6.5
    assert LogisticRegressionCV(l1_ratios=[1.0]).fit(X, y).coef_[0, 0] > 1


@pytest.mark.parametrize(("n_classes", "lacking"), [(2, 0), (2, 1), (3, 0), (3, 2)])
def test_a_fold_that_lacks_a_class_warns_and_scores(n_classes, lacking):
    X, y = classification(n_classes=n_classes)
    y[40:][y[40:] == lacking] = (lacking + 1) % n_classes
    with pytest.warns(UserWarning, match=rf"fold\(s\) \[0\] lack a class: \[{lacking}\]"):
        model = LogisticRegressionCV(mean_alphas=ALPHAS, cv=KFold(3)).fit(X, y)
    assert model.classes_.tolist() == list(range(n_classes))
    assert np.isfinite(model.scores_).all()
    assert_allclose(
        model.coef_, LogisticRegression(mean_alpha=model.mean_alpha_).fit(X, y).coef_, atol=1e-6
    )
    if n_classes == 2:
        assert_allclose(model.scores_[0], np.log(2.0**-52) * np.mean(y[:40] == lacking))


def test_classes_too_small_for_the_folds_get_fewer_folds():
    with pytest.warns(UserWarning, match="No class has 5 rows, so cv uses 3 folds"):
        model = LogisticRegressionCV().fit(classification(9)[0], np.arange(9) % 3)
    assert len(model.scores_) == 3


def test_gradient_descent_runs_on_every_fold():
    X, y = classification()
    options = {"solver": ogive.GradientDescent(0.1), "tol": 0, "max_iter": 5}
    splits = list(KFold(2).split(X))
    model = LogisticRegressionCV(mean_alphas=ALPHAS, cv=splits, **options).fit(X, y)
    plain = LogisticRegression(**options)
    assert_allclose(model.scores_[:, 0], loop_over_folds(plain, X, y, splits, log_likelihood))
    assert_allclose(model.coef_, plain.set_params(mean_alpha=model.mean_alpha_).fit(X, y).coef_)


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interrupted_search_keeps_the_old_fit_and_ends_its_threads(error):
    def interrupt(estimator, X, y):
        raise error

    X, y = regression()
    model = ogive.LassoCV(n_jobs=2).fit(X, y)
    coef, threads = model.coef_, set(threading.enumerate())
    with pytest.raises(error):
        model.set_params(scoring=interrupt).fit(X[:, :2], y)
    assert model.coef_ is coef and model.n_features_in_ == 5
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("cv", [3, None])
def test_x_is_never_copied(order, cv):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.random((30_000, 100), dtype=np.float32), dtype=np.float64, order=order)
    tracemalloc.start()
    ogive.RidgeCV(cv=cv, n_jobs=1).fit(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.25 * X.nbytes


def test_verbose_counts_every_fit_on_a_bar(capsys):
    ogive.ElasticNetCV(alphas=4, l1_ratio=[0.5, 1], cv=3, verbose=1).fit(*regression())
    assert "24/24" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Cs": 3, "alphas": 3}, "at most one of Cs, alphas and mean_alphas"),
        ({"Cs": [1, 0]}, r"Cs\[1\] must be a number above 0"),
        ({"alphas": []}, "alphas must be a list of one or more"),
        ({"alphas": 0}, "alphas must be an integer"),
        ({"l1_ratios": [1.5]}, r"l1_ratios\[0\] must be a number from 0 to 1"),
        ({"rule": "min"}, "rule must be"),
        ({"rule": "1se", "refit": False}, "needs refit=True"),
        ({"scoring": ["accuracy"]}, "scoring must be"),
        ({"scoring": "nonsense"}, "nonsense"),
        ({"scoring": lambda *_: np.nan}, "No penalty has a finite score"),
        ({"cv": []}, "cv gave no folds"),
        ({"cv": [([0, 500], [1])]}, "Fold 0 of cv does not list rows"),
        ({"cv": [([], [1])]}, "Fold 0 of cv has no training row"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegressionCV(**options).fit(*classification())


def test_dask_groups_and_dask_rows_to_score_are_refused_by_name():
    da = pytest.importorskip("dask.array")
    X, y = classification()
    model = LogisticRegressionCV(mean_alphas=[0.1], cv=GroupKFold(3), scoring="f1")
    groups = np.arange(len(y)) % 6
    with pytest.raises(ValueError, match=r"^groups is a Dask collection"):
        model.fit(X, y, groups=da.from_array(groups))
    with pytest.raises(ValueError, match=r"^X is a Dask .* LogisticRegressionCV\.score"):
        model.fit(X, y, groups=groups).score(da.from_array(X), y)


def test_a_c_whose_penalty_overflows_is_named():
    with pytest.raises(ValueError, match=r"Cs\[1\]=1e-320 is too small"):
        LogisticRegressionCV(Cs=[1.0, 1e-320]).fit(*classification())
