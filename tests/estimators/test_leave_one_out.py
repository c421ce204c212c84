import tracemalloc

import mpmath
import numpy as np
import pytest
from estimators.samples import allow_grid_edge, assert_same, counts, every_storage, regression
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import LeaveOneOut

from ogive import RidgeCV

pytestmark = allow_grid_edge

ALPHAS = [1.0, 1e-3, 300.0]
TALL, WIDE = (14, 5), (7, 11)


def sample(shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape) * (rng.random(shape) < 0.6)
    return X, X[:, :3].sum(axis=1) + rng.standard_normal(len(X))


def exact_squared_errors(X, y, weights, factors, fit_intercept):
    """Each row's weighted squared error when it is left out, in 60-digit arithmetic."""
    design = np.c_[X, np.ones((len(X), int(fit_intercept)))]
    factors = np.r_[factors, [0.0] * fit_intercept]
    errors = np.empty((len(X), len(ALPHAS)))
    with mpmath.workdps(60):
        A, target, weights = map(np.frompyfunc(mpmath.mpf, 1, 1), (design, y, weights * 1.0))
        gram, moment = A.T * weights @ A, A.T * weights @ target
        for column, alpha in enumerate(ALPHAS):
            inverse = mpmath.matrix((gram + np.diag(alpha * factors)).tolist()) ** -1
            hat = A @ np.array(inverse.tolist())
            left_out = (target - hat @ moment) / (1 - weights * (hat * A).sum(axis=1))
            errors[:, column] = weights * left_out**2
    return errors


def timestamp(X):
    X[:, -1] = 1.7e9 + 1e6 * (X[:, -1] + np.linspace(0, 1, len(X)))


def large_mean(X):
    X[:, 0] += 1e8


def many_scales(X):
    X *= np.geomspace(1e-3, 1e9, X.shape[1])


def large_twins(X):
    X[:, 1] *= 1e6
    X[:, 2] = X[:, 1]


def constant_and_zero(X):
    X[:, 3:5] = 0.1, 0.0


def powers(X):
    X[:, :5] = np.linspace(100, 110, len(X))[:, None] ** np.arange(1, 6)


def repeated_row(X):
    X[:, 0] += np.arange(len(X))  # or one row alone would set the unpenalised coefficient
    X *= 100
    X[2] = X[1]


def lone_large_entry(X):
    X[:, 4] = 0.0
    X[1, 4] = 1e7


SPOILERS = [
    timestamp,
    large_mean,
    many_scales,
    large_twins,
    constant_and_zero,
    powers,
    repeated_row,
    lone_large_entry,
]


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [TALL, WIDE], ids=["tall", "wide"])
@pytest.mark.parametrize("spoil", SPOILERS)
def test_is_exact_on_raw_columns(spoil, shape, fit_intercept):
    X, y = sample(shape)
    spoil(X)
    weights, factors = counts(len(y)), np.r_[0.0, np.linspace(0.5, 2, shape[1] - 1)]
    expected = exact_squared_errors(X, y, weights, factors, fit_intercept)
    model = RidgeCV(ALPHAS, penalty_factor=factors, fit_intercept=fit_intercept)
    for store in (np.asarray, sparse.csr_array, sparse.csc_matrix):
        model.set_params(store_cv_results=True).fit(store(X), y, weights)
        assert_allclose(model.cv_results_, expected, rtol=1e-6)


@pytest.mark.parametrize("shape", [(40, 6), (12, 30)], ids=["tall", "wide"])
@pytest.mark.parametrize(("n_targets", "apart"), [(0, False), (1, True), (3, False), (3, True)])
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_equals_scikit_learn(shape, n_targets, apart, scoring):
    X, y = sample(shape)
    y = np.c_[y, y[::-1], X[:, 0]][:, :n_targets] if n_targets else y
    options = {"scoring": scoring, "alpha_per_target": apart, "store_cv_results": True}
    alphas, weights = np.geomspace(0.01, 1e3, 10), counts(len(y)) + 0.5
    ours = RidgeCV(alphas, **options).fit(X, y, weights)
    theirs = linear_model.RidgeCV(alphas, **options).fit(X, y, weights)
    for name in ("cv_results_", "alpha_", "coef_", "intercept_"):
        assert_same(getattr(ours, name), getattr(theirs, name), atol=1e-8)
    assert_allclose(ours.best_score_, theirs.best_score_)


@pytest.mark.parametrize("options", [{}, {"bounds": (0, 1)}], ids=str)
def test_equals_fitting_without_each_row(options):
    X, y = regression(20)
    X, offset = X * [1, 10, 0.1, 1, 1], X[:, 0] ** 2
    ours = RidgeCV(ALPHAS, rule="1se", **options).fit(X, y, offset=offset)
    folded = RidgeCV(ALPHAS, cv=LeaveOneOut(), scoring="neg_mean_squared_error", rule="1se")
    folded.set_params(**options).fit(X, y, offset=offset)
    assert_allclose(ours.cv_curve_.mean, folded.cv_curve_.mean)
    assert_allclose(ours.cv_curve_.standard_error, folded.cv_curve_.standard_error)
    assert ours.alpha_ == folded.alpha_


