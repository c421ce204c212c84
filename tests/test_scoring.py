"""The shortcuts of prediction give what the plain product gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import STORAGES
from scipy import sparse

from ogive._scoring import Scorer


@pytest.mark.parametrize("scale", [1e-30, 1e-4, 1.0, 1e30])
@pytest.mark.parametrize("order", ["C", "F"])
def test_float32_rows_get_the_classes_of_exact_scores_even_in_near_ties(scale, order):
    rng = np.random.default_rng(0)
    X = (scale * rng.standard_normal((3000, 40))).astype(np.float32, order=order)
    coef = rng.standard_normal((12, 40))
    coef[1] = coef[0] * (1 + 1e-8 * rng.standard_normal(40))  # mostly the same in float32
    intercept = scale * np.r_[0.5, 0.5, rng.standard_normal(10)]
    expected = (X.astype(float) @ coef.T + intercept).argmax(axis=1)
    assert (expected == 1).any()
    assert_array_equal(Scorer(coef, intercept).best_classes(X), expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_the_classes_of_narrow_floats_name_a_missing_value(dtype):
    X, scorer = np.eye(3, dtype=dtype)[np.arange(200) % 3], Scorer(np.eye(3), np.zeros(3))
    assert_array_equal(scorer.best_classes(X), np.arange(200) % 3)
    X[150, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 150, column 2"):
        scorer.best_classes(X)


@pytest.mark.parametrize("density", [0, 0.01, 0.5])
@pytest.mark.parametrize("storage", STORAGES)
def test_few_entries_and_few_columns_score_as_the_whole_product(storage, density):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((5, 300)) * (rng.random((5, 300)) < density)
    coef, intercept, columns = rng.standard_normal((4, 300)), rng.standard_normal(4), [3, 70, 299]
    held = STORAGES[storage](X)
    assert_allclose(Scorer(coef, intercept).scores(held), X @ coef.T + intercept)
    narrow = Scorer(coef[:, columns], intercept, np.array(columns), 300)
    assert_allclose(narrow.scores(held), X[:, columns] @ coef[:, columns].T + intercept)
    X[4, 8] = np.nan
    with pytest.raises(ValueError, match="NaN at row 4, column 8"):
        narrow.scores(STORAGES[storage](X))


def test_a_coefficient_that_is_not_finite_is_named_as_the_cause():
    with pytest.raises(ValueError, match="coef and intercept must be finite"):
        Scorer(np.array([[np.nan, 1.0]]), np.zeros(1)).scores(sparse.csr_array([[1.0, 2.0]]))
