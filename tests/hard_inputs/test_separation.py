"""Separation is reported if and only if it is there, with the columns that cause it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from estimators.samples import every_storage
from hard_inputs.cases import assert_optimal, base_data, class_losses
from scipy import optimize

import ogive
from ogive import SeparationWarning, Status


def with_a_pure_level(loss):
    """The last column marks two rows of one class."""
    X, y = base_data(loss, 800)
    return np.c_[X, np.isin(np.arange(800), np.flatnonzero(y == 1)[:2])], y


def is_separable(X, y):
    """Whether some direction raises a margin and lowers none, by linear programming."""
    codes, classes = y.astype(int), np.eye(int(y.max()) + 1)
    contrasts = classes[codes][:, None] - classes
    margins = np.einsum("irk,ij->irkj", contrasts, np.c_[X, np.ones(len(X))])
    margins = margins.reshape(len(X) * len(classes), -1)
    best = optimize.linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1))
    return best.fun < -1e-6


@class_losses
@pytest.mark.parametrize("seed", range(40))
def test_the_verdict_is_that_of_a_linear_program(loss, seed):
    X, y = base_data(loss, n_rows=20 + 2 * seed, seed=seed)
    if seed % 2:
        X[:, 4] = np.arange(len(X)) < 4
    units = 10 ** np.random.default_rng(seed).uniform(-3, 3, 5)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SeparationWarning)
        fit = ogive.solve(X * units, y, loss=loss, alpha=0)
    assert fit.status == (Status.SEPARATED if is_separable(X, y) else Status.CONVERGED)
    assert (fit.separating_columns is None) == fit.converged


@class_losses
@every_storage
def test_a_pure_level_is_named_beside_a_float32_copy_in_other_units(loss, store):
    X, y = with_a_pure_level(loss)
    X = np.c_[X, 0.3048 * X[:, 1]].astype(np.float32)
    with pytest.warns(SeparationWarning, match=r"columns: 'x5'\.$"):
        fit = ogive.solve(store(X), y, loss=loss, alpha=0)
    assert fit.separating_columns.tolist() == [5]


@class_losses
def test_paths_and_batches_name_the_column_and_flag_only_the_separated_fits(loss):
    X, y = with_a_pure_level(loss)
    with pytest.warns(SeparationWarning, match="1 of 2 fits.*'x5'"):
        path = ogive.solve_path(X, y, loss=loss, alphas=[1e-3, 0])
    with pytest.warns(SeparationWarning, match="1 of 2 fits.*'x5'"):
        weights = np.array([X[:, 5] == 0, np.ones(len(y))])
        batch = ogive.solve_many(X, y, loss=loss, alpha=0, sample_weight=weights)
    assert path.statuses.tolist() == batch.status.tolist() == [Status.CONVERGED, Status.SEPARATED]


@class_losses
@pytest.mark.parametrize("guard", [{"bounds": (-25, 25)}, {"alpha": 1e-10}], ids=str)
def test_a_bound_or_the_least_penalty_leaves_a_finite_optimum(loss, guard):
    assert_optimal(*with_a_pure_level(loss), loss=loss, **{"alpha": 0} | guard)


@pytest.mark.parametrize("seed", range(3))
def test_a_free_column_of_noise_is_not_blamed_for_what_penalised_ones_separate(seed):
    X = 1e3 * np.random.default_rng(seed).standard_normal((40, 70))
    factors = np.arange(70) > 0
    assert_optimal(X, np.arange(40) % 2, alpha=2e-10, l1_ratio=1.0, penalty_factor=factors)


@class_losses
def test_an_estimator_names_the_columns_of_a_frame(loss):
    X, y = with_a_pure_level(loss)
    frame = pd.DataFrame(X, columns=[*"abcde", "pilot"])
    with pytest.warns(SeparationWarning, match=r"columns: 'pilot'\.$"):
        ogive.LogisticRegression(alpha=0).fit(frame, y)
    with pytest.warns(SeparationWarning, match=r"columns: 'pilot'\.$"):
        ogive.LogisticRegression(penalty_factor={"a": 0, "pilot": 0}).fit(frame, y)
    frame["site"] = np.where(frame.pop("pilot"), "pilot", np.resize(["east", "north"], len(y)))
    with pytest.warns(SeparationWarning, match=r"columns: 'site\Wpilot\W?'\.$"):
        ogive.LogisticRegression(alpha=0).fit(frame, y)


@pytest.mark.parametrize("seed", range(6))
def test_a_pure_level_is_found_among_large_means_with_no_intercept(seed):
    rng = np.random.default_rng(seed)
    levels = np.minimum(rng.zipf(2.0, 1000), 12) - 1
    X = np.c_[rng.standard_normal((1000, 20)), np.eye(12)[levels]]
    y = (X[:, 0] + rng.logistic(size=1000) > 0) | (levels == 9)
    with pytest.warns(SeparationWarning):
        fit = ogive.solve(X + 1e5 * rng.uniform(0.5, 2, 32), y, alpha=0, fit_intercept=False)
    assert 29 in fit.separating_columns


@pytest.mark.parametrize("seed", range(6))
def test_outliers_that_tie_some_classes_neither_fake_separation_nor_hide_it(seed):
    X, y = np.random.default_rng(seed).standard_normal((200, 3)), np.arange(200) % 5
    X[:2, 0] = 1e13, 1e9
    assert ogive.solve(X, y, loss="multinomial", alpha=0).status == Status.CONVERGED
    with pytest.warns(SeparationWarning):
        fit = ogive.solve(np.c_[X, np.arange(200) % 25 == 7], y, loss="multinomial", alpha=0)
    assert list(fit.separating_columns) == [3]


@pytest.mark.parametrize("seed", [41, 76, 86])
def test_a_free_pure_level_is_found_though_penalised_columns_saturate_its_row(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((80, 12)) * (np.arange(12) >= 2)
    y = (5 * X @ rng.standard_normal((12, 2)) + rng.gumbel(size=(80, 2))).argmax(axis=1)
    y[:2] = 0, 1
    X[rng.integers(80), 0] = 1
    X[rng.integers(80, size=4), 1] = 1
    with pytest.warns(SeparationWarning):
        fit = ogive.solve(X, y, alpha=1e-6, penalty_factor=1.0 * (np.arange(12) >= 4))
    assert list(fit.separating_columns) == [0]


@class_losses
def test_a_wide_fit_ends_soon_after_every_row_is_separated(loss):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60, 400)), np.arange(60) % (3 if loss == "multinomial" else 2)
    with pytest.warns(SeparationWarning):
        fit = ogive.solve(X, y, loss=loss, alpha=0)
    assert fit.objective < 1e-6
    assert fit.n_iter < 40
