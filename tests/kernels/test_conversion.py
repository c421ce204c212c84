import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ogive._kernels import conversion
from ogive._runtime.team import Team


def test_every_float16_converts_as_numpy_converts_it():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(256, 256)
    with np.errstate(invalid="ignore"):  # on Arm, NumPy reports the signalling NaNs
        found, expected = conversion.to_floats(halves, Team(1)), halves.astype(np.float32)
    assert_array_equal(found, expected, strict=True)
    assert_array_equal(np.signbit(found), np.signbit(expected))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "i8"])
def test_whole_numbers_become_the_smaller_exact_float_in_their_own_order(dtype, order):
    values = np.random.default_rng(0).integers(-(2**62), 2**62, (1001, 601))
    X = values.astype(dtype, order=order)
    found = conversion.to_floats(X, Team(2))
    assert_array_equal(found, X.astype("f4" if X.itemsize <= 2 else "f8"), strict=True)
    assert found.flags[f"{order}_CONTIGUOUS"]


@pytest.mark.parametrize("dtype", ["U3", "U4", "S3", "S8", object])
def test_copies_are_grouped_in_order_of_appearance(dtype):
    names = np.array([str(number) for number in range(300)], dtype)
    codes = np.random.default_rng(0).integers(300, size=5000)
    firsts, groups = conversion.group_copies(names[codes], 300)
    assert_array_equal(firsts, np.sort(np.unique(codes, return_index=True)[1]))
    assert_array_equal(codes[firsts][groups], codes)
    assert conversion.group_copies(names[codes], 299) is None
