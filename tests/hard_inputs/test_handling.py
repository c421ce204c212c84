"""Odd storage is read in place, bad values are named, and a model's state stays sound."""

import numpy as np
import pandas as pd
import pytest
from estimators.samples import every_storage
from hard_inputs.cases import (
    STRENGTH,
    assert_optimal,
    base_data,
    both_penalties,
    class_losses,
    draw_targets,
    estimator_for,
    every_loss,
)
from memory import peak_bytes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import ogive
from ogive import reference

both_layouts = pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])


def warm_peak(call):
    call()  # imports and caches are not the fit's
    return peak_bytes(call)[1]


@every_loss
@both_layouts
@both_penalties
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("copies", [1, 2], ids=["unsorted", "duplicated"])
def test_untidy_read_only_sparse_input_gives_the_dense_result(
    loss, layout, l1_ratio, index_type, copies
):
    dense, y = base_data(loss)
    dense[dense < -0.3] = 0
    X = layout(dense)
    lines = np.repeat(np.arange(len(X.indptr) - 1), np.diff(X.indptr))
    entries = np.random.default_rng(1).permutation(np.tile(np.arange(X.nnz), copies))
    entries = entries[np.argsort(lines[entries], kind="stable")]
    indices, indptr = X.indices[entries].astype(index_type), (copies * X.indptr).astype(index_type)
    X = layout((X.data[entries] / copies, indices, indptr), shape=X.shape)
    arrays = (X.data, X.indices, X.indptr, y)
    before = [array.copy() for array in arrays]
    for array in arrays:
        array.flags.writeable = False
    options = {"loss": loss, "alpha": STRENGTH, "l1_ratio": l1_ratio, "standardize": True}
    fit = ogive.solve(X, y, **options)
    assert_allclose(fit.coef, reference.solve(dense, y, **options).coef, atol=1e-6)
    for array, original in zip((X.data, X.indices, X.indptr, y), before, strict=True):
        assert_array_equal(array, original)


@every_loss
@both_layouts
@pytest.mark.parametrize("index", [-1, 300, 2**31 - 1])
def test_indices_outside_the_shape_are_refused(loss, layout, index):
    dense, y = base_data(loss)
    model, X = estimator_for(loss).fit(dense, y), layout(dense)
    X.indices[-1] = index
    for call in (lambda: model.fit(X, y), lambda: model.predict(X)):
        with pytest.raises(ValueError, match="outside shape"):
            call()


@every_loss
@every_storage
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("shape", [(300, 5), (20_000, 5), (40, 3000)], ids=str)
def test_the_first_bad_value_of_x_is_named(loss, store, value, word, shape):
    X, y = base_data(loss, *shape)
    X[[17, 31], 4] = value
    for l1_ratio in (0.0, 1.0):
        with pytest.raises(ValueError, match=f"X contains {word} at row 17, column 4"):
            ogive.solve(store(X), y, loss=loss, alpha=0.1, l1_ratio=l1_ratio)


@every_loss
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("y", np.nan, "y contains NaN at row 7"),
        ("y", np.inf, "y contains infinity at row 7"),
        ("sample_weight", -1, "sample_weight contains -1 at row 7"),
        ("sample_weight", np.nan, "sample_weight contains NaN at row 7"),
        ("sample_weight", np.inf, "sample_weight contains infinity at row 7"),
    ],
)
def test_the_first_bad_target_or_weight_is_named(loss, name, value, message):
    X, y = base_data(loss)
    rows = {"y": y, "sample_weight": np.ones(300)}
    rows[name][[7, 9]] = value
    with pytest.raises(ValueError, match=message):
        ogive.solve(X, loss=loss, alpha=STRENGTH, **rows)


@every_loss
@every_storage
def test_missing_rows_and_weights_are_refused(loss, store):
    X, y = base_data(loss)
    fit = estimator_for(loss).fit
    with pytest.raises(ValueError, match="weights are zero"):
        fit(store(X), y, sample_weight=np.zeros(300))
    with pytest.raises(ValueError, match="0 sample"):
        fit(store(X[:0]), y[:0])
    with pytest.raises(ValueError, match=r"y has shape \(299,\), but X has 300 rows"):
        fit(store(X), y[1:])
    with pytest.raises(ValueError, match=r"sample_weight has shape \(299,\)"):
        fit(store(X), y, sample_weight=np.ones(299))


