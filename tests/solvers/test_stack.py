"""Resamples and folds that share their passes over X end as they would alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import correlated, draw_target

import ogive
from ogive import Status, reference

N_FITS, ALPHA = 6, 1e-2


def resamples(loss):
    rng = np.random.default_rng(0)
    X = correlated(rng, 700, 260)
    weights = rng.poisson(1, (N_FITS, X.shape[0])) * rng.uniform(0.1, 10, (N_FITS, 1))
    return X, draw_target(rng, X, loss) + 1e6 * (loss == "squared"), weights


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("loss", ["logistic", "squared"])
def test_each_resample_gets_its_own_optimum_and_gap(loss, dtype, fit_intercept):
    X, y, weights = resamples(loss)
    X = X.astype(dtype)
    options = {"loss": loss, "alpha": ALPHA, "fit_intercept": fit_intercept}
    fits = ogive.solve_many(X, y, sample_weight=weights, **options)
    assert fits.converged.all()
    assert fits.n_iter.mean() < 1  # the shared passes left next to nothing to do
    for k in (0, N_FITS - 1):
        best = ogive.solve(X, y, sample_weight=weights[k], tol=1e-13, **options).objective
        assert fits.objective[k] - best <= fits.gap[k] <= 1e-7 * best
        point = fits.coef[k], fits.intercept[k]
        assert (
            reference.duality_gap(X, y, *point, sample_weight=weights[k], **options) < 1e-7 * best
        )


def test_labels_share_passes_with_the_same_bits_on_any_thread_count():
    X, y, _ = resamples("logistic")
    Y = np.array([np.roll(y, k) for k in range(N_FITS)])
    one, many = (ogive.solve_many(X, Y, alpha=ALPHA, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert_array_equal(one.coef, many.coef)
    assert one.objective[1] == pytest.approx(reference.solve(X, Y[1], alpha=ALPHA).objective, 1e-7)


@pytest.mark.parametrize("fault", [np.nan, -1.0, 0.0, "one class"])
def test_an_invalid_resample_spoils_no_other(fault):
    X, y, weights = resamples("logistic")
    expected = ogive.solve_many(X, y, sample_weight=weights, alpha=ALPHA).objective
    weights[2] = y if fault == "one class" else fault
    with pytest.warns(ogive.ConvergenceWarning):
        fits = ogive.solve_many(X, y, sample_weight=weights, alpha=ALPHA)
    assert_array_equal(fits.status == Status.CONVERGED, np.arange(N_FITS) != 2)
    assert_allclose(np.delete(fits.objective, 2), np.delete(expected, 2), rtol=1e-7)


@pytest.mark.filterwarnings("ignore::ogive.GridEdgeWarning")
@pytest.mark.parametrize("grid", [{"Cs": [0.01, 0.1, 0.001]}, {"mean_alphas": [0.1, 1.0, 0.01]}])
def test_many_folds_score_as_each_does_alone(grid):
    X, y, _ = resamples("logistic")
    rows = np.arange(len(y))
    folds = [(rows[rows % 9 > k // 4], rows[rows % 9 == k]) for k in range(9)]
    together = ogive.LogisticRegressionCV(cv=folds, **grid).fit(X, y)
    few = ogive.LogisticRegressionCV(cv=folds[::4], **grid).fit(X, y)
    assert (together.n_iter_ == 1).all()
    assert_allclose(together.scores_[::4], few.scores_, rtol=1e-3)
