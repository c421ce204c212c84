"""Empty columns change no result, and cost neither memory nor room in a stored result."""

import pickle

import numpy as np
import pytest
from memory import peak_bytes
from numpy.testing import assert_allclose, assert_array_equal
from problems import LOSSES, STORAGES, draw_target
from scipy import sparse

import ogive
from ogive._kernels.structure import ColumnSet

SPARSE = ["csr", "csc", "csr64"]


def mostly_empty(loss, width=200, n_used=12):
    rng = np.random.default_rng(0)
    used = np.sort(rng.choice(np.arange(2, width), n_used, replace=False))
    block = rng.standard_normal((80, n_used)) * (rng.random((80, n_used)) < 0.4)
    rows, places = block.nonzero()
    X = sparse.csr_array((block[rows, places], (rows, used[places])), shape=(80, width))
    return X, draw_target(rng, block, loss), used


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_a_column_set_numbers_its_members_as_numpy_does(dtype):
    columns = np.r_[np.random.default_rng(0).integers(1024, size=500), 0, 63, 64, 1023]
    members, ranks = np.unique(columns, return_inverse=True)
    used = ColumnSet(1024)
    used.add(columns.astype(dtype))
    assert_array_equal(used.members(), members)
    assert_array_equal(used.ranks(columns.astype(dtype)), ranks)
    for outside in (-1, 1024):
        with pytest.raises(IndexError):
            used.add(np.array([outside], dtype))


@pytest.mark.parametrize("storage", SPARSE)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_fit_equals_the_dense_one_with_bounds_that_exclude_zero_and_a_start(loss, storage):
    X, y, _ = mostly_empty(loss)
    lower = np.r_[0.5, np.full(199, -0.3)]
    start = np.zeros((3, 200) if loss == "multinomial" else 200)
    start[..., :2] = 2.0
    options = {"loss": loss, "alpha": 0.01, "l1_ratio": 0.5, "tol": 1e-12, "coef_init": start}
    options |= {"bounds": (lower, None), "penalty_factor": np.linspace(0.5, 2, 200)}
    found = ogive.solve(STORAGES[storage](X), y, keep_history=True, **options)
    dense = ogive.solve(X.toarray(), y, keep_history=True, **options)
    assert_allclose(found.coef, dense.coef, atol=1e-5)
    assert_allclose(found.objective, dense.objective, rtol=1e-10)
    assert_allclose(found.history.objective[0], dense.history.objective[0])
    assert_array_equal(found.history.coef[0], dense.history.coef[0])
    assert_array_equal(found.history.coef[-1], found.coef)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_path_and_its_grid_equal_the_dense_ones(loss, l1_ratio):
    X, y, _ = mostly_empty(loss, 600)
    found, dense = (
        ogive.solve_path(data, y, loss=loss, alphas=6, l1_ratio=l1_ratio, tol=1e-12)
        for data in (X, X.toarray())
    )
    assert_allclose(found.alphas, dense.alphas)
    assert_allclose(found.predict(X), dense.predict(X), atol=1e-4)
    assert_allclose(found.coefs, dense.coefs, atol=1e-3)
    assert found.feature_names is None


def test_a_batch_equals_the_dense_one_and_a_failed_fit_is_nan_throughout():
    X, y, _ = mostly_empty("logistic")
    Y = np.array([y, 1 - y, y + 5, np.roll(y, 1)])
    with pytest.warns(ogive.ConvergenceWarning):
        found, dense = (
            ogive.solve_many(data, Y, alpha=0.01, tol=1e-12, coef_init=np.eye(200)[0], n_jobs=2)
            for data in (X, X.toarray())
        )
    assert_allclose(found.coef, dense.coef, atol=1e-5)
    assert np.isnan(found.coef[2]).all()