@class_losses
@every_storage
def test_one_class_is_refused(loss, store):
    X, y = base_data(loss)
    with pytest.raises(ValueError, match="only one class"):
        ogive.solve(store(X), np.ones(300), loss=loss, alpha=STRENGTH)
    with pytest.raises(ValueError, match=r"only one class.*sample_weight"):
        ogive.solve(store(X), y, loss=loss, alpha=STRENGTH, sample_weight=y == 1)


@class_losses
@every_storage
def test_a_score_of_minus_80_is_its_log_probability(loss, store):
    model = estimator_for(loss).fit(*base_data(loss))
    model.coef_[:], model.intercept_[:] = 0, 0
    model.coef_[-1, 0] = 1
    n_others = len(model.classes_) - 1
    logs = model.predict_log_proba(store(-80 * np.eye(1, 5)))
    assert logs[0, -1] == pytest.approx(-80 - np.log(n_others), rel=1e-14)


@every_loss
def test_reordered_columns_are_named_at_predict_time(loss):
    X, y = base_data(loss)
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = estimator_for(loss).fit(frame, y)
    for scorer in (model, model.predictor(), ogive.solve_path(frame, y, loss=loss, alphas=2)):
        with pytest.raises(ValueError, match="column 1 is 'c', but was 'b'"):
            scorer.predict(frame[list("acbde")])


@every_storage
@pytest.mark.parametrize("names", [["a", "b"], [False, True], [1, 2], [-1, 1], [2**53, 2**53 + 1]])
def test_labels_keep_their_values_and_kind(names, store):
    X, y = base_data("logistic")
    optimum = reference.solve(X, y, alpha=STRENGTH)
    names = np.array(names)
    model = ogive.LogisticRegression().fit(store(X), names[y.astype(int)])
    expected = names[(X @ optimum.coef + optimum.intercept > 0).astype(int)]
    assert_array_equal(model.predict(store(X)), expected, strict=True)


@every_storage
def test_a_warm_start_survives_changes_of_classes_and_width(store):
    model = ogive.LogisticRegression(warm_start=True)
    for loss, width in [("logistic", 5), ("multinomial", 5), ("multinomial", 7), ("logistic", 6)]:
        X, y = base_data(loss, n_columns=width)
        expected = reference.solve(X, y, loss=loss, alpha=STRENGTH).coef
        assert_allclose(model.fit(store(X), y).coef_, np.atleast_2d(expected), atol=1e-6)


@every_loss
@both_layouts
@both_penalties
def test_wide_sparse_data_needs_memory_for_its_entries_alone(loss, layout, l1_ratio):
    rng = np.random.default_rng(0)
    X = layout(sparse.random_array((200, 2000), density=0.002, random_state=rng))
    y = draw_targets(X @ rng.standard_normal(2000), loss, rng)
    peak = warm_peak(lambda: ogive.solve(X, y, loss=loss, alpha=1e-3, l1_ratio=l1_ratio))
    assert peak < 200 * 2000 * 8  # X made dense; a matrix over its columns is ten times that


@every_loss
@both_penalties
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_x_is_never_copied(loss, l1_ratio, order, dtype):
    X, y = base_data(loss, 20_000, 100)
    X = X.astype(dtype, order=order)
    options = {"loss": loss, "alpha": 0.02, "l1_ratio": l1_ratio, "n_jobs": 1}
    assert warm_peak(lambda: ogive.solve(X, y, **options)) < 0.75 * X.nbytes


@every_loss
def test_a_path_and_a_batch_agree_with_single_fits_on_raw_columns(loss):
    X, y = base_data(loss)
    X = X * [3, 1, 1e-4, 1, 1e6] + [2015, 1e8, 0, 0, 1.7e9]
    options = {"loss": loss, "l1_ratio": 0.5}
    path = ogive.solve_path(X, y, alphas=[0.3, 0.03, 0.003], **options)
    for alpha, objective in zip(path.alphas, path.objectives, strict=True):
        single = assert_optimal(X, y, alpha=alpha, **options)
        assert objective == pytest.approx(single.objective, rel=1e-7)
    weights = np.random.default_rng(1).poisson(1, (3, 300))
    batch = ogive.solve_many(X, y, alpha=STRENGTH, sample_weight=weights, **options)
    for row, objective in zip(weights, batch.objective, strict=True):
        single = assert_optimal(X, y, sample_weight=row, **options)
        assert objective == pytest.approx(single.objective, rel=1e-7)
