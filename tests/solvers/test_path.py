import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import LOSSES, STORAGES, correlated, draw_problem, draw_target
from scipy import sparse
from scipy.special import expit, softmax

import ogive


def assert_matches_separate_fits(X, y, path, **options):
    assert path.converged.all()
    for alpha, coef, intercept, objective, gap in zip(
        path.alphas, path.coefs, path.intercepts, path.objectives, path.gaps, strict=True
    ):
        true = ogive.reference.objective(X, y, coef, intercept, alpha=alpha, **options)
        alone = ogive.solve(X, y, alpha=alpha, tol=1e-12, **options)
        assert objective == pytest.approx(true, rel=1e-9)
        assert true - alone.objective - 1e-11 * true <= gap <= 1e-7 * objective


@pytest.mark.parametrize("seed", range(45))
def test_each_point_equals_a_separate_solve(seed):
    X, y, options = draw_problem(seed)
    del options["alpha"]
    storage = list(STORAGES.values())[seed % len(STORAGES)]
    path = ogive.solve_path(storage(X), y, alphas=12, **options)
    assert_matches_separate_fits(X, y, path, **options)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("shape", [(9000, 12), (100, 700)])
@pytest.mark.parametrize("loss", LOSSES)
def test_larger_paths_equal_separate_solves(loss, shape, l1_ratio):
    rng = np.random.default_rng(0)
    X = correlated(rng, *shape)
    y = draw_target(rng, X, loss)
    path = ogive.solve_path(X, y, loss=loss, alphas=15, l1_ratio=l1_ratio)
    assert_matches_separate_fits(X, y, path, loss=loss, l1_ratio=l1_ratio)


@pytest.mark.parametrize(
    "options", [{"l1_ratio": 1}, {"l1_ratio": 0}, {"l1_ratio": 0.5, "bounds": (-0.3, 0.2)}]
)
@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_a_fine_grid_takes_few_steps_and_its_gaps_still_hold(loss, options):
    rng = np.random.default_rng(0)
    X = correlated(rng, 3000, 30)
    y = draw_target(rng, X, loss)
    path = ogive.solve_path(X, y, loss=loss, **options)
    assert path.n_iter.mean() < 2.5
    assert_matches_separate_fits(X, y, path, loss=loss, **options)


@pytest.mark.parametrize("seed", range(60))
def test_the_grid_starts_where_everything_penalised_is_just_zero(seed):
    X, y, options = draw_problem(seed)
    del options["alpha"]
    options |= {"l1_ratio": 0.7, "bounds": (-1.0, 1.0)}
    penalised = options.get("penalty_factor", np.ones(X.shape[1])) > 0
    path = ogive.solve_path(X, y, alphas=2, eps=0.999, **options)
    assert not path.coefs[0][..., penalised].any()
    assert path.coefs[1][..., penalised].any() == penalised.any()


def test_the_l2_grid_follows_the_units_and_spans_the_shrinkage():
    rng = np.random.default_rng(0)
    X = correlated(rng, 300, 5)
    y = draw_target(rng, X, "logistic")
    path = ogive.solve_path(X, y, l1_ratio=0, alphas=5)
    assert_allclose(ogive.solve_path(1e-4 * X, y, l1_ratio=0, alphas=5).alphas, 1e-8 * path.alphas)
    sizes = np.linalg.norm(path.coefs, axis=1) / np.linalg.norm(ogive.solve(X, y, alpha=0).coef)
    assert sizes[0] < 0.01 < 0.99 < sizes[-1]


def test_strengths_come_back_in_the_order_given():
    rng = np.random.default_rng(0)
    X = correlated(rng, 200, 5)
    y = draw_target(rng, X, "logistic")
    path = ogive.solve_path(X, y, alphas=[0.01, 1.0, 0.0, 0.01, 0.1])
    assert path.alphas.tolist() == [0.01, 1.0, 0.0, 0.01, 0.1]
    assert_matches_separate_fits(X, y, path, loss="logistic", l1_ratio=1.0)


def test_class_coefficients_keep_adding_up_to_zero():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((80, 5))
    y = draw_target(rng, X, "multinomial")
    path = ogive.solve_path(X, y, loss="multinomial", alphas=[50, 0.5, 0.005], l1_ratio=0)
    assert_allclose(path.coefs.sum(axis=1), 0, atol=1e-12)


@pytest.mark.parametrize("loss", LOSSES)
def test_predict_gives_the_means_at_every_strength(loss):
    rng = np.random.default_rng(0)
    X = correlated(rng, 50, 4)
    offset = rng.normal(size=(50, 3) if loss == "multinomial" else 50)
    path = ogive.solve_path(X, draw_target(rng, X, loss), loss=loss, alphas=6, offset=offset)
    link = {"logistic": expit, "squared": np.asarray, "multinomial": lambda z: softmax(z, axis=1)}
    fits = zip(path.coefs, path.intercepts, strict=True)
    expected = [link[loss](X @ coef.T + intercept + offset) for coef, intercept in fits]
    assert_allclose(path.predict(X, offset=offset), expected, atol=1e-13)
    with pytest.raises(ValueError, match="offset"):
        path.predict(X)


def test_verbose_shows_a_bar(capsys):
    ogive.solve_path([[0], [1], [2]], [0, 1, 0], alphas=7, verbose=1)
    assert "7/7" in capsys.readouterr().err


def test_the_l1_grid_goes_low_enough_for_columns_in_small_units():
    rng = np.random.default_rng(0)
    X = correlated(rng, 300, 4, shared=0)
    y = X.sum(axis=1) + rng.logistic(size=300) > 0
    path = ogive.solve_path(X * [1e5, 1, 1, 1], y, alphas=5)
    assert path.coefs[-1].all()


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("outlier", [500, 1e4, 1e6])
def test_a_path_does_not_rest_on_an_outliers_plateau(outlier, l1_ratio, storage):
    rng = np.random.default_rng(49)
    X = rng.standard_normal((1500, 40))
    y = X[:, 0] + rng.logistic(size=1500) > 0
    X[:, 3:6] *= rng.random((1500, 3)) < 0.02
    X[0, 1] = X[1, 2] = X[2, 3] = X[3, 4] = outlier
    path = ogive.solve_path(storage(X), y, l1_ratio=l1_ratio)
    assert_matches_separate_fits(X, y, path, loss="logistic", l1_ratio=l1_ratio)


def test_steps_that_gain_exactly_nothing_are_no_overflow():
    y, alphas = np.arange(40) % 3 == 0, np.repeat(np.geomspace(0.2, 1e-3, 20), 2)
    for seed in range(400, 700):
        X = np.random.default_rng(seed).standard_normal((40, 5))
        assert ogive.solve_path(X, y, alphas=alphas).converged.all()
