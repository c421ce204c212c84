"""Each way to step, on problems too large for the reference solver."""

import numpy as np
import pytest
from problems import STORAGES, correlated, draw_target, word_counts
from scipy.special import expit, softmax

import ogive
from ogive._data.access import Access
from ogive._fitting.compiled import new_solver, open_data, run, strengths
from ogive._fitting.problem import pose
from ogive._runtime.threads import single_threaded_blas


def violation(X, y, fit, loss, l1, l2, bounds):
    """The largest breach of the optimality conditions, computed by NumPy."""
    scores = X @ fit.coef.T + fit.intercept
    if loss == "multinomial":
        residuals = softmax(scores, axis=1) - np.eye(scores.shape[1])[y]
    else:
        residuals = (expit(scores) if loss == "logistic" else scores) - y
    moved = fit.coef * (1 - l2) - (X.T @ residuals).T / len(y)
    moved = np.clip(
        np.sign(moved) * np.maximum(np.abs(moved) - l1, 0), *bounds or (-np.inf, np.inf)
    )
    return max(np.abs(moved - fit.coef).max(), np.abs(residuals.mean(0)).max())


def factors(rng, n_rows, n_columns):
    """Columns that a few hidden ones explain."""
    hidden = rng.standard_normal((n_rows, 20)) @ rng.standard_normal((20, n_columns))
    return hidden / 4 + 0.3 * rng.standard_normal((n_rows, n_columns))


def word_columns(*arguments):
    return word_counts(*arguments).tocsc()


CG = "MatrixFree"
# The step that should finish, the data and its size, the loss, alpha, l1_ratio and the bounds.
CASES = {
    "tall": ("Gram", correlated, (60_000, 12), "logistic", 1e-5, 0, None),
    "tall-l1": ("Gram", correlated, (30_000, 100), "logistic", 3e-3, 1, None),
    "sampled": ("Gram", factors, (12_000, 160), "logistic", 1e-5, 0, None),
    "sparse-gram": ("Gram", word_counts, (30_000, 80, 6), "multinomial", 1e-4, 0.5, None),
    "wide-l1": ("Gram", correlated, (80, 3000), "squared", 0.02, 1, None),
    "text": ("QuasiNewton", word_counts, (3000, 9000, 12), "logistic", 1e-2, 0, None),
    "text-ridge": (CG, word_counts, (3000, 9000, 12), "squared", 1e-2, 0, None),
    "easy": ("QuasiNewton", word_columns, (3000, 9000, 12), "logistic", 1e-2, 0, None),
    "blocks": ("QuasiNewton", factors, (2000, 300), "multinomial", 1e-3, 0, None),
    "hard": (CG, word_counts, (3000, 4000, 12), "squared", 1e-5, 0, None),
    "text-l1": ("Coordinate", word_counts, (6000, 9000, 20), "logistic", 4e-5, 0.9, None),
    "box": ("Coordinate", word_counts, (2000, 4000, 12), "squared", 1e-2, 0, (0, 1)),
    "dense-box": ("Coordinate", factors, (200, 2600), "logistic", 0.1, 0, (0, 1)),
    "classes-l1": (CG, word_counts, (3000, 3000, 15), "multinomial", 1e-4, 0.5, None),
}


@pytest.mark.parametrize("case", CASES)
def test_each_step_reaches_a_certified_optimum(case):
    step, make, size, loss, alpha, l1_ratio, bounds = CASES[case]
    rng = np.random.default_rng(0)
    X = make(rng, *size)
    y = draw_target(rng, X, loss, n_classes=4)
    best = ogive.solve(X, y, loss=loss, alpha=alpha, l1_ratio=l1_ratio, bounds=bounds, tol=1e-14)
    assert violation(X, y, best, loss, *strengths(alpha, l1_ratio), bounds) < 1e-7

    problem = pose(X, y, loss=loss, bounds=bounds)
    solver = new_solver(problem)
    assert run(problem, solver, *strengths(alpha, l1_ratio)).converged
    assert solver.step_name == f"{step}Step"
    assert solver.objective - best.objective <= solver.gap <= 1e-7 * solver.objective


