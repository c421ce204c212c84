import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse

import ogive
from ogive._model import inference, information

STORAGES = [np.asarray, np.asfortranarray, np.float32, sparse.csr_array, sparse.csc_matrix]
each_storage = pytest.mark.parametrize("hold", STORAGES)
each_loss = pytest.mark.parametrize("loss", ["logistic", "squared", "multinomial"])
each_kind = pytest.mark.parametrize("kind", ["classical", "robust", "clustered"])
CLUSTERS = np.random.default_rng(1).zipf(1.5, 200) % 37  # one of them spans several blocks
FAMILIES = {"logistic": sm.families.Binomial(), "squared": sm.families.Gaussian()}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(information, "BLOCK_ENTRIES", 40)


def draw(loss):
    rng = np.random.default_rng(0)
    X = np.round(64 * rng.standard_normal((200, 3))) / 64 * (rng.random((200, 3)) < 0.6)
    z = X @ [1.0, -1.0, 0.0] + rng.logistic(size=200)
    return X, {"squared": z, "logistic": 1 * (z > 0), "multinomial": np.digitize(z, [-1, 1])}[loss]


def unpenalised(loss, **options):
    if loss == "squared":
        return ogive.LinearRegression(**options)
    return ogive.LogisticRegression(alpha=0, tol=1e-11, **options)


def fitted(X, y, loss, kind="classical", weights=None, offset=None, **options):
    model = unpenalised(loss, covariance="auto" if kind == "clustered" else kind, **options)
    return model.fit(X, y, weights, offset, clusters=CLUSTERS if kind == "clustered" else None)


def statsmodels_errors(X, y, loss, kind="classical", fit_intercept=True):
    model = {"logistic": sm.Logit, "squared": sm.OLS, "multinomial": sm.MNLogit}[loss]
    options = {} if loss == "squared" else {"disp": 0}
    if kind == "robust":
        options["cov_type"] = "HC0"
    elif kind == "clustered":
        options |= {
            "cov_type": "cluster",
            "cov_kwds": {"groups": CLUSTERS, "use_correction": False},
        }
    errors = model(y, sm.add_constant(X) if fit_intercept else X).fit(**options).bse.T
    if kind == "clustered":
        errors = errors * np.sqrt(1 + 1 / (len(set(CLUSTERS)) - 1))
    return errors if fit_intercept else np.insert(errors, 0, 0.0, axis=-1)


@each_loss
@each_kind
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_errors_equal_those_of_statsmodels_on_every_storage(
    loss, kind, fit_intercept, small_blocks
):
    X, y = draw(loss)
    expected = statsmodels_errors(X, y, loss, kind, fit_intercept)
    for hold in STORAGES:
        errors = fitted(hold(X), y, loss, kind, fit_intercept=fit_intercept).standard_errors_
        assert_allclose(errors, expected, rtol=1e-8, strict=True)


@each_loss
def test_classical_weights_are_copies_of_rows(loss):
    X, y = draw(loss)
    counts = np.arange(200) % 4
    rows, model = np.arange(200).repeat(counts), fitted(X, y, loss, weights=counts)
    assert_allclose(model.standard_errors_, statsmodels_errors(X[rows], y[rows], loss), rtol=1e-8)
    assert getattr(model, "residual_dof_", None) == (296 if loss == "squared" else None)


@pytest.mark.parametrize("loss", FAMILIES)
@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_robust_weights_are_sampling_weights_of_any_scale(loss, scale):
    X, y = draw(loss)
    weights, offset = np.random.default_rng(2).lognormal(size=200), np.linspace(-1, 1, 200)
    glm = sm.GLM(y, sm.add_constant(X), FAMILIES[loss], offset=offset, var_weights=weights)
    errors = fitted(X, y, loss, "robust", scale * weights, offset).standard_errors_
    assert_allclose(errors, glm.fit(cov_type="HC0", tol=1e-13).bse, rtol=1e-8)


def test_rows_and_clusters_without_weight_are_not_there():
    X, y = draw("squared")
    kept = CLUSTERS > 5
    masked = fitted(X, y, "squared", "clustered", 1.0 * kept)
    cut = ogive.LinearRegression().fit(X[kept], y[kept], clusters=CLUSTERS[kept].astype(str))
    assert_allclose(masked.summary().to_frame(), cut.summary().to_frame())


@each_loss
@each_kind
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_raw_columns_lose_no_accuracy(loss, kind, hold):
    X, y = draw(loss)
    units = np.array([1, 1e6, 1e-6])
    errors = fitted(hold(X * units + [1e8, 1.7e9, 0]), y, loss, kind).standard_errors_
    expected = statsmodels_errors(X, y, loss, kind)
    assert_allclose(errors[..., 1:] * units, expected[..., 1:], rtol=1e-7)


@each_loss
@each_kind
def test_nearly_dependent_columns_keep_their_digits(loss, kind, small_blocks):
    X, y = draw(loss)
    close = np.column_stack([X[:, :2], X[:, 0] + 2.0**-24 * X[:, 2]])
    errors = fitted(close, y, loss, kind).standard_errors_
    expected = statsmodels_errors(X, y, loss, kind)
    assert_allclose(errors[..., 3] * 2.0**-24, expected[..., 3], rtol=1e-6)


@each_kind
def test_each_target_has_its_own_errors(kind):
    X, y = draw("squared")
    expected = [statsmodels_errors(X, target, "squared", kind) for target in (y, y**2)]
    assert_allclose(fitted(X, np.c_[y, y**2], "squared", kind).standard_errors_, expected)


