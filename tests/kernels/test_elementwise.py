import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from ogive import reference

FUNCTIONS = ["sigmoid", "log_sigmoid", "softmax"]
EXACT = {
    "sigmoid": lambda z: 1 / (1 + mpmath.exp(-z)),
    "log_sigmoid": lambda z: -mpmath.log1p(mpmath.exp(-z)),
}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", EXACT)
def test_within_four_ulp_of_mpmath(name, dtype):
    rng = np.random.default_rng(0)
    tiny = 10 ** rng.uniform(-30, 0, 200) * rng.choice([-1, 1], 200)
    z = np.r_[rng.uniform(-750, 750, 800), rng.uniform(-40, 40, 1500), rng.normal(size=1500), tiny]
    z = z.astype(dtype)
    result = getattr(ogive, name)(z)
    assert result.dtype == dtype
    with mpmath.workdps(40):
        for given, got in zip(z.tolist(), result.tolist(), strict=True):
            exact = EXACT[name](mpmath.mpf(given))
            assert abs(got - exact) <= 4 * float(np.spacing(dtype(abs(exact)))), given


def test_extremes_are_exact():
    z = np.array([-np.inf, -1e308, -0.0, 0.0, 1e308, np.inf, np.nan])
    assert_array_equal(ogive.sigmoid(z), [0, 0, 0.5, 0.5, 1, 1, np.nan])
    half = np.log(0.5)
    assert_array_equal(ogive.log_sigmoid(z), [-np.inf, -1e308, half, half, 0, 0, np.nan])


def test_softmax_survives_extreme_scores():
    z = [[1e308, -1e308, 0], [-np.inf, 0, 0], [np.inf, 0, 1], [1000, 1000, 1000], [np.nan, 0, 1]]
    expected = [[1, 0, 0], [0, 0.5, 0.5], [1, 0, 0], [1 / 3] * 3, [np.nan] * 3]
    assert_array_equal(ogive.softmax(z), expected)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    "view",
    [
        lambda z: z,
        lambda z: z.T,
        lambda z: z[::2, ::-1],
        lambda z: z.transpose(1, 0, 2),
        lambda z: z.astype(">f8"),
        lambda z: z.astype(int),
        lambda z: z[0, 0].tolist(),
        lambda z: z[:0],
    ],
)
def test_any_layout_matches_the_reference(name, view):
    z = view(np.random.default_rng(1).normal(0, 8, (90, 70, 11)))
    assert_allclose(getattr(ogive, name)(z), getattr(reference, name)(z), rtol=1e-14)


def test_a_number_gives_a_number():
    assert ogive.sigmoid(0) == 0.5
    assert np.isscalar(ogive.log_sigmoid(1.0))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("place", ["fresh", "same", "overlapping", "strided", "float32"])
def test_out_receives_the_result(name, place):
    buffer = np.random.default_rng(2).normal(size=(201, 6))
    z = buffer[:200]
    expected = getattr(reference, name)(z)
    out = {
        "fresh": np.empty_like(z),
        "same": z,
        "overlapping": buffer[1:],
        "strided": np.empty((200, 12))[:, ::2],
        "float32": np.empty(z.shape, np.float32),
    }[place]
    assert getattr(ogive, name)(z, out=out) is out
    assert_allclose(out, expected, rtol=10 * np.finfo(out.dtype).eps)


@pytest.mark.parametrize("out", [np.empty(4), np.empty(3, int), [0, 0, 0]])
def test_an_unsuitable_out_is_refused(out):
    with pytest.raises(ValueError, match="out must be"):
        ogive.sigmoid(np.zeros(3), out=out)
