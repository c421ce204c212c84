import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

from ogive import reference
from ogive._model import inference
from ogive._model.inference import standard_errors

STORAGES = [np.asarray, np.asfortranarray, np.float32, sparse.csr_array, sparse.csc_matrix]
each_storage = pytest.mark.parametrize("hold", STORAGES)
each_loss = pytest.mark.parametrize("loss", ["logistic", "squared"])


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(inference, "BLOCK_ENTRIES", 40)


def draw(loss):
    rng = np.random.default_rng(0)
    X = np.round(64 * rng.standard_normal((200, 3))) / 64 * (rng.random((200, 3)) < 0.6)
    y = X @ [1.0, -1.0, 0.0] + rng.logistic(size=200)
    return X, y if loss == "squared" else (y > 0).astype(float)


def errors_of_fit(X, y, **options):
    fit = reference.solve(X, y, alpha=0, **options)
    return standard_errors(X, y, fit.coef, fit.intercept, **options)


def textbook(X, y, loss, offset=None, fit_intercept=True):
    fit = reference.solve(X, y, loss=loss, alpha=0, offset=offset, fit_intercept=fit_intercept)
    scores = X @ fit.coef + fit.intercept + (0 if offset is None else offset)
    design = np.column_stack([np.ones(len(X)), X]) if fit_intercept else X
    if loss == "squared":
        precision = (len(X) - design.shape[1]) / np.sum((y - scores) ** 2)
    else:
        precision = special.expit(scores) * special.expit(-scores)
    errors = np.sqrt(np.diag(np.linalg.inv((design.T * precision) @ design)))
    return errors if fit_intercept else np.append(0, errors)


@each_loss
@each_storage
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_errors_equal_the_textbook_formula_on_repeated_rows(
    loss, hold, fit_intercept, small_blocks
):
    X, y = draw(loss)
    counts, offset = np.arange(200) % 4, np.linspace(-1, 1, 200)
    options = {"loss": loss, "fit_intercept": fit_intercept}
    errors, dof = errors_of_fit(hold(X), y, sample_weight=counts, offset=offset, **options)
    rows = np.arange(200).repeat(counts)
    assert_allclose(errors, textbook(X[rows], y[rows], offset=offset[rows], **options), rtol=1e-10)
    assert dof == (297 - fit_intercept if loss == "squared" else None)


@each_loss
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_raw_columns_lose_no_accuracy(loss, hold, small_blocks):
    X, y = draw(loss)
    units = np.array([1, 1e6, 1e-6])
    errors, _ = errors_of_fit(hold(X * units + [1e8, 1.7e9, 0]), y, loss=loss)
    assert_allclose(errors[1:] * units, textbook(X, y, loss)[1:], rtol=1e-7)


def test_nearly_dependent_columns_keep_their_digits():
    X, y = draw("squared")
    close = np.column_stack([X[:, :2], X[:, 0] + 2.0**-24 * X[:, 2]])
    errors, _ = errors_of_fit(close, y, loss="squared")
    assert errors[3] * 2.0**-24 == pytest.approx(textbook(X, y, "squared")[3], rel=1e-7)


def test_each_target_has_its_own_errors():
    X, y = draw("squared")
    fit = reference.solve(X, y, loss="squared", alpha=0)
    factors = np.array([1.0, 3.0])
    coef, intercept = np.outer(factors, fit.coef), factors * fit.intercept
    errors, _ = standard_errors(X, np.outer(y, factors), coef, intercept, loss="squared")
    assert_allclose(errors, np.outer(factors, textbook(X, y, "squared")))


@each_loss
@each_storage
@pytest.mark.parametrize("mix", [(1, 1, 0), (0, 0, 0.1), (0, 0, 0)])
def test_dependent_constant_and_empty_columns_give_none(loss, hold, mix):
    X, y = draw(loss)
    X[:, 2] = X[:, :2] @ mix[:2] + mix[2]
    assert errors_of_fit(hold(X), y, loss=loss) == (None, None)


def test_other_invalid_fits_give_none(monkeypatch):
    X, y = draw("logistic")
    assert errors_of_fit(X, y, loss="logistic", sample_weight=np.full(200, 0.5)) == (None, None)
    assert errors_of_fit(X[:4], y[:4], loss="squared") == (None, None)
    assert errors_of_fit(X, np.arange(200) % 3, loss="multinomial") == (None, None)
    monkeypatch.setattr(inference, "MAX_FEATURES", 2)
    assert errors_of_fit(X, y, loss="logistic") == (None, None)


@pytest.mark.parametrize("hold", [np.asfortranarray, sparse.csr_array, sparse.csc_array])
def test_x_is_never_copied_whole(hold, monkeypatch):
    monkeypatch.setattr(inference, "BLOCK_ENTRIES", 2**13)
    dense = np.random.default_rng(0).standard_normal((20_000, 40))
    X, y = hold(dense), np.ones(20_000)
    tracemalloc.start()
    errors, _ = standard_errors(X, y, np.zeros(40), 0.0, loss="squared")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(errors, 20_000**-0.5, rtol=0.05)
    assert peak < 0.6 * dense.nbytes
