"""Each warning names its real cause, and its advice works."""

import numpy as np
import pytest
from sklearn.model_selection import KFold

import ogive

RNG = np.random.default_rng(0)
X = RNG.standard_normal((300, 5))
TARGET = 3 * X[:, 0] + RNG.standard_normal(300)
Y = X[:, 0] + RNG.logistic(size=300) > 0


def edge_warning(model, X, y):
    with pytest.warns(ogive.GridEdgeWarning) as caught:
        model.fit(X, y)
    (warning,) = caught
    return str(warning.message)


def test_an_empty_model_is_not_told_to_try_stronger_penalties():
    noise = np.random.default_rng(3).standard_normal(300)
    model = ogive.LassoCV()
    message = edge_warning(model, X, noise)
    assert not model.coef_.any()
    assert "every penalised coefficient to zero" in message
    assert "beyond" not in message
    assert "order" not in message


def test_a_good_model_on_a_short_grid_is_only_told_to_extend_it():
    wide = np.random.default_rng(1).standard_normal((300, 100))
    model = ogive.RidgeCV([1e-3, 1e-2, 1e-1])
    message = edge_warning(model, np.c_[X, wide], TARGET)
    assert model.score(np.c_[X, wide], TARGET) > 0.9
    assert message.endswith("pass alphas that go above 0.1.")


def test_advice_is_in_the_users_own_parameter():
    message = edge_warning(ogive.LogisticRegressionCV(Cs=[1e-5, 1e-4, 1e-3]), X, Y)
    assert message.endswith("pass Cs that go above 0.001.")
    assert edge_warning(ogive.LassoCV(eps=0.5), X, TARGET).endswith("lower eps.")


def test_standardising_is_advised_only_where_units_differ():
    raw = X * [1e-3, 1e3, 1, 1, 1]
    assert "standardize" in edge_warning(ogive.RidgeCV([1e-3, 1e-2, 0.1]), raw, TARGET)
    assert "standardize" not in edge_warning(ogive.LassoCV(eps=0.5, standardize=True), raw, TARGET)


def test_the_order_of_the_rows_is_named_where_it_is_the_cause():
    site = np.arange(300) // 60  # each fold is one site, whose effect the others predict wrongly
    y = np.array([-2, 2, -2, 2, -2])[site] + 0.1 * X[:, 0]
    rows = np.c_[site, site**2]
    assert "cv=KFold(5, shuffle=True)" in edge_warning(ogive.LassoCV(standardize=True), rows, y)
    shuffled = ogive.LassoCV(standardize=True, eps=1e-5, cv=KFold(5, shuffle=True, random_state=0))
    assert "levelled off" in edge_warning(shuffled, rows, y)
    assert shuffled.coef_.all()


def test_a_separation_in_one_fold_names_the_fold():
    rare = np.zeros(300)
    rare[[np.flatnonzero(Y[:200])[-1], np.flatnonzero(~Y)[-1]]] = 1  # fold 1 sees only the event
    folds = [(np.arange(100, 300), np.arange(100)), (np.arange(200), np.arange(200, 300))]
    model = ogive.LogisticRegressionCV(Cs=[1], cv=folds, penalty_factor=[1] * 5 + [0])
    with pytest.warns(ogive.SeparationWarning, match="^In fold 1 of the cross-validation, "):
        assert model.fit(np.c_[X, rare], Y).converged_


def test_gradient_descent_on_raw_columns_is_told_to_standardise():
    raw, options = X * [1, 1e3, 1, 1, 1] + 50, {"solver": ogive.GradientDescent()}
    for fit in (
        lambda **more: ogive.LogisticRegression(**options, **more).fit(raw, Y).converged_,
        lambda **more: ogive.solve(raw, Y, alpha=0.01, **options, **more).converged,
    ):
        with pytest.warns(ogive.ConvergenceWarning, match="standardize=True") as caught:
            fit()
        assert "raise max_iter" not in str(caught[0].message)
        assert fit(standardize=True)
    with pytest.warns(ogive.ConvergenceWarning, match="raise max_iter"):
        ogive.solve(X, Y, alpha=0.01, max_iter=2, **options)
