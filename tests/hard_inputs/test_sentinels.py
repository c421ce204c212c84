"""A gross outlier dominates the Hessian while its own loss fades, which hides all progress."""

import warnings

import numpy as np
import pytest
from problems import STORAGES, draw_target

import ogive
from ogive import reference


@pytest.mark.parametrize("storage", ["C", "csc"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("seed", range(8))
def test_two_sentinels_in_tall_data(seed, l1_ratio, storage):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((24_000, 4))
    y = draw_target(rng, X, "logistic")
    X[rng.integers(len(X)), 1], X[rng.integers(len(X)), 2] = 999_999_999, -99_999
    options = {"alpha": 1e-4, "l1_ratio": l1_ratio}
    fit = ogive.solve(STORAGES[storage](X), y, **options)
    assert fit.objective <= reference.solve(X, y, **options).objective * (1 + 1e-7)


def test_a_column_too_large_for_float32_products():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((9000, 20))
    y = draw_target(rng, X, "logistic")
    expected = ogive.solve(X, y, alpha=0)
    X[:, 0] *= 1e100
    assert ogive.solve(X, y, alpha=0).objective == pytest.approx(expected.objective, rel=1e-7)


def with_sentinel(n_rows, value):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 5))
    y = 2 * X[:, 0] + rng.logistic(size=n_rows) > 0
    X[0, 0], y[0] = value, True
    return X, y


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("n_rows", [500, 30_000])
@pytest.mark.parametrize("value", [1e15, 1e20, 9.97e36])
def test_a_fill_value_on_the_right_side_costs_nothing(value, n_rows, l1_ratio):
    fit = ogive.solve(*with_sentinel(n_rows, value), alpha=1e-3, l1_ratio=l1_ratio)
    best = reference.solve(*with_sentinel(n_rows, 1e3), alpha=1e-3, l1_ratio=l1_ratio)
    assert fit.objective == pytest.approx(best.objective, rel=1e-7)


def test_running_out_of_iterations_on_the_plateau_is_not_convergence():
    with pytest.warns(ogive.ConvergenceWarning, match="max_iter"):
        ogive.solve(*with_sentinel(500, 1e9), alpha=1e-3, max_iter=14)


@pytest.mark.parametrize("value", [1e20, 9.97e36])
def test_a_fill_value_in_an_unpenalised_column_is_not_separation(value):
    fit = ogive.solve(*with_sentinel(500, value), alpha=0)
    best = reference.solve(*with_sentinel(500, 1e3), alpha=0)
    assert fit.objective == pytest.approx(best.objective, rel=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_a_fill_value_that_holds_its_coefficient_back_gets_a_proof(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((40, 12))
    y = 2 * X[:, 0] + rng.logistic(size=40) > 0
    X[0, 0], y[0] = 1e30, False
    fit, rest = ogive.solve(X, y, alpha=0.01), reference.solve(X[1:, 1:], y[1:], alpha=0.4 / 39)
    assert fit.objective == pytest.approx(rest.objective * 39 / 40, rel=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_several_classes_are_never_proved_on_scores_that_are_all_rounding(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 4))
    y = draw_target(rng, X, "multinomial")
    X[0, 0] = 1e20
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ogive.ConvergenceWarning)
        fit = ogive.solve(X, y, loss="multinomial", alpha=1e-3)
    without_column = reference.solve(X[:, 1:], y, loss="multinomial", alpha=1e-3).objective
    assert fit.objective - fit.gap <= without_column
    assert not fit.converged or fit.gap <= 1e-5 * fit.objective


def test_an_outlier_in_another_free_column_does_not_hide_separation():
    X, y = with_sentinel(800, 4e7)
    X[:, 1] = 0.0
    X[np.flatnonzero(~y)[:4], 1] = 1.0
    with pytest.warns(ogive.SeparationWarning):
        fit = ogive.solve(X, y, alpha=0.01, l1_ratio=0.5, penalty_factor=[0, 0, 1, 1, 1])
    assert fit.separating_columns.tolist() == [1]


@pytest.mark.parametrize("seed", range(12))
def test_the_smallest_norm_keeps_the_objective_beside_a_shared_code(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((200, 6))
    y = draw_target(rng, X, "logistic")
    X[:20, :2] = 1e7
    best = reference.solve(X, y, alpha=0).objective
    X = np.c_[X, 2 * X[:, 0], np.ones(200)]
    fit = ogive.solve(X, y, alpha=0)
    reached = reference.objective(X, y, fit.coef, fit.intercept, alpha=0)
    assert reached == pytest.approx(best, rel=1e-7)


@pytest.mark.filterwarnings("ignore:The fit did not converge")
@pytest.mark.parametrize("seed", range(8))
def test_an_outlier_beside_a_shared_code_is_not_separation(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((300, 3)), rng.integers(2, size=300)
    X[:30, :2], X[-1, 1] = 1e7, 1e11
    assert ogive.solve(X, y, alpha=0).status != ogive.Status.SEPARATED


def with_a_row_of_fill_values(seed, label):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((500, 4))
    y = X @ [1, 1, -0.5, 0] + rng.logistic(size=500) > 0
    X[0], y[0] = 1e20, label
    return X, y


@pytest.mark.parametrize("alpha", [0, 1e-3])
@pytest.mark.parametrize("seed", range(4))
def test_a_row_of_fill_values_on_the_right_side_costs_nothing(seed, alpha):
    X, y = with_a_row_of_fill_values(seed, True)
    fit, rest = ogive.solve(X, y, alpha=alpha), reference.solve(X[1:], y[1:], alpha=alpha / 0.998)
    assert fit.objective == pytest.approx(0.998 * rest.objective, rel=1e-7)


@pytest.mark.filterwarnings("ignore:The fit did not converge")
@pytest.mark.parametrize("seed", range(4))
def test_a_row_of_fill_values_on_the_wrong_side_gets_no_false_proof(seed):
    X, y = with_a_row_of_fill_values(seed, False)
    fit = ogive.solve(X, y, alpha=0)
    with_zero_sum = reference.solve(X[1:, :3] - X[1:, 3:], y[1:], alpha=0)
    assert fit.objective - fit.gap <= 0.998 * with_zero_sum.objective * (1 + 1e-12)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("seed", range(10))
def test_one_fill_value_holds_its_coefficient_back_and_another_does_not(seed, l1_ratio):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 4))
    y = X @ [1, 1, -0.5, 0] + rng.logistic(size=300) > 0
    X[0, 0], X[1, 1], y[:2] = 1e27, 1e34, [False, True]
    fit = ogive.solve(X, y, alpha=1e-3, l1_ratio=l1_ratio)
    rest = reference.solve(X[2:, 1:], y[2:], alpha=0.3 / 298, l1_ratio=l1_ratio)
    assert fit.objective == pytest.approx(rest.objective * 298 / 300, rel=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_float32_times_that_differ_by_their_rounding_keep_the_objective_reported(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((100, 5)) * [0.01, 0.01, 0.01, 1, 1]
    y = draw_target(rng, X[:, :3], "logistic")
    start = 1.7e9 + rng.uniform(0, 1e4, 100)
    X[:, 3], X[:, 4] = start, start + rng.exponential(60, 100)
    X = X.astype(np.float32)
    fit = ogive.solve(X, y, alpha=0)
    reached = reference.objective(X, y, fit.coef, fit.intercept, alpha=0)
    assert reached == pytest.approx(fit.objective, rel=1e-7)


@pytest.mark.parametrize("loss", ["logistic", "squared"])
def test_a_value_whose_square_overflows_is_refused_by_matrix_free_steps_too(loss):
    X = np.random.default_rng(0).standard_normal((2000, 300))
    y = X[:, 0] > 0
    X[1, 3] = 1e160
    with pytest.raises(ValueError, match="row 1, column 3"):
        ogive.solve(X, y, loss=loss, alpha=0.01)


@pytest.mark.parametrize("storage", ["C", "F", "csr", "csc"])
@pytest.mark.parametrize("loss", ["logistic", "squared", "multinomial"])
def test_a_code_shared_by_float32_columns_does_not_make_them_dependent(loss, storage):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 4)).astype(np.float32)
    y = draw_target(rng, X.astype(float), loss)
    X[:100, :3] = 9_999_999
    best = ogive.solve(X.astype(float), y, loss=loss, alpha=0)
    fit = ogive.solve(STORAGES[storage](X).astype(np.float32), y, loss=loss, alpha=0)
    assert fit.objective == pytest.approx(best.objective, rel=1e-7)


def test_bounds_do_not_draw_the_classes_of_a_timestamp_away_from_zero():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 4))
    y = draw_target(rng, X, "multinomial")
    options = {"loss": "multinomial", "alpha": 0, "bounds": (-50, 50)}
    expected = ogive.solve(X, y, **options)
    X[:, 0] = 1.7e18 + 1e16 * X[:, 0]
    assert ogive.solve(X, y, **options).objective == pytest.approx(expected.objective, rel=1e-7)


