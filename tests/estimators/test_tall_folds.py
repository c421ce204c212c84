"""Tall least-squares folds score as plain fits on their own rows do."""

import numpy as np
import pytest
from estimators.samples import allow_grid_edge
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit, cross_val_score

import ogive
from ogive._selection.condensed import condensed
from ogive._selection.folds import checked_splits

pytestmark = allow_grid_edge

ALPHAS = [0.3, 1e-3]
SHUFFLED = KFold(3, shuffle=True, random_state=0)


def tall():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((12_000, 10)) + np.linspace(0, 2, 12_000)[:, None]
    X[:, 3], X[20:, 4] = 0.1, 0.0  # constant in all the folds, and in some
    return X * np.geomspace(0.1, 10, 10), X[:, :5].sum(axis=1) + rng.standard_normal(len(X))


def is_condensed(X, y, cv):
    data = ogive.LassoCV()._dataset(X, y, None, None)
    return condensed(data, checked_splits(cv.split(X), data))[0] is not data


@pytest.mark.parametrize("cv", [KFold(3), SHUFFLED, TimeSeriesSplit(3)], ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"standardize": True, "bounds": (-1, 0.5)}, {"fit_intercept": False}], ids=str
)
def test_errors_equal_those_of_separate_fits(cv, options):
    (X, y), options = tall(), options | {"tol": 1e-13}
    weights = np.random.default_rng(1).integers(0, 3, len(y)) * 0.7
    assert is_condensed(X, y, cv)
    model = ogive.ElasticNetCV(alphas=ALPHAS, cv=cv, **options).fit(X, y, weights)
    for alpha, errors in zip(ALPHAS, model.mse_path_, strict=True):
        for (train, test), error in zip(cv.split(X), errors, strict=True):
            fit = ogive.ElasticNet(alpha, **options).fit(X[train], y[train], weights[train])
            squares = (fit.predict(X[test]) - y[test]) ** 2
            assert_allclose(error, np.average(squares, weights=weights[test]), rtol=1e-6)


def near_twins(X, y):
    X[:, 0] = 1e7 * X[:, 0] + 1.7e9
    X[:, 1] = X[:, 0] + y + np.sin(np.arange(len(y)))


def perfect_fit(X, y):
    y[:] = X[:, 0] + 1e-5 * y


def shared_missing_code(X, y):
    X[:5, :2] = 999_999_999


@pytest.mark.parametrize("spoil", [None, near_twins, perfect_fit, shared_missing_code])
@pytest.mark.parametrize("cv", [SHUFFLED, ShuffleSplit(3, random_state=0)], ids=["folds", "draws"])
def test_x_itself_is_used_where_a_covariance_loses_digits_or_folds_overlap(spoil, cv):
    X, y = tall()
    if spoil:
        spoil(X, y)
    assert is_condensed(X, y, cv) == (spoil is None and cv is SHUFFLED)
    found = ogive.RidgeCV([50.0], cv=cv).fit(X, y).best_score_
    assert_allclose(found, cross_val_score(ogive.Ridge(50.0), X, y, cv=cv).mean(), rtol=1e-5)


def test_a_missing_value_is_named_by_its_place_in_x():
    X, y = tall()
    X[11_000, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 11000, column 2"):
        ogive.LassoCV(alphas=ALPHAS).fit(X, y)
