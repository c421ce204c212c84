import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

import ogive
from ogive._selection.resamples import Resampler

RNG = np.random.default_rng(0)
X = RNG.standard_normal((150, 4)).round(0)  # so that scores tie
TARGET = X @ [1.5, -1.0, 0.5, 0.0] + RNG.logistic(size=150)
Y, CODES = TARGET > 0, np.digitize(TARGET, [-1, 1])
WEIGHTS = RNG.lognormal(size=150) * (np.arange(150) % 7 > 0)


@pytest.fixture
def drawn(monkeypatch):
    """The resamples' weights, in order if there is one thread."""
    rows, draw = [], Resampler.draw

    def recording(self, rng, out):
        draw(self, rng, out)
        rows.extend(out.copy())

    monkeypatch.setattr(Resampler, "draw", recording)
    return rows


def scikit_learns_scores(model, y, weights, offset):
    if not hasattr(model, "classes_"):
        predicted = model.predict(X, offset)
        scorers = metrics.r2_score, metrics.mean_squared_error
        return np.array([scorer(y, predicted, sample_weight=weights) for scorer in scorers])
    # Rounded, since the product may round equal rows differently, which would break their tie.
    chances = model.predict_proba(X, offset).round(13)
    hot = y[:, None] == model.classes_
    if len(model.classes_) == 2:
        chances, hot = chances[:, 1:], hot[:, 1:]
    return np.array(
        [
            metrics.log_loss(y, chances, sample_weight=weights),
            metrics.roc_auc_score(hot, chances, sample_weight=weights),
            np.average(np.square(chances - hot).sum(axis=1), weights=weights),
        ]
    )


