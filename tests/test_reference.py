"""The reference is the other tests' oracle, so it is checked against outside truth alone."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special
from sklearn import linear_model

from ogive import reference

LOSSES = ["logistic", "multinomial", "squared"]


def draw(loss, seed=0, n_samples=300, n_features=5):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_samples, n_features))
    scores = X[:, :2] @ [1.5, -1.0] + 0.3
    if loss == "squared":
        return X, scores + 0.5 * rng.standard_normal(n_samples)
    cuts = [0.0] if loss == "logistic" else [-1.0, 1.0]
    return X, np.digitize(scores + rng.logistic(size=n_samples), cuts)


def optimality_error(X, y, fit, *, loss, alpha, l1_ratio=0.0, **options):
    """The largest breach of the KKT conditions, per unit of each column's size."""
    weights = options.get("sample_weight", np.ones(len(y)))
    weights = weights / weights.sum()
    coef = np.atleast_2d(fit.coef)
    scores = X @ coef.T + fit.intercept
    scores += np.reshape(options.get("offset", 0 * scores), scores.shape)
    if loss == "multinomial":
        errors = special.softmax(scores, axis=1) - np.eye(len(coef))[y]
    else:
        errors = (special.expit(scores) if loss == "logistic" else scores) - y[:, None]
    spread = np.sqrt(weights @ (X - weights @ X) ** 2) if options.get("standardize") else 1.0
    strength = alpha * options.get("penalty_factor", 1.0)
    l1, l2 = strength * l1_ratio * spread, strength * (1 - l1_ratio) * spread**2
    lower, upper = options.get("bounds", (-np.inf, np.inf))
    assert np.all((lower <= coef) & (coef <= upper))
    slope = (weights * errors.T) @ X + l2 * coef
    rising = np.where(coef < upper, slope + np.where(coef >= 0, l1, -l1), 0)
    falling = np.where(coef > lower, -slope + np.where(coef <= 0, l1, -l1), 0)
    worst = np.max(-np.minimum(rising, falling) / np.sqrt(weights @ X**2))
    if options.get("fit_intercept", True):
        return max(worst, np.abs(weights @ errors).max())
    assert np.all(fit.intercept == 0)
    return worst


def test_sigmoid_and_its_log_match_mpmath():
    z = np.concatenate([np.linspace(-700, 700, 57), np.linspace(-5, 5, 41)])
    with mpmath.workdps(400):
        exact = [1 / (1 + mpmath.exp(-mpmath.mpf(value))) for value in z]
        logs = [float(mpmath.log(value)) for value in exact]
    assert_allclose(reference.sigmoid(z), [float(value) for value in exact], rtol=1e-15)
    assert_allclose(reference.log_sigmoid(z), logs, rtol=1e-15)


def test_elementwise_functions_take_extreme_scores():
    z = np.array([-np.inf, -1e308, np.nan, 1e308, np.inf])
    assert_array_equal(reference.sigmoid(z), [0, 0, np.nan, 1, 1])
    assert_array_equal(reference.log_sigmoid(z), [-np.inf, -1e308, np.nan, 0, 0])
    assert_array_equal(reference.softmax([-1e308, 1e308, -np.inf]), [0, 1, 0])


def test_softmax_matches_scipy_along_the_last_axis():
    z = 300 * np.random.default_rng(0).standard_normal((3, 4, 5))
    assert_allclose(reference.softmax(z), special.softmax(z, axis=-1), rtol=1e-14)


@pytest.mark.parametrize("function", [reference.sigmoid, reference.log_sigmoid, reference.softmax])
def test_elementwise_functions_keep_float32_and_work_in_place(function):
    z = np.linspace(-3, 3, 6, dtype=np.float32).reshape(2, 3)
    expected = function(z)
    assert expected.dtype == np.float32
    assert function([1, 2]).dtype == np.float64
    assert function(z, out=z) is z
    assert_array_equal(z, expected)


def test_cross_entropy_is_the_weighted_mean_plus_the_penalty():
    cost = reference.cross_entropy(
        [[1.0], [400.0]], [1, 0], [2.0], -1.0, l1=0.5, l2=3.0, sample_weight=[3, 1]
    )
    assert cost == pytest.approx(0.75 * np.log(1 + np.exp(-1)) + 0.25 * 799 + 1 + 6, rel=1e-15)