@pytest.mark.parametrize("storage", ["C", "csr"])
def test_a_stall_names_the_fill_value_that_causes_it(storage):
    X, y = with_a_row_of_fill_values(0, True)
    X[1], y[1] = X[0], False  # no float64 coefficients can fit both rows and the rest
    with pytest.warns(ogive.ConvergenceWarning, match=r"1e\+20 at row 0, column \d"):
        ogive.solve(STORAGES[storage](X), y, alpha=1e-3)


@pytest.mark.parametrize("storage", ["C", "csc"])
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0, 0), (1e-3, 0), (1e-3, 1)])
@pytest.mark.parametrize("loss", ["logistic", "squared", "multinomial"])
@pytest.mark.parametrize(("value", "n_filled"), [(1e17, 40), (1e20, 10), (9.97e36, 300)])
def test_rows_of_fill_values_never_prove_the_null_model(
    value, n_filled, loss, alpha, l1_ratio, storage
):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 4))
    y = draw_target(rng, X, loss)
    options = {"loss": loss, "alpha": alpha, "l1_ratio": l1_ratio}
    X[:n_filled] = 1e5
    reachable = reference.solve(X, y, **options).objective
    X[:n_filled] = value
    with pytest.warns(ogive.ConvergenceWarning):
        fit = ogive.solve(STORAGES[storage](X), y, max_iter=30, **options)
    assert fit.objective - fit.gap <= reachable


@pytest.mark.parametrize("n_columns", [4, 500])
def test_rows_of_fill_values_give_many_targets_no_proof(n_columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, n_columns))
    Y = X[:, :3] @ rng.standard_normal((3, 9))
    X[:5] = 1e20
    with pytest.warns(ogive.ConvergenceWarning):
        assert not ogive.Ridge(max_iter=30).fit(X, Y).converged_


@pytest.mark.parametrize("loss", ["logistic", "squared", "multinomial"])
def test_huge_columns_that_are_truly_dependent_keep_their_proof(loss):
    rng = np.random.default_rng(0)
    start, length = 1.7e9 + rng.integers(3e7, size=500), rng.integers(1e7, size=500)
    y = draw_target(rng, length[:, None] / 3e6 - 1.5, loss)
    X = np.c_[start, start + length, length, start]
    fit, best = (
        ogive.solve(X, y, loss=loss, alpha=1),
        reference.solve(X[:, :2], y, loss=loss, alpha=0),
    )
    assert fit.objective == pytest.approx(best.objective, rel=1e-7)