@pytest.mark.parametrize(
    ("model", "y", "offset"),
    [
        (ogive.LogisticRegression(mean_alpha=0.02, l1_ratio=1, standardize=True), Y, None),
        (ogive.LogisticRegression(mean_alpha=0.02, class_weight="balanced"), CODES, None),
        (ogive.LogisticRegression(alpha=0, bounds=(-0.5, None)), Y, X[:, 3] / np.e),
        (ogive.LogisticRegressionCV(mean_alphas=8), Y, None),
        (ogive.Lasso(0.1, penalty_factor=[0, 1, 2, 3], fit_intercept=False), TARGET, X[:, 3]),
        (ogive.Ridge([1, 50]), np.c_[TARGET, TARGET**2], None),
        (ogive.LassoCV(alphas=10), TARGET, None),
    ],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.filterwarnings("ignore:The best penalty")
def test_it_equals_a_loop_of_fits_and_scikit_learns_scores(model, y, offset, weights, drawn):
    result = ogive.bootstrap(
        model, X, y, n_resamples=5, sample_weight=weights, offset=offset, n_jobs=1
    )
    assert not hasattr(model, "coef_")
    fits = [clone(model).fit(X, y, own, offset) for own in drawn]
    assert_allclose(result.coef, [fit.coef_ for fit in fits], atol=1e-5, strict=True)
    assert_allclose(result.intercept, [fit.intercept_ for fit in fits], atol=1e-5, strict=True)
    assert_allclose(result.selected, np.mean([fit.coef_ != 0 for fit in fits], axis=0))
    apparent = scikit_learns_scores(clone(model).fit(X, y, weights, offset), y, weights, offset)
    optimism = [
        scikit_learns_scores(fit, y, own, offset) - scikit_learns_scores(fit, y, weights, offset)
        for fit, own in zip(fits, drawn, strict=True)
    ]
    expected = np.c_[apparent, apparent - np.mean(optimism, axis=0)]
    assert_allclose(list(result.scores.values()), expected, rtol=1e-5)


def test_the_result_depends_on_the_seed_and_not_on_threads_or_storage(capsys):
    model = ogive.LogisticRegression(l1_ratio=0.5).fit(X, Y)
    one, three = (ogive.bootstrap(model, X, Y, n_jobs=n_jobs, verbose=1) for n_jobs in (1, 3))
    assert_array_equal(one.coef, three.coef)
    assert one.scores == three.scores
    assert "Bootstrapping: 100%" in capsys.readouterr().err
    assert_allclose(ogive.bootstrap(model, sparse.csc_array(X), Y).coef, one.coef, atol=1e-6)
    assert not np.allclose(ogive.bootstrap(model, X, Y, random_state=1).coef, one.coef)


@pytest.mark.filterwarnings("ignore:The best penalty")
def test_groups_are_drawn_whole_and_reach_a_group_splitter(drawn):
    names = np.array(list("abcdefghijklmno")).repeat(10)
    ogive.bootstrap(
        ogive.LassoCV(alphas=5, cv=GroupKFold(3)), X, TARGET, groups=names, n_resamples=4
    )
    counts = np.reshape(drawn, (4, 15, 10))
    assert not np.ptp(counts, axis=2).any()
    assert (counts.sum(axis=(1, 2)) == 150).all()


@pytest.mark.parametrize("covariance", ["classical", "robust"])
def test_its_spread_is_the_standard_error_for_either_meaning_of_weights(covariance):
    counts = 20 + np.arange(150) % 30
    model = ogive.LinearRegression(covariance=covariance).fit(X, TARGET, counts)
    result = ogive.bootstrap(model, X, TARGET, sample_weight=counts, n_resamples=500)
    assert_allclose(result.coef.std(axis=0), model.standard_errors_[1:], rtol=0.2)


def test_intervals_cover_and_corrected_scores_are_unbiased():
    rng, covered, errors = np.random.default_rng(0), [], []
    truth, new = np.r_[1.0, -0.5, np.zeros(6)], rng.standard_normal((5000, 8))
    chances = special.expit(new @ truth)
    for seed in range(60):
        rows = rng.standard_normal((300, 8))
        y = rows @ truth + rng.logistic(size=300) > 0
        model = ogive.LogisticRegression().fit(rows, y)
        result = ogive.bootstrap(model, rows, y, n_resamples=100, random_state=seed)
        lower, upper = result.interval(0.9)
        covered.append((lower < truth) & (truth < upper))
        logs = model.predict_log_proba(new)
        loss = -np.mean(chances * logs[:, 1] + (1 - chances) * logs[:, 0])
        errors.append(np.subtract(result.scores["log_loss"], loss))
    assert 0.86 < np.mean(covered) < 0.94  # of 480, so with a standard error of 0.014
    apparent, corrected = np.mean(errors, axis=0)  # each with a standard error of 0.003
    assert apparent < -0.02
    assert abs(corrected) < 0.008


@pytest.mark.parametrize(
    "model", [ogive.LogisticRegression(), ogive.LogisticRegressionCV(Cs=[1], cv=2)]
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_resample_without_the_rare_class_is_counted_and_reported(model, n_classes, drawn):
    rare = np.where(np.arange(150) < 2, n_classes - 1, np.arange(150) % (n_classes - 1))
    with pytest.warns(ogive.ConvergenceWarning, match=r"of 40 resamples failed.*class has no rows"):
        result = ogive.bootstrap(model, X, rare, n_resamples=40, n_jobs=1)
    lacking = np.array(drawn)[:, :2].sum(axis=1) == 0
    assert_array_equal(result.failed, lacking)
    assert result.failures == {"a class has no rows": result.n_failed}
    assert_array_equal(np.isnan(result.coef).any(axis=(1, 2)), lacking)
    assert np.isfinite([*result.interval(), result.selected]).all()
    assert np.isfinite(list(result.scores.values())).all()


def test_a_separated_resample_is_counted_too(drawn):
    x = np.arange(40.0)[:, None]
    y = (x[:, 0] >= 20) ^ (x[:, 0] == 5)
    with pytest.warns(ogive.ConvergenceWarning, match="separate the classes"):
        result = ogive.bootstrap(ogive.LogisticRegression(alpha=0), x, y, n_resamples=30, n_jobs=1)
    assert_array_equal(result.failed, np.array(drawn)[:, 5] == 0)


def test_memory_does_not_grow_with_the_resamples():
    rng, peaks = np.random.default_rng(0), []
    rows, y = rng.standard_normal((5000, 2)), rng.standard_normal(5000)
    for n_resamples in (50, 500):
        tracemalloc.start()
        ogive.bootstrap(ogive.Ridge(), rows, y, n_resamples=n_resamples, n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_what_would_describe_another_model_is_refused():
    frame, ridge = pd.DataFrame(X, columns=list("abcd")), ogive.Ridge()
    for message, model, rows in [
        ("pass offset", clone(ridge).fit(X, TARGET, offset=TARGET), X),
        ("pass sample_weight", clone(ridge).fit(X, TARGET, WEIGHTS), X),
        ("as groups", clone(ridge).fit(X, TARGET, clusters=CODES), X),
        ("columns that the model", clone(ridge).fit(frame, TARGET), frame.iloc[:, ::-1]),
    ]:
        with pytest.raises(ValueError, match=message):
            ogive.bootstrap(model, rows, TARGET)
    with pytest.raises(TypeError, match="got a Pipeline"):
        ogive.bootstrap(make_pipeline(ridge), X, TARGET)
    with pytest.raises(ValueError, match="n_resamples"):
        ogive.bootstrap(ridge, X, TARGET, n_resamples=0)
    with pytest.raises(ValueError, match="level must be"):
        ogive.bootstrap(ridge, X, TARGET, n_resamples=2).interval(95)
