"""Input as users hold it gives the clean array's result, or an error that says what to do."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hard_inputs.cases import STRENGTH, base_data, estimator_for, every_loss
from numpy.testing import assert_allclose
from scipy import sparse

import ogive
from ogive import reference

NAMES = list("abcde")


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def unaligned(values):
    moved = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    moved[...] = values
    assert not moved.flags.aligned
    return moved


def record_field(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = values
    return records["value"]


def as_type(dtype):
    return lambda values: values.astype(dtype)


DTYPES = ["bool", "uint8", "int32", "int64", "float16", "float32", "longdouble", "object"]
ARRAY_FORMS = {
    "list": np.ndarray.tolist,
    "tuple": tuple,
    "strided": lambda values: values.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "record field": record_field,
    "masked": np.ma.masked_invalid,
    "memoryview": memoryview,
    **{dtype: as_type(dtype) for dtype in [*DTYPES, ">f8", ">f4", ">i2"]},
}
PANDAS_DTYPES = ["Int64", "Float32", "boolean", "double[pyarrow]", "Sparse[float]"]
MATRIX_FORMS = {
    **ARRAY_FORMS,
    "np.matrix": lambda X: X.view(np.matrix),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES).cast({"a": pl.Boolean, "b": pl.Int8}),
    **{
        dtype: lambda X, t=dtype: pd.DataFrame(X, columns=NAMES).astype(t)
        for dtype in PANDAS_DTYPES
    },
    **{
        form: lambda X, f=form: sparse.coo_array(X).asformat(f)
        for form in ["coo", "lil", "dok", "bsr"]
    },
    **{
        f"sparse {dtype}": lambda X, t=dtype: sparse.csr_matrix(X, dtype=t)
        for dtype in ["?", "i8", "f4"]
    },
}
VECTOR_FORMS = {
    **ARRAY_FORMS,
    "column": lambda values: values[:, None],
    "polars": pl.Series,
    "one-column frame": pd.DataFrame,
    **{dtype: lambda values, t=dtype: pd.Series(values).astype(t) for dtype in PANDAS_DTYPES},
}


def indicators(loss):
    """Zeros and ones, which every dtype holds exactly."""
    X, y = base_data(loss)
    return (X > 0).astype(float), y


@every_loss
@pytest.mark.parametrize("form", MATRIX_FORMS)
def test_every_form_of_x_fits_and_predicts_as_the_clean_array(loss, form):
    X, y = indicators(loss)
    optimum = reference.solve(X, y, loss=loss, alpha=STRENGTH)
    held = MATRIX_FORMS[form](X)
    assert_allclose(ogive.solve(held, y, loss=loss, alpha=STRENGTH).coef, optimum.coef, atol=1e-7)
    model = estimator_for(loss).fit(held, y)
    scores = model.predict(held) if loss == "squared" else model.decision_function(held)
    assert_allclose(scores, X @ optimum.coef.T + optimum.intercept, atol=1e-6)


@pytest.mark.parametrize("loss", ["logistic", "squared"])
@pytest.mark.parametrize("form", VECTOR_FORMS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_every_form_of_y_weights_and_offset_gives_the_clean_result(loss, form):
    X, y = indicators("logistic")
    rows = {"y": y, "sample_weight": X[::-1, 0].copy(), "offset": X[::-1, 1].copy()}
    options = {"loss": loss, "alpha": 1 / rows["sample_weight"].sum()}
    expected = reference.solve(X, **rows, **options).coef
    held = {name: VECTOR_FORMS[form](values) for name, values in rows.items()}
    assert_allclose(ogive.solve(X, **held, **options).coef, expected, atol=1e-7)
    assert_allclose(estimator_for(loss).fit(X, **held).coef_.ravel(), expected, atol=1e-7)


@pytest.mark.parametrize("form", ARRAY_FORMS)
def test_the_kernels_and_batches_take_every_form(form):
    X, y = indicators("logistic")
    hold, coef = ARRAY_FORMS[form], X[0]
    assert_allclose(ogive.sigmoid(hold(X)), reference.sigmoid(X), rtol=1e-6)
    assert_allclose(ogive.softmax(hold(X)), reference.softmax(X), rtol=1e-6)
    slopes = ogive.gradient(hold(X), hold(y), hold(coef))[0]
    assert_allclose(slopes, reference.gradient(X, y, coef)[0], atol=1e-14)
    batch = ogive.solve_many(hold(np.stack([X, X])), hold(np.stack([y, 1 - y])), alpha=STRENGTH)
    expected = reference.solve(X, y, alpha=STRENGTH).coef
    assert_allclose(batch.coef, [expected, -expected], atol=1e-7)


def test_a_read_only_memory_map_is_fitted(tmp_path):
    X, y = base_data("logistic")
    np.save(tmp_path / "X.npy", X)
    fit = ogive.solve(np.load(tmp_path / "X.npy", mmap_mode="r"), y, alpha=STRENGTH)
    assert_allclose(fit.coef, reference.solve(X, y, alpha=STRENGTH).coef, atol=1e-7)


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: ogive.solve(X, y, alpha=1),
        lambda X, y: ogive.solve_path(X, y),
        lambda X, y: ogive.solve_many(X, [y, y], alpha=1),
        lambda X, y: ogive.LogisticRegression().fit(X, y),
        lambda X, y: ogive.RidgeCV().fit(X, y),
    ],
    ids=["solve", "solve_path", "solve_many", "LogisticRegression", "RidgeCV"],
)
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv], ids=["pd", "pl"])
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "?", "3"], r"'bad' of X is (text|not numeric).*'\?'"),
        (["2020-01-01"] * 3, "'bad' of X is (text|not numeric).*'2020-01-01'"),
        (["", "", ""], "'bad'.*Drop"),
        (["1", "", "3"], "NaN at row 1, column 'bad'. Drop or impute"),
    ],
)
def test_a_bad_column_of_a_csv_file_is_named_with_advice(fit, read, cells, message):
    text = "good,bad\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells))
    with pytest.raises(ValueError, match=message):
        fit(read(io.StringIO(text)), [0, 1, 0])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [3, None]], "row 1, column 1"),
        (np.array([[1, 2], [3, pd.NA]]), "row 1, column 1"),
        (np.array([[1, 2], [3, "x"]], dtype=object), "'x' at row 1, column 1"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 4), "masked value at row 1, column 1"),
        ([[1, 2], [3]], "X is not a rectangular array"),
        ([["a"], ["b"]], "X must hold numbers"),
        (np.ones((2, 1), "datetime64[D]"), "X must hold numbers"),
        ([[1j], [2]], "Complex data"),
        ([1, 2], r"X.reshape\(-1, 1\)"),
    ],
)
def test_an_array_that_is_not_all_numbers_is_refused_with_the_cause(X, message):
    with pytest.raises(ValueError, match=message):
        ogive.solve(X, [0, 1], alpha=1)