@every_storage
@pytest.mark.parametrize("shape", [TALL, WIDE], ids=["tall", "wide"])
def test_standardising_uses_the_deviations_of_all_the_rows(store, shape):
    X, y = sample(shape)
    X, weights = X * np.geomspace(1e-3, 1e3, shape[1]), counts(len(y))
    deviations = np.sqrt(np.cov(X.T, aweights=weights, bias=True).diagonal())
    expected = exact_squared_errors(X / deviations, y, weights, np.ones(shape[1]), True)
    X = np.c_[X, np.random.default_rng(0).dirichlet([1, 1, 1], len(y)).sum(axis=1)]  # 1, rounded
    model = RidgeCV(ALPHAS, standardize=True, store_cv_results=True).fit(store(X), y, weights)
    assert_allclose(model.cv_results_, expected, rtol=1e-7)


@pytest.mark.parametrize("rule", ["best", "1se"])
@pytest.mark.parametrize("shape", [(600, 6), (12, 30)], ids=["tall", "wide"])
def test_many_targets_choose_and_fit_as_each_would_alone(shape, rule):
    X, y = sample(shape)
    Y = y[:, None] + np.random.default_rng(1).normal(0, np.geomspace(0.1, 30, 70), (len(y), 70))
    model = RidgeCV(ALPHAS, rule=rule, alpha_per_target=True, tol=1e-13).fit(X, Y)
    alone = [RidgeCV(ALPHAS, rule=rule).fit(X, target) for target in Y.T]
    assert len(set(model.alpha_)) > 1
    assert_array_equal(model.alpha_, [each.alpha_ for each in alone])
    assert_allclose(model.best_score_, [each.best_score_ for each in alone])
    assert_allclose(model.coef_, linear_model.Ridge(model.alpha_).fit(X, Y).coef_, atol=1e-6)


@pytest.mark.parametrize("mean", [0, 30, 1e7])
def test_wide_data_is_exact_whatever_its_means_and_the_refit_starts_at_the_optimum(mean):
    X, y = sample((6, 13))
    X, weights = X + mean, counts(6) + 0.5
    expected = exact_squared_errors(X, y, weights, np.ones(13), True)
    for store in (np.asarray, sparse.csr_array):
        model = RidgeCV(ALPHAS, store_cv_results=True).fit(store(X), y, weights)
        assert_allclose(model.cv_results_, expected, rtol=1e-6)
        assert_allclose(model.history_.objective[0], model.objective_, rtol=1e-7)


@every_storage
@pytest.mark.parametrize("shape", [(9000, 40), (70, 5000)], ids=["tall", "wide"])
def test_many_blocks_of_float32_give_the_same_bits_on_any_threads(store, shape):
    X, y = sample(shape)
    X = X.astype(np.float32)
    one, three = (RidgeCV(store_cv_results=True, n_jobs=n).fit(store(X), y) for n in (1, 3))
    assert_array_equal(one.cv_results_, three.cv_results_)
    theirs = linear_model.RidgeCV(store_cv_results=True).fit(X.astype(np.float64), y)
    assert_allclose(one.cv_results_, theirs.cv_results_, atol=1e-6)


@pytest.mark.parametrize("shape", [(40_000, 200), (200, 40_000)], ids=["tall", "wide"])
def test_sparse_data_is_never_made_dense(shape):
    rng = np.random.default_rng(0)
    places = [rng.integers(0, side, 20_000) for side in shape]
    X = sparse.csr_array((rng.random(20_000), places), shape=shape)
    tracemalloc.start()
    RidgeCV(n_jobs=1).fit(X, rng.random(shape[0]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * 8 * np.prod(shape)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"alphas": [0, 1]}, {}, "alphas above 0"),
        ({"cv": 3, "store_cv_results": True}, {}, "store_cv_results=True needs leave-one-out"),
        ({"cv": 3, "alpha_per_target": True}, {}, "alpha_per_target=True needs leave-one-out"),
        ({"rule": "1se", "scoring": "r2"}, {}, "no standard error"),
        ({}, {"groups": np.arange(120) % 3}, "would ignore groups"),
        ({}, {"sample_weight": np.arange(120) == 0}, "needs two rows"),
    ],
)
def test_what_it_cannot_do_is_refused(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        RidgeCV(**options).fit(*regression(), **arguments)


def test_sizes_past_its_limits_are_refused():
    with pytest.raises(ValueError, match="past its limit of 10,000: pass cv=5"):
        RidgeCV(bounds=(0, 1)).fit(*regression(10_001))
    with pytest.raises(ValueError, match="at most 25,000 rows"):
        RidgeCV().fit(sparse.eye_array(25_001, format="csr"), np.zeros(25_001))
