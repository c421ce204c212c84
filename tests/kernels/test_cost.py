import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import STORAGES

import ogive
from ogive import reference


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (203, 37), (9001, 21), (13, 3500)])
def test_cost_gradient_and_step_match_the_reference(shape, storage, dtype):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=shape) * (rng.random(shape) < 0.7)).astype(dtype)
    stored, X = STORAGES[storage](X), X.astype(float)
    point = rng.random(shape[0]), rng.normal(size=shape[1]), 0.3
    options = {"l2": 0.2, "sample_weight": rng.random(shape[0])}
    for name, arguments, l1 in [
        ("cross_entropy", point, {"l1": 0.1}),
        ("gradient", point, {}),
        ("gradient_step", (*point, 0.5), {"l1": 0.4}),
    ]:
        got = getattr(ogive, name)(stored, *arguments, **options, **l1)
        expected = getattr(reference, name)(X, *arguments, **options, **l1)
        assert_allclose(np.r_[got], np.r_[expected], rtol=1e-11, atol=1e-13)
        assert ((np.r_[got] == 0) == (np.r_[expected] == 0)).all()


@pytest.mark.parametrize("y", [0, 1, 0.25])
@pytest.mark.parametrize("score", [-1e308, -800, -40, -1e-9, 0, 0.9, 36.9, 700, 1e308])
def test_the_loss_is_accurate_for_any_finite_score(score, y):
    with mpmath.workdps(40):
        z = mpmath.mpf(score)
        exact = y * mpmath.log1p(mpmath.exp(-z)) + (1 - y) * mpmath.log1p(mpmath.exp(z))
    assert_allclose(ogive.cross_entropy([[1.0]], [y], [score]), float(exact), rtol=1e-15)


def test_the_gradient_matches_finite_differences_and_spares_the_intercept():
    rng = np.random.default_rng(1)
    X, y, theta = rng.normal(size=(50, 4)), rng.integers(0, 2, 50), rng.normal(size=5)

    def cost(theta):
        return ogive.cross_entropy(X, y, theta[:-1], theta[-1], l2=3.0)

    differences = [(cost(theta + step) - cost(theta - step)) / 2e-6 for step in 1e-6 * np.eye(5)]
    gradient = np.r_[ogive.gradient(X, y, theta[:-1], theta[-1], l2=3.0)]
    assert_allclose(gradient, differences, atol=1e-8)
    assert gradient[-1] == ogive.gradient(X, y, theta[:-1], theta[-1])[1]


def test_a_step_leaves_its_input_alone():
    coef = np.ones(2)
    new, _, _ = ogive.gradient_step(np.eye(2), [0, 1], coef, 0.0, 1.0)
    assert (coef == 1).all()
    assert (new != 1).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1, 2], [3, np.nan]]}, "NaN at row 1, column 1"),
        ({"X": [[np.inf, 2], [3, 4]]}, "infinity at row 0, column 0"),
        ({"y": [0, 2]}, "y contains 2 at row 1"),
        ({"y": [0, 1, 1]}, "X has 2 rows"),
        ({"coef": [1.0]}, "coef needs shape"),
        ({"coef": [np.nan, 1]}, "coef or intercept contains NaN"),
        ({"l2": -1}, "l2 must be"),
        ({"sample_weight": [1, -1]}, "sample_weight contains -1 at row 1"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        ogive.cross_entropy(**{"X": np.eye(2), "y": [0, 1], "coef": [0, 0]} | change)