@each_loss
def test_a_column_held_at_zero_is_left_out(loss):
    X, y = draw(loss)
    model = fitted(X, y, loss, "robust", bounds=([None, 0, None], [None, 0, None]))
    expected = statsmodels_errors(X[:, ::2], y, loss, "robust")
    assert_allclose(model.standard_errors_, np.insert(expected, 2, 0.0, axis=-1), rtol=1e-8)


@each_loss
@each_storage
@pytest.mark.parametrize(
    ("mix", "names"), [((1, 1, 0), "x0, x1, x3"), ((0, 0, 0.1), "x3"), ((0, 0, 0), "x3")]
)
def test_dependent_constant_and_empty_columns_are_named(loss, hold, mix, names):
    X, y = draw(loss)
    X = np.column_stack([X, X[:, :2] @ mix[:2] + mix[2]])
    model = fitted(hold(X), y, loss)
    assert model.standard_errors_ is None
    assert f"combinations of others: {names}." in model.summary().note


def test_columns_that_are_dependent_up_to_float32_rounding_are_named():
    X, y = draw("squared")
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 200)
    model = ogive.LinearRegression().fit(np.float32(np.c_[X, shares]), y)
    assert "combinations of others: x3, x4, x5." in model.summary().note


@pytest.mark.parametrize(
    ("options", "rows", "cause"),
    [
        ({"alpha": 1}, {}, "a penalty biases"),
        ({"class_weight": "balanced"}, {}, "class weights are not counts"),
        ({"bounds": (0, None)}, {}, "under bounds"),
        ({}, {"sample_weight": np.full(200, 3)}, 'covariance="robust" for survey'),
        ({"covariance": "classical"}, {"sample_weight": np.full(200, 0.01)}, "more rows than"),
    ],
)
def test_the_summary_gives_the_one_cause_of_having_no_errors(options, rows, cause):
    model = ogive.LogisticRegression(**{"alpha": 0} | options).fit(*draw("logistic"), **rows)
    assert model.standard_errors_ is None
    assert cause in model.summary().note
    assert sum(text in model.summary().note for text in inference.OBSTACLES.values()) == 1


def test_the_limit_counts_every_class_but_one(monkeypatch):
    monkeypatch.setattr(inference, "MAX_COEFFICIENTS", 5)
    assert fitted(*draw("logistic"), "logistic").standard_errors_ is not None
    assert "at most" in fitted(*draw("multinomial"), "multinomial").summary().note


@pytest.mark.parametrize(
    ("covariance", "clusters", "message"),
    [
        ("HC3", None, "covariance must be"),
        ("classical", CLUSTERS, "would ignore clusters"),
        ("auto", CLUSTERS[1:], "one label for each of the 200 rows"),
        ("auto", np.zeros(200), "only one cluster"),
        ("auto", np.r_[CLUSTERS[:-1], np.nan], "no label for row 199"),
        ("auto", ["a", "b", np.nan, "c"] * 50, "no label for row 2"),
        ("auto", pd.Series(["a", None] * 100, dtype="string"), "no label for row 1"),
    ],
)
def test_a_bad_request_is_refused(covariance, clusters, message):
    with pytest.raises(ValueError, match=message):
        ogive.Lasso(covariance=covariance).fit(*draw("squared"), clusters=clusters)


@pytest.mark.parametrize("hold", [np.asfortranarray, sparse.csr_array, sparse.csc_array])
def test_x_is_never_copied_whole(hold, monkeypatch):
    monkeypatch.setattr(information, "BLOCK_ENTRIES", 2**13)
    rng = np.random.default_rng(0)
    dense = rng.standard_normal((20_000, 40))
    X, y = hold(dense), rng.standard_normal(20_000)
    tracemalloc.start()
    model = ogive.LinearRegression().fit(X, y, clusters=np.arange(20_000) % 9000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(model.standard_errors_, 20_000**-0.5, rtol=0.05)
    assert peak < 0.6 * dense.nbytes


def noisy_at_the_ends(rng):
    x = rng.standard_normal(400)
    return x, x + np.abs(x) * rng.standard_normal(400), {}


def surveyed(rng):
    x, weights = rng.standard_normal(800), np.rint(rng.lognormal(5, 0.6, 800))
    return x, x + rng.logistic(size=800) > 0, {"sample_weight": weights}


def clustered(rng):
    ids = np.arange(600) // 10
    x = rng.standard_normal(60)[ids]
    return x, x + rng.standard_normal(60)[ids] + rng.standard_normal(600), {"clusters": ids}


def three_classes(rng):
    x = rng.standard_normal(400)
    return x, (np.outer(x, [0, -1, 1]) + rng.gumbel(size=(400, 3))).argmax(axis=1), {}


@pytest.mark.parametrize(
    ("simulate", "loss", "covariance", "least", "most"),
    [
        (noisy_at_the_ends, "squared", "robust", 0.91, 0.98),
        (noisy_at_the_ends, "squared", "classical", 0.6, 0.85),
        (surveyed, "logistic", "robust", 0.91, 0.98),
        (surveyed, "logistic", "classical", 0.0, 0.3),
        (clustered, "squared", "auto", 0.91, 0.98),
        (three_classes, "multinomial", "auto", 0.91, 0.98),
    ],
)
def test_only_the_right_intervals_cover_95_percent(simulate, loss, covariance, least, most):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):  # the share then has a standard error of 0.011
        x, y, rows = simulate(rng)
        model = unpenalised(loss, covariance=covariance).fit(x[:, None], y, **rows)
        columns = model.summary().tables[-1].columns
        covered.append(columns["2.5%"][1] < 1 < columns["97.5%"][1])
    assert least < np.mean(covered) < most