def test_gradient_matches_finite_differences():
    X, y = draw("logistic")
    options = {"l2": 0.3, "sample_weight": np.arange(300.0)}
    point = np.linspace(-1, 1, 6)

    def cost(at):
        return reference.cross_entropy(X, y, at[:5], at[5], **options)

    slopes = [(cost(point + step) - cost(point - step)) / 2e-5 for step in 1e-5 * np.eye(6)]
    assert_allclose(np.append(*reference.gradient(X, y, point[:5], 1.0, **options)), slopes, 1e-7)


def test_gradient_steps_descend_to_the_optimum_with_its_zeros():
    X, y = draw("logistic")
    coef, intercept, costs = np.zeros(5), 0.0, []
    for _ in range(400):
        coef, intercept, cost = reference.gradient_step(X, y, coef, intercept, 2, l1=0.05, l2=0.05)
        costs.append(cost)
    best = reference.solve(X, y, alpha=0.1, l1_ratio=0.5)
    assert costs[0] == pytest.approx(np.log(2))
    assert costs[-1] == pytest.approx(best.objective, rel=1e-14)
    assert_allclose(coef, best.coef, rtol=1e-12)
    assert np.count_nonzero(coef) == 2


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("seed", range(40))
def test_optimality_conditions_hold_for_any_mix_of_options(loss, seed):
    rng = np.random.default_rng([seed, 1])
    n, p = [(100, 10), (60, 3), (20, 30)][seed % 3]
    X, y = draw(loss, seed, n, p)
    X = (X + rng.standard_normal(p)) * 10.0 ** rng.uniform(-2, 2, p)
    extras = {
        "sample_weight": rng.integers(0, 5, n) + (np.arange(n) < 10.0),
        "offset": rng.standard_normal((n, y.max() + 1) if loss == "multinomial" else n),
        "penalty_factor": np.append(0.0, rng.uniform(0.2, 3, p - 1)),
        "bounds": (rng.choice([-np.inf, -0.1, 0, 0.01], p), rng.choice([np.inf, 0.01, 0.3], p)),
        "standardize": True,
        "fit_intercept": False,
    }
    options = {name: value for name, value in extras.items() if rng.random() < 0.5}
    options |= {"alpha": 10 ** rng.uniform(-4, -1), "l1_ratio": rng.choice([0, 0.5, 1, 1])}
    fit = reference.solve(X, y, loss=loss, **options)
    assert optimality_error(X, y, fit, loss=loss, **options) < 1e-11
    value = reference.objective(X, y, fit.coef, fit.intercept, loss=loss, **options)
    assert value == pytest.approx(fit.objective, rel=1e-11)


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_classifiers_match_scikit_learn(loss):
    X, y = draw(loss)
    peer = linear_model.LogisticRegression(C=0.1, solver="newton-cg", tol=1e-10).fit(X, y)
    fit = reference.solve(X, y, loss=loss, alpha=1 / 30)
    assert_allclose(fit.coef, peer.coef_.squeeze(), atol=1e-8)
    assert_allclose(fit.intercept, peer.intercept_.squeeze(), atol=1e-8)
    log_loss = -peer.predict_log_proba(X)[np.arange(300), y].mean()
    assert fit.objective == pytest.approx(log_loss + np.sum(peer.coef_**2) / 60, rel=1e-13)


@pytest.mark.parametrize("l1_ratio", [0.3, 1.0])
def test_elastic_net_matches_scikit_learn_with_the_same_zeros(l1_ratio):
    X, y = draw("squared", n_samples=30, n_features=50)
    peer = linear_model.ElasticNet(0.1, l1_ratio=l1_ratio, tol=1e-14, max_iter=10**5).fit(X, y)
    fit = reference.solve(X, y, loss="squared", alpha=0.1, l1_ratio=l1_ratio)
    assert_allclose(fit.coef, peer.coef_, rtol=1e-8)
    assert fit.intercept == pytest.approx(peer.intercept_)


