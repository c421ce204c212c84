import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import ogive

RNG = np.random.default_rng(0)
X = RNG.standard_normal((200, 6))
TARGET = X[:, :3] @ [1.0, -1.0, 2.0] + RNG.logistic(size=200)
Y = {"squared": TARGET, "logistic": TARGET > 0, "multinomial": np.digitize(TARGET, [-1, 1])}


@pytest.mark.parametrize("loss", Y)
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0, 0), (0.02, 0), (0.02, 1)])
def test_an_infinite_factor_is_the_fit_without_that_column(loss, hold, alpha, l1_ratio):
    options = {"loss": loss, "alpha": alpha, "l1_ratio": l1_ratio, "tol": 1e-12}
    fit = ogive.solve(hold(X), Y[loss], penalty_factor=[1, 2, 1, 1, np.inf, np.inf], **options)
    narrow = ogive.solve(X[:, :4], Y[loss], penalty_factor=[1, 2, 1, 1], **options)
    assert not fit.coef[..., 4:].any()
    assert_allclose(fit.coef[..., :4], narrow.coef, atol=1e-6)


@pytest.mark.parametrize("huge", [np.inf, 1 / 2e-16])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("standardize", [False, True])
def test_the_grid_is_that_of_the_other_columns(huge, l1_ratio, standardize):
    options = {"alphas": 5, "l1_ratio": l1_ratio, "standardize": standardize}
    path = ogive.solve_path(X, TARGET > 0, penalty_factor=[1, 2, *[huge] * 4], **options)
    narrow = ogive.solve_path(X[:, :2], TARGET > 0, penalty_factor=[1, 2], **options)
    assert_allclose(path.alphas, narrow.alphas)
    assert_allclose(path.objectives, narrow.objectives)


@pytest.mark.parametrize("copies", [1, 60])  # 60 are past the limit of one fit for each row
def test_leave_one_out_leaves_the_column_out_too(copies):
    rows, y = np.tile(X, (copies, 1)), np.tile(TARGET, copies)
    model = ogive.RidgeCV([1, 10], penalty_factor=[1] * 4 + [np.inf] * 2).fit(rows, y)
    assert_allclose(model.cv_curve_.mean, ogive.RidgeCV([1, 10]).fit(rows[:, :4], y).cv_curve_.mean)
    assert model.summary().facts["left out"] == "x4, x5"


def test_bounds_that_exclude_zero_contradict_an_infinite_factor():
    with pytest.raises(ValueError, match="infinite for column 5"):
        ogive.solve(X, TARGET > 0, alpha=1, penalty_factor=[1] * 5 + [np.inf], bounds=(0.1, None))
