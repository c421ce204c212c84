"""The ctypes bindings, called from a loop that Numba compiles."""

from ctypes import addressof

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ogive import reference
from ogive.capi import bindings as c

numba = pytest.importorskip("numba")


def test_a_compiled_loop_refits_without_the_gil():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 3))
    targets = 1.0 * (X[:, 0] + rng.logistic(size=(4, 200)) > 0)
    y, coef, intercept = targets[0].copy(), np.zeros(3), np.zeros(1)
    data = c.Dataset(*X.shape, values=X.ctypes.data, y=y.ctypes.data)
    options, fitter = c.default_options(), c.Fitter()
    result = c.Result(coef.ctypes.data, intercept.ctypes.data)

    @numba.njit(nogil=True)
    def fit_each(targets, y, coef, fitter, data, options, result):
        coefs = np.full((len(targets), len(coef)), np.nan)
        if c.open_fitter(fitter, data, options) == c.Status.OK:
            for k in range(len(targets)):
                y[:] = targets[k]
                if c.refit(fitter, 0.01, 0.5, result) == c.Status.OK:
                    coefs[k] = coef
            c.close_fitter(fitter)
        return coefs, c.sigmoid(0.0)

    coefs, half = fit_each(targets, y, coef, *map(addressof, (fitter, data, options, result)))
    expected = [reference.solve(X, row, alpha=0.01, l1_ratio=0.5).coef for row in targets]
    assert_allclose(coefs, expected, atol=1e-6)
    assert half == 0.5