@pytest.mark.parametrize("storage", SPARSE)
def test_an_error_gives_the_column_of_the_users_matrix(storage):
    X, y, _ = mostly_empty("logistic")
    X.data[-1] = np.nan
    with pytest.raises(ValueError, match=rf"NaN at row 79, column {X.indices[-1]}\."):
        ogive.solve(STORAGES[storage](X), y, alpha=0.1)


def test_a_matrix_with_no_entries_fits_the_intercept():
    found = ogive.solve(sparse.csr_array((4, 500)), [1, 2, 3, 6], loss="squared", alpha=0.1)
    assert found.coef.shape == (500,) and not found.coef.any()
    assert_allclose(found.intercept, 3)


def test_a_fit_needs_little_more_memory_than_its_coefficients():
    X, y, _ = mostly_empty("multinomial", 2**20)
    found, peak = peak_bytes(lambda: ogive.solve(X, y, loss="multinomial", alpha=0.01))
    assert peak < 1.2 * found.coef.nbytes


def test_a_lasso_path_is_compact_and_reads_as_an_array_that_can_be_edited():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20, 20_000))
    path, peak = peak_bytes(lambda: ogive.solve_path(X, X[:, 7], loss="squared"))
    assert type(path.coefs) is np.ndarray and path.coefs.shape == (100, 20_000)
    assert peak < path.coefs.nbytes / 2
    path.coefs[:, 9] = 1.0
    pickled = pickle.dumps(path)
    assert len(pickled) < path.coefs.nbytes / 100
    copy = pickle.loads(pickled)
    assert_allclose(copy.predict(X), path.coefs @ X.T + path.intercepts[:, None], atol=1e-12)
    assert_array_equal(copy.coefs, path.coefs)


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_one_row_is_scored_without_copying_the_model_and_sees_edits_to_it(loss):
    X, y, _ = mostly_empty(loss, 2**18)
    model, row = ogive.LogisticRegression().fit(X, y), X[[0]]
    model.coef_[-1, row.indices[0]] += 5.0
    scores, peak = peak_bytes(lambda: model.decision_function(row))
    assert_allclose(scores.ravel(), (row @ model.coef_.T + model.intercept_).ravel())
    assert peak < model.coef_.nbytes / 50


@pytest.mark.parametrize("scoring", ["auto", "neg_brier_score"])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False, "refit": False}])
def test_cross_validation_equals_the_dense_one(scoring, options):
    X, y, _ = mostly_empty("logistic", 600)
    options = options | {"Cs": [0.3, 3], "l1_ratios": [0, 1], "scoring": scoring, "tol": 1e-12}
    found, dense = (ogive.LogisticRegressionCV(**options).fit(data, y) for data in (X, X.toarray()))
    for name in ("scores_", "coefs_paths_", "coef_"):
        assert_allclose(getattr(found, name), getattr(dense, name), atol=1e-4, strict=True)


def test_the_models_of_the_folds_are_compact_in_memory_in_pickles_and_in_files(tmp_path):
    X, y, _ = mostly_empty("multinomial", 2**16)
    model = ogive.LogisticRegressionCV(Cs=[0.3, 3], cv=10, n_jobs=2)
    _, peak = peak_bytes(lambda: model.fit(X, y))
    ogive.save(model, tmp_path / "model.json")
    loaded, load_peak = peak_bytes(lambda: ogive.load(tmp_path / "model.json"))
    pickled = pickle.dumps(model)
    assert max(peak, load_peak, len(pickled)) < 5 * model.coef_.nbytes
    assert model.coefs_paths_.shape == (10, 1, 2, 3, 2**16 + 1)
    for copy in (loaded, pickle.loads(pickled)):
        assert_array_equal(copy.coefs_paths_, model.coefs_paths_)


def test_an_error_in_a_fold_gives_the_row_of_the_users_matrix():
    X = np.random.default_rng(0).standard_normal((50, 3))
    X[44, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 44, column 1"):
        ogive.LogisticRegressionCV(Cs=2).fit(X, np.arange(50) % 2)