@pytest.mark.parametrize("n_columns", [40, 400])
def test_a_weak_direction_hidden_among_easy_ones_is_found(n_columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((8000, n_columns))
    y = draw_target(rng, X, "logistic", strength=1.0)
    X[:, 1] = X[:, 0] + 0.01 * X[:, 1]
    fit, best = ogive.solve(X, y, alpha=1e-5), ogive.reference.solve(X, y, alpha=1e-5)
    assert fit.objective - best.objective <= fit.gap <= 1e-7 * fit.objective


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("loss", ["logistic", "squared", "multinomial"])
def test_wide_l2_with_free_and_dominant_columns(loss, standardize):
    rng = np.random.default_rng(0)
    X = correlated(rng, 30, 200)
    y = draw_target(rng, X, loss, strength=0.5)
    X[:, 1] = 1.7e9 + 1e6 * X[:, 1]
    options = {"loss": loss, "alpha": 1e-3, "standardize": standardize}
    options |= {"penalty_factor": np.r_[0, rng.uniform(0.5, 2, 199)]}
    fit, best = ogive.solve(X, y, **options), ogive.reference.solve(X, y, **options)
    assert fit.objective == pytest.approx(best.objective, rel=1e-9)
    np.testing.assert_allclose(fit.coef, best.coef, atol=1e-6)


@pytest.mark.parametrize("loss", ["logistic", "squared"])
def test_more_identical_columns_than_a_working_set_holds(loss):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 1000))
    X[:, :200] = X[:, :1]
    y = (X[:, 0] + rng.standard_normal(100) > 0) * 1.0
    fit = ogive.solve(X, y, loss=loss, alpha=0.133, l1_ratio=1)
    assert violation(X, y, fit, loss, 0.133, 0.0, None) < 1e-7


def test_an_all_zero_wide_matrix_gives_the_null_model():
    fit = ogive.solve(np.zeros((20, 400)), np.arange(20) % 2, alpha=1e-4, standardize=True)
    assert not fit.coef.any()


def test_a_tall_fit_needs_few_passes_and_no_full_gram_matrix():
    rng = np.random.default_rng(0)
    X = correlated(rng, 100_000, 15)
    problem = pose(X, draw_target(rng, X, "logistic"), loss="logistic")
    solver = new_solver(problem)
    assert run(problem, solver, 0.0, 1e-5).converged
    assert solver.data.n_passes <= 6
    assert solver.data.n_grams == 0


@pytest.mark.parametrize("storage", ["C", "F", "csc"])
@pytest.mark.parametrize("n_columns", [705, 1030])
def test_a_gram_matrix_cut_by_output_is_numpys_on_any_thread_count(n_columns, storage):
    X = np.random.default_rng(0).standard_normal((600, n_columns))
    grams = []
    for n_jobs in (1, 3):
        problem = pose(STORAGES[storage](X), X[:, 0], loss="squared", fit_intercept=False)
        access = Access(open_data(problem._replace(n_jobs=n_jobs)))
        access.prepare()
        access.select()
        with single_threaded_blas():
            grams.append(access.gram())
    np.testing.assert_array_equal(*grams)
    np.testing.assert_allclose(grams[0], X.T @ X / len(X), atol=1e-13)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_float32_passes_and_stored_lines_end_at_the_float64_optimum(order, dtype):
    rng = np.random.default_rng(0)
    X = np.asarray(correlated(rng, 1500, 2600, 0.1) + 100.0, dtype, order=order)
    y = draw_target(rng, X, "logistic")
    fit = ogive.solve(X, y, alpha=0.05)
    assert ogive.reference.duality_gap(X, y, fit.coef, fit.intercept, alpha=0.05) <= fit.gap
    assert fit.gap <= 1e-7 * fit.objective


def test_conjugate_gradients_hand_a_nearly_square_ridge_problem_over_early():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((900, 900))
    y = X[:, 0] + rng.standard_normal(900)
    problem = pose(X, y, loss="squared", fit_intercept=False)
    solver = new_solver(problem)
    fit = run(problem, solver, 0.0, 1e-5)
    assert solver.data.n_grams == 1
    assert solver.data.n_passes < 60
    best = np.linalg.solve(X.T @ X / 900 + 1e-5 * np.eye(900), X.T @ y / 900)
    lowest = 0.5 * np.mean((X @ best - y) ** 2) + 0.5e-5 * best @ best
    assert fit.objective == pytest.approx(lowest, rel=1e-7)


