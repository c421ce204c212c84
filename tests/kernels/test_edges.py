"""Kernels that work in patches or runs are right wherever the data's edge falls."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

from ogive._data.access import Access
from ogive._fitting.compiled import open_solver
from ogive._fitting.problem import pose
from ogive._kernels.structure import Structure, inspect


def access(X, y, loss, coordinates=None):
    data = Access(open_solver(pose(X, y, loss=loss, fit_intercept=False)).data)
    data.select(coordinates)
    return data


@pytest.mark.parametrize("single", [False, True])
def test_gram_matrices_of_every_width(single):
    rng = np.random.default_rng(0)
    for width in [*range(1, 42), 100, 101, 200, 201]:
        X = rng.integers(-3, 4, (131, width)).astype(float)
        gram = access(X, np.zeros(131), "squared").gram(single=single)
        assert_allclose(gram, X.T @ X / 131, rtol=1e-14)


@pytest.mark.parametrize("n_classes", [*range(2, 14), 24, 25])
def test_products_with_every_number_of_classes(n_classes):
    rng = np.random.default_rng(0)
    for n, p in [(25, 1), (27, 7), (32, 8), (257, 9), (265, 13), (263, 21)]:
        X, y = rng.standard_normal((n, p)), np.arange(n) % n_classes
        W = rng.standard_normal((p, n_classes))
        residuals = special.softmax(X @ W, axis=1) - np.eye(n_classes)[y]
        _, gradient = access(X, y, "multinomial").evaluate(W.ravel())
        assert_allclose(gradient, (X.T @ residuals).ravel() / n, atol=1e-14)


@pytest.mark.parametrize("n", [2, 3, 5, 600])
def test_a_copy_of_sparse_columns_keeps_every_row(n):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n, 12)) * (rng.random((n, 12)) < 0.5), rng.standard_normal(n)
    columns, coef = [1, 4, 11], np.array([1.0, -2.0, 3.0])
    _, gradient = access(sparse.csr_array(X), y, "squared", columns).evaluate(coef)
    assert_allclose(gradient, X[:, columns].T @ (X[:, columns] @ coef - y) / n, atol=1e-14)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_the_structure_check_sees_every_index(index_type):
    indptr = np.array([0, 0, 1, 127, 128, 129, 129, 256, 257, 300], np.int64)
    indices = np.concatenate([np.arange(size) for size in np.diff(indptr)]).astype(index_type)
    assert inspect(indices, indptr, 127, True) == Structure.SORTED
    for place in range(300):
        cases = {-1: Structure.BAD_INDICES, 127: Structure.BAD_INDICES}
        if indices[place]:
            cases[indices[place] - 1] = Structure.DUPLICATES
        for value, expected in cases.items():
            spoiled = indices.copy()
            spoiled[place] = value
            assert inspect(spoiled, indptr, 127, True) == expected
