import numpy as np
import pandas as pd
import pytest
from estimators.samples import assert_same, counts, regression
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone

import ogive

every_regressor = pytest.mark.parametrize("name", ["Ridge", "Lasso", "ElasticNet"])


def targets(X, y, shape):
    return {"vector": y, "column": y[:, None], "matrix": np.c_[y, X[:, 4] - y, 3 * y]}[shape]


@every_regressor
@pytest.mark.parametrize("shape", ["vector", "column", "matrix"])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}], ids=str)
def test_equals_scikit_learn(name, shape, options):
    X, y = regression()
    y, weights = targets(X, y, shape), counts(len(y))
    ours = getattr(ogive, name)(0.2, **options).fit(X, y, weights)
    theirs = getattr(linear_model, name)(0.2, tol=1e-12, **options).fit(X, y, weights)
    tolerance = 1e-4 if name == "Ridge" and "positive" in options else 1e-8  # theirs is L-BFGS
    assert_same(ours.coef_, theirs.coef_, atol=tolerance)
    assert_same(ours.intercept_, theirs.intercept_, atol=tolerance)
    assert_same(ours.predict(X), theirs.predict(X), atol=10 * tolerance)
    if name != "Ridge":
        assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
        assert np.shape(ours.dual_gap_) == np.shape(theirs.dual_gap_)
        assert_array_equal(ours.sparse_coef_.indices, theirs.sparse_coef_.indices)


def test_ridge_takes_an_alpha_for_each_target():
    X, y = regression()
    Y, alphas = targets(X, y, "matrix"), np.array([0.0, 10.0, 300.0])
    expected = linear_model.Ridge(alphas).fit(X, Y).coef_
    assert_allclose(ogive.Ridge(alphas).fit(X, Y).coef_, expected, atol=1e-10)
    with pytest.raises(ValueError, match="alpha has 2 values, but y has 3"):
        ogive.Ridge([1, 2]).fit(X, Y)
    with pytest.raises(ValueError, match=r"alpha\[1\] must be"):
        ogive.Ridge([1, -2, 3]).fit(X, Y)


@every_regressor
def test_each_target_has_its_own_offset(name):
    X, y = regression()
    Y, offset = targets(X, y, "matrix"), X[:, :3] ** 2
    model, shifted = getattr(ogive, name)(0.1), getattr(ogive, name)(0.1).fit(X, Y - offset)
    assert_allclose(model.fit(X, Y, offset=offset).predict(X, offset), shifted.predict(X) + offset)
    with pytest.raises(ValueError, match="offset must have the shape of y"):
        model.fit(X, Y, offset=y)


def test_positive_narrows_the_bounds():
    X, y = regression()
    expected = ogive.Ridge(bounds=(0, [1, 9, 9, 9, 9])).fit(X, y).coef_
    assert expected[:2].tolist() == [1, 0]
    for bounds in ((-5, [1, 9, 9, 9, 9]), {"a": (None, 1)}):
        model = ogive.Ridge(positive=True, bounds=bounds)
        assert_allclose(model.fit(pd.DataFrame(X, columns=list("abcde")), y).coef_, expected)


@pytest.mark.parametrize("shape", ["vector", "matrix"])
def test_a_warm_start_begins_at_the_last_fit_unless_the_shape_changed(shape):
    X, y = regression()
    y = targets(X, y, shape)
    model = ogive.Lasso(0.1, warm_start=True, keep_history=True).fit(X, y)
    last = model.coef_
    assert_allclose(model.set_params(alpha=0.2).fit(X, y).history_.coef[0], last)
    assert_allclose(model.history_.coef[-1], model.coef_)
    assert model.history_.objective[-1] == pytest.approx(np.sum(model.objective_))
    cold = ogive.Lasso(0.2, keep_history=True).fit(X[:, :3], y)
    assert_array_equal(model.fit(X[:, :3], y).coef_, cold.coef_)


def test_ridges_gradient_descent_is_weight_decay():
    X, y = regression()
    coef, intercept = np.zeros(5), 0.0
    for _ in range(50):
        errors = X @ coef + intercept - y
        coef = coef * (1 - 0.1 * 7 / len(y)) - 0.1 * X.T @ errors / len(y)
        intercept -= 0.1 * errors.mean()
    model = ogive.Ridge(7, solver=ogive.GradientDescent(0.1), tol=0, max_iter=50).fit(X, y)
    assert_allclose(np.r_[model.intercept_, model.coef_], np.r_[intercept, coef], atol=1e-12)


@every_regressor
def test_standard_errors_are_there_only_when_valid(name):
    X, y = regression()
    model, design = getattr(ogive, name)(0).fit(X, y), np.c_[np.ones(len(y)), X]
    variance = np.linalg.lstsq(design, y, rcond=None)[1] / (len(y) - 6)
    expected = np.sqrt(variance * np.diag(np.linalg.inv(design.T @ design)))
    assert_allclose(model.standard_errors_, expected)
    assert model.residual_dof_ == len(y) - 6
    assert_allclose(model.fit(X, np.c_[y, 2 * y]).standard_errors_, [expected, 2 * expected])
    assert model.set_params(positive=True).fit(X, y).standard_errors_ is None
    assert not hasattr(model, "residual_dof_")


def test_several_targets_share_one_gram_matrix_and_equal_separate_fits():
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((3000, 80)) + 100, rng.standard_normal((3000, 4))
    together = ogive.Ridge().fit(X, Y).coef_
    np.testing.assert_allclose(together, [ogive.Ridge().fit(X, y).coef_ for y in Y.T], atol=1e-10)


@pytest.mark.parametrize(
    "model",
    [ogive.Ridge(0), ogive.Ridge([1, 1, 50, 1, 1]), ogive.Ridge(positive=True), ogive.Lasso(0.05)],
    ids=repr,
)
@pytest.mark.parametrize("kind", ["tall", "wide", "dependent", "nearly dependent"])
def test_no_target_is_affected_by_the_work_that_it_inherits(kind, model):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 900) if kind == "wide" else (2000, 120)) + 10
    if "dependent" in kind:
        X[:, 1] = X[:, 0] + 1e-5 * X[:, 1] * (kind != "dependent")
    noise = rng.standard_normal((len(X), 5)) * [1, 1e-7, 1e6, 0, 1]
    Y, offset = X[:, :5] * [1, 1, 1, 0, 1] + noise, rng.standard_normal(noise.shape)
    options = {"sample_weight": rng.random(len(X))}
    together = clone(model).fit(X, Y + offset, offset=offset, **options)
    for target, alpha in enumerate(np.broadcast_to(model.alpha, 5)):
        alone = clone(model).set_params(alpha=alpha, tol=1e-12)
        alone.fit(X, (Y + offset)[:, target], offset=offset[:, target], **options)
        # An exact fit's objective is the rounding of its target, which may be huge or tiny.
        rounding = (50 * np.finfo(float).eps) ** 2 * np.mean((Y + offset)[:, target] ** 2)
        assert together.objective_[target] == pytest.approx(alone.objective_, 1e-7, rounding)
        fitted = X @ together.coef_[target] + together.intercept_[target]
        assert_allclose(fitted, alone.predict(X, 0 * fitted), atol=1e-3 * Y[:, target].std() + 1e-9)