def test_a_face_with_dependent_columns_is_not_solved_over_and_over():
    rng = np.random.default_rng(0)
    levels = np.minimum(rng.zipf(2.0, (2, 4000)), 10) - 1
    X = np.c_[rng.standard_normal((4000, 5)), np.eye(10)[levels[0]], np.eye(10)[levels[1]]]
    y = draw_target(rng, X, "multinomial", n_classes=5)
    problem = pose(X, y, loss="multinomial")
    solver = new_solver(problem)
    assert run(problem, solver, 1e-10, 0.0).converged
    assert solver.data.n_passes < 600


@pytest.mark.parametrize("seed", range(4))
def test_float32_noise_does_not_drive_bounded_dummies_along_their_dependence(seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(12, size=80_000)
    X = np.c_[rng.standard_normal((80_000, 24)) + 10, np.eye(12)[levels]].astype(np.float32)
    y = X[:, 0] + np.linspace(0, 1, 12)[levels] ** 3 + rng.standard_normal(80_000)
    fit = ogive.solve(X, y, loss="squared", alpha=0, bounds=(0, None))
    assert violation(X.astype(float), y, fit, "squared", 0.0, 0.0, (0, np.inf)) < 1e-7
    assert fit.coef.max() < 100


@pytest.mark.parametrize("loss", ["logistic", "squared", "multinomial"])
def test_a_very_weak_l1_penalty_on_wide_data_starts_close(loss):
    rng = np.random.default_rng(0)
    X = rng.standard_t(2, (60, 150))
    y = draw_target(rng, X, loss)
    fit = ogive.solve(X, y, loss=loss, alpha=1e-5, l1_ratio=1, keep_history=True)
    assert violation(X, y, fit, loss, 1e-5, 0.0, None) < 1e-8
    assert fit.history.objective[0] < 3 * fit.objective


def test_a_real_direction_below_the_damping_is_not_crawled_along():
    rng = np.random.default_rng(0)
    first, difference = rng.standard_normal((2, 200))
    X = np.c_[first, first + 2e-12 * difference]
    y = first + 2e-6 * difference + 1e-7 * rng.standard_normal(200)
    fit = ogive.solve(X, y, loss="squared", alpha=0)
    assert fit.objective < 0.6 * 1e-7**2
    assert fit.n_iter < 20


@pytest.mark.parametrize("loss", ["logistic", "squared", "multinomial"])
def test_a_shared_code_needs_no_gram_matrix(loss):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 600))
    signal = X[:, 0] - X[:, 1] + rng.logistic(size=3000)
    y = signal if loss == "squared" else np.digitize(signal, [0] if loss == "logistic" else [-1, 1])
    X[:300, :2] = 999_999_999
    # A rotation keeps the L2 term, and leaves the code in one column.
    rotated = np.c_[X[:, :2] @ [[1, 1], [1, -1]] / np.sqrt(2), X[:, 2:]]
    best = ogive.solve(rotated, y, loss=loss, alpha=1e-3, tol=1e-10)

    problem = pose(X, y, loss=loss)
    solver = new_solver(problem)
    assert run(problem, solver, 0.0, 1e-3).converged
    assert solver.step_name != "GramStep"
    assert solver.objective == pytest.approx(best.objective, rel=1e-7)


def test_a_gram_matrix_that_makes_the_steps_crawl_is_rebuilt():
    rng = np.random.default_rng(115)
    X = np.c_[rng.standard_normal((1000, 30)), np.eye(10)[np.minimum(rng.zipf(1.7, 1000), 10) - 1]]
    X *= 10 ** rng.uniform(-3, 3, 40)
    X[:11, 0] = 1e9
    fit = ogive.solve(X, rng.integers(12, size=1000), loss="multinomial", alpha=1e-9, l1_ratio=1)
    assert fit.converged
    assert fit.n_iter < 70
