"""A class with no rows gets no probability, through every entry point."""

import numpy as np
import pytest
from hard_inputs.cases import base_data
from numpy.testing import assert_allclose
from scipy import sparse, special

import ogive
from ogive import reference

LOW_SCORES = {
    "offset": {"offset": np.tile([-80.0, 20, -80, -80], (300, 1))},
    "bounds": {"bounds": (-np.inf, -15)},
}
MODEL = {"loss": "multinomial", "alpha": 0.01}


def without_class_1():
    X, y = base_data("multinomial")
    return X + 3, y + (y > 0)


def assert_absent(X, coef, intercept, options):
    scores = X @ coef.T + intercept + options.get("offset", 0)
    assert np.delete(scores, 1, axis=1).max() < -50
    assert special.softmax(scores, axis=1)[:, 1].max() < 1e-12


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("cause", LOW_SCORES)
def test_it_stays_last_when_all_the_other_scores_are_very_low(cause, store):
    (X, y), options = without_class_1(), LOW_SCORES[cause]
    fit = ogive.solve(store(X), y, **MODEL, **options)
    assert_absent(X, fit.coef, fit.intercept, options)
    reached = reference.objective(X, y, fit.coef, fit.intercept, **MODEL, **options)
    assert fit.objective == pytest.approx(reached, rel=1e-10)
    path = ogive.solve_path(store(X), y, loss="multinomial", alphas=[0.1, 0.01], **options)
    assert_absent(X, path.coefs[1], path.intercepts[1], options)
    batch = ogive.solve_many(store(X), [np.arange(300) % 4, y], **MODEL, **options)
    assert_absent(X, batch.coef[1], batch.intercept[1], options)


def test_it_stays_last_under_an_offset_on_dask_data_and_in_an_estimator():
    (X, y), options = without_class_1(), LOW_SCORES["offset"]
    chunked = pytest.importorskip("dask.array").from_array
    fit = ogive.solve(chunked(X, 150), y, offset=chunked(options["offset"], 150), **MODEL)
    assert_absent(X, fit.coef, fit.intercept, options)
    y[0] = 1
    model = ogive.LogisticRegression(class_weight={1: 0}).fit(X, y, **options)
    assert_absent(X, model.coef_, model.intercept_, options)


def test_a_fit_of_a_batch_that_lacks_a_class_is_that_of_the_other_classes():
    X, y = base_data("multinomial")
    batch = ogive.solve_many(X, [y, 2 * (y > 0), y > 0], **MODEL)
    best = reference.solve(X, y > 0, **MODEL)
    assert batch.converged.all()
    assert_allclose(batch.coef[1, [0, 2]], best.coef, atol=1e-7)
    assert_allclose(batch.coef[2, [0, 1]], best.coef, atol=1e-7)
    assert not batch.coef[[1, 2], [1, 2]].any()


@pytest.mark.parametrize("stacked", ["y", "sample_weight"])
def test_a_fit_of_a_batch_that_lacks_a_class_begins_at_its_own_start(stacked):
    X, y = without_class_1()
    rows = {"y": y, "sample_weight": np.ones(300)}
    others = {"y": np.arange(300) % 4, "sample_weight": 1.0 + y}
    rows[stacked] = [others[stacked], rows[stacked]]
    cold = ogive.solve_many(X, **rows, **MODEL)
    warm = ogive.solve_many(X, **rows, **MODEL, coef_init=cold.coef, intercept_init=cold.intercept)
    assert warm.converged.all()
    assert warm.n_iter.max() <= 1 < cold.n_iter[1]


def test_a_fit_of_a_batch_fails_once_only_one_class_is_left():
    X, y = base_data("multinomial")
    with pytest.warns(ogive.ConvergenceWarning, match="only one class has rows with weight"):
        batch = ogive.solve_many(X, [y, 0 * y], **MODEL)
    assert batch.status.tolist() == [ogive.Status.CONVERGED, ogive.Status.ONE_CLASS]


def test_a_fit_of_a_batch_that_lacks_a_class_fails_by_a_nan_in_x_and_not_in_its_start():
    X, y = without_class_1()
    stack = np.array([X, X])
    stack[1, 0, 0] = np.nan
    with pytest.warns(ogive.ConvergenceWarning, match="X or the offset holds NaN"):
        batch = ogive.solve_many(stack, y, **MODEL)
    assert batch.status.tolist() == [ogive.Status.CONVERGED, ogive.Status.NOT_FINITE]
    again = ogive.solve_many([X, X], y, **MODEL, coef_init=batch.coef)
    assert again.converged.all()
