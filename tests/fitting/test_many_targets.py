"""Least-squares targets that share matrix products, against NumPy's solutions."""

import numpy as np
import pytest
from problems import STORAGES, correlated

import ogive
from ogive._fitting import fit as fitting

N_TARGETS = 24


def draw(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = correlated(rng, n_rows, n_columns) + rng.uniform(-3, 3, n_columns)
    Y = X[:, :5] @ rng.standard_normal((5, N_TARGETS)) + rng.standard_normal((n_rows, N_TARGETS))
    return X, Y * np.geomspace(1e-3, 1e3, N_TARGETS)


def by_numpy(X, Y, alpha, weights=None, fit_intercept=True):
    """The solution of smallest norm, from the SVD."""
    weights = np.ones(len(X)) if weights is None else weights
    x_mean, y_mean = (np.average(A, axis=0, weights=weights) * fit_intercept for A in (X, Y))
    roots = np.sqrt(weights)[:, None]
    U, values, Vt = np.linalg.svd(roots * (X - x_mean), full_matrices=False)
    gains = np.where(values > 1e-10 * values[0], values / (values**2 + alpha + 1e-300), 0.0)
    coef = ((Vt.T * gains) @ U.T @ (roots * (Y - y_mean))).T
    return coef, y_mean - coef @ x_mean


def assert_equal_fits(model, coef, intercept, rtol=1e-7):
    scales = np.abs(coef).max(axis=1)
    np.testing.assert_allclose(model.coef_ / scales[:, None], coef / scales[:, None], atol=rtol)
    np.testing.assert_allclose(model.intercept_ / scales, intercept / scales, atol=100 * rtol)
    assert model.converged_


@pytest.fixture
def single_fits(monkeypatch):
    """The targets that were fitted alone."""
    calls, run_newton = [], fitting._run_newton
    monkeypatch.setattr(
        fitting, "_run_newton", lambda *given: calls.append(given) or run_newton(*given)
    )
    return calls


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("storage", ["C", "F", "csr"])
@pytest.mark.parametrize("shape", [(40, 150), (250, 300), (150, 400), (60, 1500)], ids=str)
def test_wide_ridge_shares_its_work(shape, storage, fit_intercept, single_fits):
    X, Y = draw(*shape)
    weights = np.random.default_rng(1).integers(4, size=len(X)).astype(float)
    model = ogive.Ridge(2.0, fit_intercept=fit_intercept).fit(STORAGES[storage](X), Y, weights)
    coef, intercept = by_numpy(X, Y, 2.0, weights, fit_intercept)
    assert_equal_fits(model, coef, intercept)
    lowest = weights @ (X @ coef.T + intercept - Y) ** 2 + 2.0 * (coef**2).sum(axis=1)
    np.testing.assert_allclose(model.objective_, lowest / 2 / weights.sum(), rtol=1e-8)
    assert not single_fits


@pytest.mark.parametrize("mean", [0, 1e3, 1e7])
@pytest.mark.parametrize("alpha", [1e-6, 1.0])
def test_wide_ridge_with_large_means_and_a_timestamp(alpha, mean):
    X, Y = draw(60, 700)
    X[:, 9] *= 1e5
    shifted = X + mean
    model = ogive.Ridge(alpha).fit(shifted, Y)
    singles = [ogive.Ridge(alpha).fit(shifted, y) for y in Y.T]
    np.testing.assert_allclose(model.objective_, [each.objective_ for each in singles], rtol=2e-7)
    np.testing.assert_allclose(
        model.predict(shifted) / Y.std(axis=0),
        np.transpose([each.predict(shifted) for each in singles]) / Y.std(axis=0),
        atol=1e-5,
    )


def test_a_wrong_start_from_the_row_space_gets_no_proof(monkeypatch, single_fits):
    X, Y = draw(60, 700)
    expand = fitting.RowSpace.expand

    def spoilt(*given):
        coef, intercept = expand(*given)
        return 1.01 * coef, intercept

    monkeypatch.setattr(fitting.RowSpace, "expand", spoilt)
    assert_equal_fits(ogive.Ridge().fit(X, Y), *by_numpy(X, Y, 1.0), rtol=1e-3)
    assert len(single_fits) == N_TARGETS


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(30, 100), (60, 700)], ids=str)
def test_wide_least_squares_has_the_smallest_norm(shape, fit_intercept):
    X, Y = draw(*shape)
    model = ogive.LinearRegression(fit_intercept=fit_intercept).fit(X, Y)
    assert_equal_fits(model, *by_numpy(X, Y, 0.0, None, fit_intercept))


@pytest.mark.parametrize("storage", ["C", "csr"])
def test_dependent_columns_are_found_once_for_all_targets(storage, single_fits):
    X, Y = draw(300, 20)
    X = np.c_[X, np.eye(4)[np.arange(300) % 4], 2.54 * X[:, 0], np.full(300, 7.0)]
    assert_equal_fits(ogive.LinearRegression().fit(STORAGES[storage](X), Y), *by_numpy(X, Y, 0.0))
    assert not single_fits


@pytest.mark.filterwarnings("ignore::ogive.GridEdgeWarning")
@pytest.mark.parametrize("shape", [(90, 12), (45, 400)], ids=str)
def test_folds_share_each_strength_between_the_targets(shape, single_fits):
    X, Y = draw(*shape)
    alphas, rows = [0.1, 10.0, 1000.0], np.arange(len(X))
    folds = [(rows[rows % 3 != fold], rows[rows % 3 == fold]) for fold in range(3)]
    model = ogive.RidgeCV(alphas, cv=folds, scoring="neg_mean_squared_error").fit(X, Y)

    def score(alpha, train, test):
        coef, intercept = by_numpy(X[train], Y[train], alpha)
        return -np.mean((X[test] @ coef.T + intercept - Y[test]) ** 2)

    scores = [np.mean([score(alpha, *fold) for fold in folds]) for alpha in alphas]
    assert model.alpha_ == alphas[np.argmax(scores)]
    assert model.best_score_ == pytest.approx(max(scores), rel=1e-8)
    assert not single_fits
