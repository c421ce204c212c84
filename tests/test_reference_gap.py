"""`reference.duality_gap` is a bound for any coefficients, and a tight one at the optimum."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model

from ogive import reference
from ogive.reference import duality_gap

TIGHT = 1e-9


def random_problem(seed):
    """Raw columns and a random choice of options, small enough for `reference.solve`."""
    rng = np.random.default_rng(seed)
    n, p = rng.choice([60, 200]), 6
    loss = ["logistic", "squared", "multinomial"][seed % 3]
    X = rng.standard_normal((n, p))
    signal = X[:, 0] - X[:, 1] + 2 * rng.logistic(size=n)
    y = {"squared": signal, "multinomial": np.digitize(signal, [-1, 1])}.get(loss, signal > 0)
    options = {"loss": loss, "alpha": rng.choice([0, 1e-4, 1e-2, 0.3])}
    options["l1_ratio"] = rng.choice([0, 0.5, 1])
    if loss == "logistic" and rng.random() < 0.3:
        y = reference.sigmoid(signal)
    optional = {
        "sample_weight": rng.poisson(2, n),
        "offset": rng.standard_normal((n, 3) if loss == "multinomial" else n),
        "penalty_factor": rng.choice([0, 1, 3, np.inf], p),
        "bounds": (rng.choice([-np.inf, 0, -0.1], p), rng.choice([np.inf, np.inf, 0.2], p)),
        "standardize": True,
        "fit_intercept": False,
    }
    options |= {name: value for name, value in optional.items() if rng.random() < 0.3}
    if rng.random() < 0.4:
        X *= 10 ** rng.uniform(-3, 4, p)
    if rng.random() < 0.3:
        X[:, 2] = 1.7e9 + rng.uniform(0, 3e7, n)
    if rng.random() < 0.3:
        X[: n // 10, :2] = -99999
    if rng.random() < 0.3:
        X[:, 3:] *= rng.random((n, 3)) < 0.5
        X = sparse.csr_array(X)
    return rng, X, y, options


@pytest.mark.parametrize("seed", range(90))
def test_it_is_tight_at_the_optimum_and_a_bound_everywhere(seed):
    rng, X, y, options = random_problem(seed)
    best = reference.solve(X, y, **options)
    assert 0 <= duality_gap(X, y, best.coef, best.intercept, **options) < TIGHT * best.objective
    for size in 1e-4, 0.1, 30:
        coef = best.coef + size * rng.standard_normal(best.coef.shape) * (best.coef + 1e-6)
        coef = np.clip(coef, *options.get("bounds", (-np.inf, np.inf)))
        coef *= np.isfinite(options.get("penalty_factor", 1))
        value = reference.objective(X, y, coef, best.intercept, **options)
        gap = duality_gap(X, y, coef, best.intercept, **options)
        assert value - best.objective - 1e-11 * value <= gap <= value * (1 + 1e-11)


@pytest.mark.parametrize("seed", range(30))
def test_the_bound_does_not_rest_on_the_search(seed, monkeypatch):
    monkeypatch.setattr("ogive.reference._search.NEWTON_STEPS", 0)
    _, X, y, options = random_problem(seed)
    best = reference.solve(X, y, **options)
    rough = reference.solve(X, y, **options | {"alpha": 1.5 * options["alpha"] + 1e-3})
    value = reference.objective(X, y, rough.coef, rough.intercept, **options)
    gap = duality_gap(X, y, rough.coef, rough.intercept, **options)
    assert gap >= value - best.objective - 1e-11 * value


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_fit_that_misses_the_difference_of_two_timestamps_is_exposed(l1_ratio):
    rng = np.random.default_rng(0)
    n, n_levels = 1500, 700
    levels = sparse.csr_array((np.ones(n), (np.arange(n), rng.integers(n_levels, size=n))))
    start, duration = 1.7e9 + rng.uniform(0, 3e7, n), rng.exponential(60, n)
    y = duration / 30 - 2 + rng.logistic(size=n) > 0
    X = sparse.hstack([np.c_[start, start + duration], levels], "csr")
    options = {"alpha": 1 / n, "l1_ratio": l1_ratio}
    good = reference.solve(X[:, :2], y, **options)
    coef, intercept = np.zeros(X.shape[1]), np.log(y.mean() / (1 - y.mean()))
    value = reference.objective(X, y, coef, intercept, **options)
    assert 0.1 < value - good.objective <= duality_gap(X, y, coef, intercept, **options) < value / 2


def test_a_missing_code_in_two_of_many_columns_leaves_it_tight():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 60))
    y = 2 * X[:, 0] - 2 * X[:, 1] + rng.logistic(size=400) > 0
    X[:40, :2] = 999999999
    best = reference.solve(X, y, alpha=1 / 400)
    assert duality_gap(X, y, best.coef, best.intercept, alpha=1 / 400) < TIGHT * best.objective


def test_it_measures_how_far_another_library_stopped():
    rng = np.random.default_rng(0)
    X = sparse.random(300, 5000, density=0.004, format="csr", random_state=0)
    y = X @ rng.standard_normal(5000) > 0
    gaps, values = [], []
    for tol in 1e-2, 1e-12:
        fit = linear_model.LogisticRegression(tol=tol, solver="newton-cg").fit(X, y)
        gaps.append(duality_gap(X, y, fit.coef_, fit.intercept_, alpha=1 / 300))
        values.append(reference.objective(X, y, fit.coef_, fit.intercept_, alpha=1 / 300))
    assert values[0] - values[1] <= gaps[0] * (1 + 1e-6) <= 1.1 * (values[0] - values[1])
    assert gaps[1] < TIGHT * values[1]


def test_a_polynomial_of_degree_ten_is_taken_as_stored():
    x = np.linspace(-9, -3, 82)
    X, y = x[:, None] ** np.arange(1, 11), np.tanh(x + 6) + 0.01 * np.sin(40 * x)
    with mpmath.workdps(80):
        exact, norm = mpmath.qr_solve(np.c_[np.ones(82), X].tolist(), y.tolist())
    least, exact = float(norm) ** 2 / 164, np.array(exact.tolist(), float).ravel()
    options = {"loss": "squared", "alpha": 0}
    assert duality_gap(X, y, exact[1:], exact[0], **options) < TIGHT * least
    nine = reference.solve(X[:, :9], y, **options)
    gap = duality_gap(X, y, np.r_[nine.coef, 0], nine.intercept, **options)
    assert gap == pytest.approx(nine.objective - least, rel=0.02)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_shares_that_sum_to_one_up_to_rounding_count_as_dependent(dtype):
    rng = np.random.default_rng(0)
    X = rng.dirichlet([1, 1, 1], 300).astype(dtype)
    y = X[:, 0] + rng.standard_normal(300)
    two = reference.solve(X[:, :2], y, loss="squared", alpha=0)
    gap = duality_gap(X, y, np.r_[two.coef, 0], two.intercept, loss="squared", alpha=0)
    assert gap < TIGHT * two.objective


def test_a_missing_code_does_not_make_float32_columns_dependent():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 2)).astype(np.float32)
    y = X[:, 0] - X[:, 1] + rng.standard_normal(300)
    X[:200] = 1e9
    excess = y.var() / 2 - reference.solve(X, y, loss="squared", alpha=0).objective
    assert duality_gap(X, y, [0, 0], y.mean(), loss="squared", alpha=0) >= excess * (1 - 1e-9) > 0.1


@pytest.mark.parametrize("scale", [1e-85, 1e80])
def test_extreme_units_change_nothing(scale):
    _, X, y, _ = random_problem(1)
    options = {"loss": "squared", "l1_ratio": 1}
    coef = reference.solve(X, y, alpha=0.2, **options).coef
    scaled = duality_gap(X * scale, y * scale, coef, alpha=0.1 * scale**2, **options)
    assert scaled / scale**2 == pytest.approx(duality_gap(X, y, coef, alpha=0.1, **options))


def test_it_is_tight_at_the_infimum_of_a_separated_fit():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 3))
    y = X[:, 0] + rng.logistic(size=200) > 0
    X[:, 2] = y & (np.arange(200) < 9)
    best = reference.solve(X, y, alpha=0)
    assert duality_gap(X, y, best.coef, best.intercept, alpha=0) < TIGHT * best.objective


def test_options_may_name_columns():
    rng = np.random.default_rng(0)
    X, y, coef = rng.standard_normal((50, 2)), rng.random(50), [0.3, 0.1]
    by_name = {"penalty_factor": {"b": 0}, "bounds": {"a": (0.2, None)}}
    by_place = {"penalty_factor": [1, 0], "bounds": ([0.2, None], None)}
    gap = duality_gap(pd.DataFrame(X, columns=["a", "b"]), y, coef, alpha=1, **by_name)
    assert gap == duality_gap(X, y, coef, alpha=1, **by_place) != duality_gap(X, y, coef, alpha=1)


def test_a_point_outside_the_constraints_is_infinitely_far():
    X, y = np.eye(3), [0, 1, 1]
    assert duality_gap(X, y, [0, 0, -1], alpha=1, bounds=(0, None)) == np.inf
    assert duality_gap(X, y, [0, 0, 0], 1.0, alpha=1, fit_intercept=False) == np.inf


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"coef": np.zeros(2)}, "coef has shape"),
        ({"coef": [0, np.nan, 0]}, "must be finite"),
        ({"y": [-1, 1, 1]}, "0, 1 or a proportion"),
        ({"y": [0, 1]}, "3 rows"),
        ({"y": [1, 2, 3], "coef": np.eye(3), "loss": "multinomial"}, "codes below 3"),
        ({"X": np.full((3, 3), np.nan)}, "X holds NaN"),
        ({"loss": "hinge"}, "loss must be"),
        ({"alpha": -1}, "alpha"),
        ({"sample_weight": [1, -1, 1]}, "sample_weight"),
        ({"penalty_factor": {"a": 1}}, "no columns named"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"X": np.eye(3), "y": [0, 1, 1], "coef": np.zeros(3), "alpha": 1}
    with pytest.raises(ValueError, match=message):
        duality_gap(**arguments | change)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0, 0), (1e-3, 0), (1e-3, 1)])
@pytest.mark.parametrize("loss", ["logistic", "squared"])
@pytest.mark.parametrize("value", [1e17, 1e20, 9.97e36])
def test_rows_of_fill_values_do_not_prove_the_null_model(value, loss, alpha, l1_ratio, store):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 4))
    y = 1.0 * (X[:, 0] - X[:, 1] + rng.logistic(size=400) > 0)
    options = {"loss": loss, "alpha": alpha, "l1_ratio": l1_ratio}
    X[:40] = 1e5
    reachable = reference.solve(X, y, **options).objective
    X[:40] = value
    null = np.zeros(4), y.mean() if loss == "squared" else np.log(y.mean() / (1 - y.mean()))
    excess = reference.objective(X, y, *null, **options) - reachable
    assert duality_gap(store(X), y, *null, **options) >= excess > 0.01
