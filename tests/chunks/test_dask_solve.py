"""The solve functions reach the optimum on Dask data, in few passes, and name what is wrong."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from problems import LOSSES, draw_problem, draw_target, word_counts
from scipy import sparse

import ogive
from ogive import reference

UNEVEN = (150, 0, 1, 49, 200)


def chunked(values, rows=UNEVEN):
    return da.from_array(values, chunks=(rows, *values.shape[1:]))


def without_sizes(array):
    return array[da.ones(len(array), dtype=bool, chunks=array.chunks[:1])]


def assert_optimal(solution, X, y, **options):
    assert solution.converged
    best = reference.solve(X, y, **options).objective
    assert solution.objective == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("seed", range(36))
def test_any_options_give_the_in_memory_optimum(seed):
    X, y, options = draw_problem(seed)
    lazy = da.from_array(X, chunks=(len(X) // 3 + 1, 30))
    if seed % 4 == 0:
        lazy = lazy.map_blocks(sparse.csr_array if seed % 8 else sparse.csc_matrix)
    vectors = {
        name: da.from_array(options[name], chunks=17)
        for name in ("sample_weight", "offset")
        if name in options and seed % 2
    }
    found = ogive.solve(lazy, da.from_array(y, chunks=20) if seed % 5 else y, **options | vectors)
    expected = ogive.solve(X, y, **options)
    assert found.objective == pytest.approx(expected.objective, rel=2e-7)
    # The objective must be that of the coefficients which came back.
    start = {"coef_init": found.coef, "intercept_init": found.intercept}
    again = ogive.solve(X, y, **options, **start)
    assert again.history.objective[0] == pytest.approx(expected.objective, rel=2e-7)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_wide_sparse_chunks_need_no_gram_matrix(loss, l1_ratio):
    rng = np.random.default_rng(0)
    X = word_counts(rng, 400, 3000, 12)
    y, options = draw_target(rng, X, loss), {"loss": loss, "alpha": 0.01, "l1_ratio": l1_ratio}
    lazy = da.from_array(X, chunks=(200, -1), asarray=False)
    expected = ogive.solve(X, y, **options).objective
    assert ogive.solve(lazy, y, **options).objective == pytest.approx(expected, rel=2e-7)


@pytest.mark.parametrize("y_chunks", [UNEVEN, (80,) * 5, (399, 1), None])
@pytest.mark.parametrize("hidden", ["X", "y", "Xy"])
def test_unknown_sizes_are_paired_row_for_row(draw, hidden, y_chunks):
    X, y = draw()
    lazy_X, lazy_y = chunked(X), y if y_chunks is None else chunked(y, y_chunks)
    lazy_X = without_sizes(lazy_X) if "X" in hidden else lazy_X
    lazy_y = without_sizes(lazy_y) if "y" in hidden and y_chunks else lazy_y
    assert_optimal(ogive.solve(lazy_X, lazy_y, alpha=0.01), X, y, alpha=0.01)


@pytest.mark.parametrize("as_sparse", [False, True])
@pytest.mark.parametrize("standardize", [False, True])
def test_huge_means_keep_their_digits(draw, as_sparse, standardize):
    X, y = draw("squared")
    X[:, 0] += 1e8
    X[:, 5] = 0.1
    weights = np.r_[np.zeros(150), np.full(250, 1e-12)]  # the first chunk has no origin to offer
    lazy = chunked(X).map_blocks(sparse.csr_array) if as_sparse else chunked(X)
    options = {"loss": "squared", "alpha": 0, "sample_weight": weights, "standardize": standardize}
    found = ogive.solve(lazy, y + 1e9, **options)
    slopes = np.linalg.lstsq(X[150:, :5] - X[150:, :5].mean(axis=0), y[150:], rcond=None)[0]
    assert_allclose(found.coef, [*slopes, 0.0], atol=1e-6)


def test_a_class_without_rows_gets_no_probability(draw):
    X, y = draw("multinomial")
    y[y == 2] = 3
    options = {"loss": "multinomial", "alpha": 0.01, "offset": np.cos(X[:, :4])}
    found, expected = ogive.solve(chunked(X), chunked(y), **options), ogive.solve(X, y, **options)
    assert_allclose(found.coef, expected.coef, atol=1e-3)
    assert found.intercept[2] < -20


def test_a_shuffled_frame_keeps_each_label_with_its_row(draw):
    X, y = draw()
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(label=y)
    lazy = dd.from_pandas(frame, npartitions=4).shuffle("a")
    found = ogive.solve(lazy[list("abcdef")], lazy["label"], alpha=0.1, penalty_factor={"b": 0})
    assert_optimal(found, X, y, alpha=0.1, penalty_factor=np.array([1, 0, 1, 1, 1, 1]))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_path_has_the_in_memory_grid_and_lazy_predictions(draw, computes, loss, l1_ratio):
    X, y = draw(loss)
    weights = np.arange(400) % 3 / 4
    options = {"loss": loss, "alphas": 4, "l1_ratio": l1_ratio, "sample_weight": weights}
    found, expected = ogive.solve_path(chunked(X), y, **options), ogive.solve_path(X, y, **options)
    assert_allclose(found.alphas, expected.alphas, rtol=1e-6)
    assert_allclose(found.objectives, expected.objectives, rtol=1e-6)
    computes.clear()
    means = found.predict(chunked(X))
    assert not computes
    assert_allclose(means.compute(), found.predict(X))


@pytest.mark.parametrize("loss", LOSSES)
def test_gradient_descent_takes_the_in_memory_steps(draw, loss):
    X, y = draw(loss)
    options = {"loss": loss, "alpha": 0.01, "l1_ratio": 0.5, "tol": 0, "max_iter": 8}
    options |= {"solver": ogive.GradientDescent(), "standardize": True}
    assert_allclose(ogive.solve(chunked(X), y, **options).coef, ogive.solve(X, y, **options).coef)


def test_separation_is_noticed(draw):
    X, _ = draw()
    with pytest.warns(Warning, match="separa"):
        ogive.solve(chunked(X), X[:, 0] > 0, alpha=0)


@pytest.mark.parametrize(
    ("loss", "l1_ratio", "n_features", "for_proof", "most"),
    [("squared", 0, 20, 0, 3), ("logistic", 0, 20, 1, 8), ("logistic", 1, 100, 3, 10)],
)
def test_few_passes_read_each_chunk_once(
    draw, computes, loss, l1_ratio, n_features, for_proof, most
):
    X, y = draw(loss, 4000, n_features)
    reads = []

    def read(start):
        reads.append(start)
        return pd.DataFrame(X[start : start + 1000]).assign(label=y[start : start + 1000])

    frame = dd.from_map(read, range(0, 4000, 1000), meta=read(0))
    reads.clear()
    options = {"loss": loss, "alpha": 0.01, "l1_ratio": l1_ratio, "standardize": True}
    found = ogive.solve(frame.drop(columns="label"), frame["label"], **options)
    assert_optimal(found, X, y, **options)
    assert len(computes) <= min(2 + found.n_iter + for_proof, most)  # 2: the survey and the start
    assert len(reads) == 4 * len(computes)
    assert max(computes) <= 4 * 3 + 1  # for each chunk, Dask's two tasks that read it and one more


def test_the_scheduler_does_not_change_the_bits(draw):
    X, y = draw()
    threaded = ogive.solve(chunked(X, 20), y, alpha=0.01)
    with dask.config.set(scheduler="synchronous"):
        assert np.array_equal(ogive.solve(chunked(X, 20), y, alpha=0.01).coef, threaded.coef)


@pytest.mark.parametrize("hide", [lambda array: array, without_sizes], ids=["known", "unknown"])
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("X", np.nan, "X contains NaN at row 170, column 0"),
        ("X", np.inf, "X contains infinity at row 170, column 0"),
        ("y", 2, "y contains 2 at row 170"),
        ("sample_weight", -1, "sample_weight contains -1 at row 170"),
        ("offset", np.nan, "offset contains NaN at row 170"),
    ],
)
def test_the_first_bad_value_is_placed_among_all_rows(draw, hide, name, value, message):
    X, y = draw()
    given = {"X": X, "y": y, "sample_weight": np.ones(400), "offset": np.zeros(400)}
    given[name][[170, 390]] = value
    with pytest.raises(ValueError, match=message):
        ogive.solve(**{key: hide(chunked(values)) for key, values in given.items()}, alpha=0.1)


def test_bad_shapes_and_weights_are_named(draw):
    X, y = draw()
    lazy = chunked(X)
    frame = dd.from_pandas(pd.DataFrame({"a": X[:, 0], "city": "Oslo"}), npartitions=2)
    cases = {
        "y has shape .399,., but X has 400 rows": {"y": without_sizes(chunked(y[1:], 80))},
        "y needs one value for each row": {"y": lazy},
        "y is required": {"y": None},
        "only one class": {"y": chunked(0 * y)},
        "All sample weights are zero": {"sample_weight": chunked(0 * y)},
        "needs shape .400, 2.": {"loss": "multinomial", "offset": lazy},
        "two dimensions": {"X": lazy[:, 0]},
        "0 sample": {"X": lazy[lazy[:, 0] > 99], "y": chunked(y)[lazy[:, 0] > 99]},
        "Complex": {"X": lazy * 1j},
        "'city' of X are not known to Dask": {"X": frame},
        "only arrays, DataFrames and Series": {"X": dask.delayed(X)},
    }
    for message, changed in cases.items():
        with pytest.raises(ValueError, match=message):
            ogive.solve(**{"X": lazy, "y": y, "alpha": 0.1} | changed)


def test_what_is_unsupported_is_refused_without_computing(draw, computes):
    X, y = draw()
    calls = {
        "solve_many": lambda: ogive.solve_many(chunked(X), [y, y], alpha=0.1),
        "cross_entropy": lambda: ogive.cross_entropy(chunked(X), y, np.zeros(6)),
        "X in memory": lambda: ogive.solve(X, chunked(y), alpha=0.1),
        "LogisticRegressionCV": lambda: ogive.LogisticRegressionCV().fit(chunked(X), chunked(y)),
        "RidgeCV": lambda: ogive.RidgeCV().fit(chunked(X), y),
        "LassoCV": lambda: ogive.LassoCV().fit(X, chunked(y)),
        "ElasticNetCV": lambda: ogive.ElasticNetCV().fit(chunked(X), y),
    }
    for name, call in calls.items():
        with pytest.raises(ValueError, match=f"Dask collection, which .*{name}"):
            call()
    assert not computes


@pytest.mark.parametrize("arrangement", ["shuffled", "sorted", "sparse", "nan"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_large_chunks_find_their_own_start(n_classes, arrangement):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((240_000, 16)) + 5
    y = (X[:, :n_classes] + rng.gumbel(size=(len(X), n_classes))).argmax(axis=1)
    order = np.argsort(y) if arrangement == "sorted" else slice(None)
    X, y = X[order], y[order]
    options = {"loss": "logistic" if n_classes == 2 else "multinomial", "alpha": 1e-4}
    options |= {"l1_ratio": 0.5, "bounds": (-0.5, 2), "sample_weight": rng.random(len(X))}
    best = ogive.solve(X, y, tol=1e-12, **options).objective
    if arrangement == "nan":
        X[80_025, 3] = np.nan
        with pytest.raises(ValueError, match="NaN at row 80025, column 3"):
            ogive.solve(da.from_array(X, (80_000, 16)), y, **options)
        return
    chunks = da.from_array(X, (80_000, 16))
    fit = ogive.solve(
        chunks.map_blocks(sparse.csc_array) if arrangement == "sparse" else chunks, y, **options
    )
    assert -1e-12 <= fit.objective - best <= fit.gap + 1e-13 <= 1e-7 * best
    assert arrangement == "sorted" or fit.history.objective[0] < 1.02 * best
