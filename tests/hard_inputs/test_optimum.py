"""Raw, badly scaled and degenerate data reach the optimum at the defaults."""

import numpy as np
import pytest
from estimators.samples import EFFECTS, every_storage
from hard_inputs.cases import (
    STRENGTH,
    assert_optimal,
    base_data,
    both_penalties,
    class_losses,
    draw_targets,
    every_loss,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import ogive
from ogive import reference

SCALES_AND_SHIFTS = {
    "timestamp": ([1, 1, 1, 1, 1e6], [0, 0, 0, 0, 1.7e9]),
    "year": ([3, 1, 1, 1, 1], [2015, 0, 0, 0, 0]),
    "huge mean": (1, [1e8, 0, 0, 0, 0]),
    "extreme units": ([1e100, 1e-100, 1, 1, 1], 0),
}


@every_loss
@every_storage
@both_penalties
@pytest.mark.parametrize("kind", SCALES_AND_SHIFTS)
def test_raw_units_reach_the_optimum(kind, loss, store, l1_ratio):
    X, y = base_data(loss)
    scale, shift = SCALES_AND_SHIFTS[kind]
    assert_optimal(store(X * scale + shift), y, loss=loss, l1_ratio=l1_ratio)


@every_loss
@every_storage
def test_a_huge_mean_leaves_the_coefficients_as_they_were(loss, store):
    X, y = base_data(loss)
    expected = reference.solve(X, y, loss=loss, alpha=STRENGTH).coef
    X[:, 0] += 1e8
    assert_allclose(ogive.solve(store(X), y, loss=loss, alpha=STRENGTH).coef, expected, atol=1e-6)


@every_loss
def test_tall_shifted_float32_is_summed_in_float64(loss):
    X, y = base_data(loss, n_rows=50_000 if loss == "multinomial" else 200_000)
    X = (X + 1e4).astype(np.float32)
    optimum = reference.solve(X, y, loss=loss, alpha=5e-6)
    for store in (np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_array):
        fit = assert_optimal(store(X), y, optimum, loss=loss, alpha=5e-6)
        assert_allclose(np.atleast_2d(fit.coef)[-1], EFFECTS, atol=0.05)


@every_loss
@every_storage
@pytest.mark.parametrize(("l1_ratio", "power"), [(0.0, 2), (1.0, 1)], ids=["l2", "l1"])
def test_tiny_columns_give_the_rescaled_optimum(loss, store, l1_ratio, power):
    X, y = base_data(loss)
    options = {"loss": loss, "l1_ratio": l1_ratio}
    expected = reference.solve(X, y, alpha=STRENGTH, **options).coef
    fit = assert_optimal(store(X * 1e-5), y, alpha=STRENGTH * 1e-5**power, **options)
    assert_allclose(fit.coef * 1e-5, expected, atol=1e-6)


@every_storage
def test_tiny_targets_give_the_rescaled_optimum(store):
    X, y = base_data("squared")
    expected = reference.solve(X, y, loss="squared", alpha=0.1, l1_ratio=1.0).coef
    assert_allclose(
        ogive.Lasso(0.1 * 1e-5).fit(store(X), y * 1e-5).coef_ * 1e5, expected, atol=1e-8
    )


@every_loss
@every_storage
@both_penalties
def test_mostly_empty_columns_on_scales_up_to_a_million(loss, store, l1_ratio):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((300, 12)) * (rng.random((300, 12)) < 0.2)
    y = draw_targets(X @ rng.standard_normal(12), loss, rng)
    assert_optimal(store(X * np.logspace(0, 6, 12)), y, loss=loss, l1_ratio=l1_ratio)


@class_losses
@both_penalties
def test_a_class_of_ten_rows_in_tall_data(loss, l1_ratio):
    X, y = base_data("logistic", n_rows=30_000 if loss == "multinomial" else 100_000)
    rare = np.argsort(X @ EFFECTS + np.random.default_rng(1).gumbel(size=len(X)))[-10:]
    y *= loss == "multinomial"
    y[rare] = y.max() + 1
    options = {"loss": loss, "alpha": 1e-5, "l1_ratio": l1_ratio}
    optimum = reference.solve(X, y, **options)
    for store in (np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_array):
        assert_optimal(store(X), y, optimum, **options)


@every_loss
@every_storage
def test_lasso_on_twenty_nearly_equal_columns(loss, store):
    X, y = base_data(loss)
    X = X[:, :1] + 0.03 * np.random.default_rng(1).standard_normal((300, 20))
    assert_optimal(store(X), y, loss=loss, alpha=1e-4, l1_ratio=1.0)


@every_loss
@every_storage
@both_penalties
def test_weight_k_is_k_copies_and_weight_0_is_no_row(loss, store, l1_ratio):
    X, y = base_data(loss)
    counts = np.repeat([200, 0, 1], [15, 35, 250])
    X[15:50] *= 1e12
    options = {"loss": loss, "alpha": STRENGTH, "l1_ratio": l1_ratio, "standardize": True}
    copies = reference.solve(X.repeat(counts, axis=0), y.repeat(counts), **options)
    fit = assert_optimal(store(X), y, copies, sample_weight=counts, **options)
    assert_allclose(fit.coef, copies.coef, atol=1e-6)


@class_losses
@every_storage
@pytest.mark.parametrize("n_rows", [300, 20_000])
@pytest.mark.parametrize("wholly", [True, False], ids=["wholly", "in part"])
def test_separation_warns_only_without_a_penalty(loss, store, n_rows, wholly):
    X, y = base_data(loss, n_rows)
    if wholly:
        y = np.digitize(X @ EFFECTS, [0] if loss == "logistic" else [-1, 1])
    else:
        X[:, 4] = 0
        X[np.flatnonzero(y == 1)[:10], 4] = 1
    with pytest.warns(ogive.SeparationWarning, match="no finite optimum.*Add a penalty"):
        fit = ogive.solve(store(X), y, loss=loss, alpha=0)
    assert not fit.converged
    assert np.isfinite(fit.coef).all()
    assert ogive.solve(store(X), y, loss=loss, alpha=1 / n_rows).converged


@every_loss
@every_storage
def test_constant_and_dependent_columns_without_a_penalty(loss, store):
    X, y = base_data(loss)
    plain = reference.solve(X, y, loss=loss, alpha=0)
    X = np.column_stack([X, X[:, 0], X[:, 1] - 0.1 * X[:, 2], np.full(300, 0.1), np.zeros(300)])
    fit = assert_optimal(store(X), y, plain, loss=loss, alpha=0)
    assert_array_equal(fit.coef[..., -2:], 0)
    assert np.linalg.norm(fit.coef) <= 1.5 * np.linalg.norm(plain.coef)


def with_sentinels(X, y, rng):
    X[rng.choice(len(X), 3), 0] = 999_999_999
    return {}


def with_rare_dummies(X, y, rng):
    X[:, 3:5] = 0
    X[rng.choice(len(X), 8), [3, 4] * 4] = 1
    return {}


def sorted_by_target(X, y, rng):
    order = np.argsort(y)
    X[:], y[:] = X[order], y[order]
    return {}


def with_a_near_copy(X, y, rng):
    X[:, 0], X[:, 4] = 1e4 * X[:, 4], 1e4 * X[:, 4] + 0.1 * X[:, 0]
    return {}


def with_uneven_weights(X, y, rng):
    return {"sample_weight": 10 ** rng.uniform(-6, 6, len(X))}


def with_bounds_that_exclude_zero(X, y, rng):
    return {"bounds": (np.where(np.arange(X.shape[1]) < 2, 3.0, -np.inf), None)}


def with_huge_means_and_no_intercept(X, y, rng):
    X[:, :3] += 1e5
    return {"fit_intercept": False}


@every_loss
@both_penalties
@pytest.mark.parametrize("shape", ["small", "tall", "many columns"])
@pytest.mark.parametrize(
    "spoil",
    [
        with_sentinels,
        with_rare_dummies,
        sorted_by_target,
        with_a_near_copy,
        with_uneven_weights,
        with_bounds_that_exclude_zero,
        with_huge_means_and_no_intercept,
    ],
)
def test_awkward_data_on_each_of_the_solvers_routes(spoil, shape, loss, l1_ratio):
    many = 23 if loss == "multinomial" else 70  # enough coefficients for a working set
    X, y = base_data(loss, 8000 if shape == "tall" else 300, many if "many" in shape else 5)
    options = spoil(X, y, np.random.default_rng(1))
    options |= {"loss": loss, "alpha": 10 / len(X), "l1_ratio": l1_ratio}
    optimum = reference.solve(X, y, **options)
    for store in (np.asarray, sparse.csr_array):
        assert_optimal(store(X), y, optimum, **options)


@every_storage
@both_penalties
@pytest.mark.parametrize("seed", range(2))
def test_one_sentinel_does_not_hold_a_weak_column_at_zero(store, l1_ratio, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((24_000, 8))
    y = draw_targets(X[:, :5] @ [1.5, -1, 0.7, 0.4, -0.1], "logistic", rng)
    X[np.flatnonzero(y == 0)[100], 4] = 999_999_999
    assert_optimal(store(X), y, alpha=1e-4, l1_ratio=l1_ratio)


@pytest.mark.parametrize("seed", [3, 5])
def test_a_sentinel_among_overlapping_classes_is_not_separation(seed):
    X, y = base_data("logistic", 6000, 8, seed)
    X[0, 1] = 999_999_999
    assert_optimal(X, y, alpha=0)


@every_loss
@both_penalties
@pytest.mark.parametrize("size", [30, 1e6])
def test_a_far_start_reaches_the_optimum(loss, l1_ratio, size):
    X, y = base_data(loss)
    start = size * np.random.default_rng(1).standard_normal((3, 5) if loss == "multinomial" else 5)
    assert_optimal(X, y, start=start, loss=loss, l1_ratio=l1_ratio)


@every_storage
@pytest.mark.parametrize("alpha", [0.0, 1.0])
@pytest.mark.parametrize("n_rows", [1, 300])
def test_a_constant_target_is_all_intercept(store, n_rows, alpha):
    X, _ = base_data("squared", n_rows)
    fit = ogive.solve(store(X), np.full(n_rows, 0.1), loss="squared", alpha=alpha)
    assert_allclose(fit.coef, 0, atol=1e-15)
    assert fit.intercept == pytest.approx(0.1, rel=1e-14)


@every_loss
@every_storage
def test_all_zero_columns_give_the_null_model(loss, store):
    X, y = base_data(loss)
    assert_array_equal(assert_optimal(store(0 * X), y, loss=loss, alpha=0).coef, 0)


@every_loss
@every_storage
def test_a_lasso_path_takes_equal_unpenalised_columns(loss, store):
    X, y = base_data(loss, n_columns=35 if loss == "multinomial" else 100)
    X[:, 1] = X[:, 0]
    options = {"loss": loss, "l1_ratio": 1.0, "penalty_factor": np.arange(X.shape[1]) > 1}
    path = ogive.solve_path(store(X), y, alphas=3, eps=0.2, **options)
    optimum = reference.solve(X, y, alpha=path.alphas[-1], **options)
    assert path.objectives[-1] == pytest.approx(optimum.objective, rel=1e-7)


@every_loss
@both_penalties
def test_tall_dependent_columns_with_huge_means_and_no_intercept(loss, l1_ratio):
    X, y = base_data(loss, n_rows=12_000)
    X[:, :3] += 1e6
    X[:, 3], X[:, 4] = X[:, 0], X[:, 0] + X[:, 1]
    assert_optimal(X, y, loss=loss, alpha=1e-4, l1_ratio=l1_ratio, fit_intercept=False)