def test_sign_bounds_match_non_negative_least_squares():
    X, y = draw("squared")
    fit = reference.solve(X, y, loss="squared", alpha=0, bounds=(0, None), fit_intercept=False)
    assert_allclose(fit.coef, optimize.nnls(X, y)[0], rtol=1e-12)


def test_ill_conditioned_polynomial_matches_mpmath():
    x = np.linspace(-9, -3, 40)
    X, y = x[:, None] ** np.arange(1, 9), np.sin(3 * x)
    with mpmath.workdps(60):
        design = mpmath.matrix(np.column_stack([np.ones(40), X]).tolist())
        exact = [float(value) for value in mpmath.qr_solve(design, mpmath.matrix(y.tolist()))[0]]
    fit = reference.solve(X, y, loss="squared", alpha=0)
    assert_allclose([fit.intercept, *fit.coef], exact, rtol=1e-7)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_shifting_and_rescaling_columns_changes_only_the_units(loss, l1_ratio):
    X, y = draw(loss)
    X = np.round(X * 1024) / 1024  # so that the shifts are exact
    units = np.array([1.0, 2.0**20, 2.0**-17, 3.0, 1.0])
    moved = X * units + [1e8, 1.7e9, 0, 2015, 0]
    options = {"loss": loss, "alpha": 0.02, "l1_ratio": l1_ratio, "standardize": True}
    plain, fit = reference.solve(X, y, **options), reference.solve(moved, y, **options)
    assert_allclose(fit.coef * units, plain.coef, rtol=1e-9)
    value = reference.objective(moved, y, fit.coef, fit.intercept, **options)
    assert value == pytest.approx(plain.objective, rel=1e-13)


@pytest.mark.parametrize("loss", LOSSES)
def test_lasso_on_nearly_equal_and_equal_columns_is_optimal(loss):
    X, y = draw(loss, n_features=20)
    X = X[:, :1] + 0.03 * X
    X[:, -1] = X[:, 1]
    options = {"loss": loss, "alpha": 1e-4, "l1_ratio": 1.0}
    assert optimality_error(X, y, reference.solve(X, y, **options), **options) < 1e-12


@pytest.mark.parametrize("loss", LOSSES)
def test_constant_columns_get_zero_and_copies_share_a_coefficient(loss):
    X, y = draw(loss)
    padded = np.column_stack([X, X[:, 0], np.full(300, 0.1), np.zeros(300)])
    plain, fit = (reference.solve(data, y, loss=loss, alpha=0) for data in (X, padded))
    assert fit.objective == pytest.approx(plain.objective, rel=1e-14)
    assert_allclose(fit.coef[..., 5], plain.coef[..., 0] / 2, rtol=1e-9)
    assert_array_equal(fit.coef[..., 6:], 0)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_weight_counts_copies_of_a_row(loss):
    X, y = draw(loss, n_samples=60)
    counts = np.tile([0, 1, 200, 2], 15)
    options = {"loss": loss, "alpha": 0.01, "l1_ratio": 0.5, "standardize": True}
    weighted = reference.solve(sparse.csr_array(X), y, sample_weight=counts, **options)
    repeated = reference.solve(X.repeat(counts, axis=0), y.repeat(counts), **options)
    assert_allclose(weighted.coef, repeated.coef, rtol=1e-10)


def test_rare_positives_and_huge_offsets_are_solved():
    X, y = draw("logistic", n_samples=10_000)
    rare = y * (np.cumsum(y) <= 5)
    for labels, offset in [(rare, np.zeros(10_000)), (y, np.full(10_000, 800.0))]:
        options = {"loss": "logistic", "alpha": 1e-6, "offset": offset}
        fit = reference.solve(X, labels, **options)
        assert optimality_error(X, labels, fit, **options) < 1e-12


@pytest.mark.parametrize(("loss", "cuts"), [("logistic", [0]), ("multinomial", [-1, 1])])
def test_separable_classes_reach_the_infimum(loss, cuts):
    X, _ = draw(loss, n_samples=50)
    fit = reference.solve(X, np.digitize(X[:, 0], cuts), loss=loss, alpha=0)
    assert np.isfinite(fit.coef).all()
    assert fit.objective < 1e-15
