"""Malformed input gets an error, never a crash and never a result that is not a number."""

import warnings

import numpy as np
import pytest
from hard_inputs.cases import base_data, every_loss
from numpy.testing import assert_allclose
from scipy import sparse

import ogive
from ogive import reference
from ogive._inputs.validation import MAX_CLASSES, MAX_ROWS

X, Y = base_data("logistic", n_rows=24)
ROWS = {"X": X, "y": Y, "sample_weight": np.ones(24)}
POINT = {"coef": np.zeros(5), "intercept": 0.0, "l2": 0.1, "n_jobs": 1}
SETTINGS = {
    "penalty_factor": np.ones(5),
    "bounds": (-np.ones(5), np.ones(5)),
    "standardize": False,
    "fit_intercept": True,
    "tol": 1e-4,
    "max_iter": 20,
    "n_jobs": 1,
    "random_state": 0,
}
FIT = ROWS | SETTINGS | {"offset": np.zeros(24), "loss": "logistic", "l1_ratio": 0.5}
START = {"coef_init": np.zeros(5), "intercept_init": 0.0}


def fitting(estimator):
    def fit(X, y, sample_weight, offset, **parameters):
        return estimator(**parameters).fit(X, y, sample_weight=sample_weight, offset=offset).coef_

    return fit


def scoring(method):
    return lambda X, offset: getattr(ogive.LogisticRegression().fit(**ROWS), method)(X, offset)


def field(function, name):
    return lambda **arguments: getattr(function(**arguments), name)


MODEL = ROWS | SETTINGS | {"offset": np.zeros(24)}
SEARCH = MODEL | {"alphas": np.array([0.1, 1.0]), "cv": 2}
SCORING = {"X": X, "offset": None}
# name: (a function that returns numbers, arguments that it accepts)
CALLS = {
    "cross_entropy": (ogive.cross_entropy, ROWS | POINT | {"l1": 0.1}),
    "gradient": (ogive.gradient, ROWS | POINT),
    "gradient_step": (ogive.gradient_step, ROWS | POINT | {"learning_rate": 0.1, "l1": 0.1}),
    "solve": (field(ogive.solve, "coef"), FIT | START | {"alpha": 0.1, "solver": "auto"}),
    "descent": (field(ogive.solve, "coef"), FIT | {"alpha": 1, "solver": ogive.GradientDescent()}),
    "solve_path": (field(ogive.solve_path, "coefs"), FIT | START | {"alphas": 3, "eps": 0.1}),
    "solve_many": (
        field(ogive.solve_many, "converged"),  # a fit that fails is flagged, and holds NaN
        FIT | START | {"alpha": 0.1, "y": np.stack([Y, Y])},
    ),
    "LogisticRegression": (
        fitting(ogive.LogisticRegression),
        MODEL | {"C": 1.0, "l1_ratio": 0.5, "threshold": 0.5, "class_weight": None},
    ),
    "Ridge": (fitting(ogive.Ridge), MODEL | {"alpha": 1.0, "positive": False}),
    "Lasso": (fitting(ogive.Lasso), MODEL | {"alpha": 0.1}),
    "ElasticNet": (fitting(ogive.ElasticNet), MODEL | {"alpha": 0.1, "l1_ratio": 0.5}),
    "LogisticRegressionCV": (fitting(ogive.LogisticRegressionCV), SEARCH),
    "RidgeCV": (fitting(ogive.RidgeCV), SEARCH),
    "LassoCV": (fitting(ogive.LassoCV), SEARCH),
    "ElasticNetCV": (fitting(ogive.ElasticNetCV), SEARCH | {"l1_ratio": 0.5}),
    "decision_function": (scoring("decision_function"), SCORING),
    "predict_proba": (scoring("predict_proba"), SCORING),
    "Path.predict": (lambda X: ogive.solve_path(**ROWS, alphas=2).predict(X), {"X": X}),
}
NONSENSE = [
    *[None, "text", b"", object(), {}, {"a": 1}, [], [[]], [None], [[1], [1, 2]], (1, 2, 3), 1j],
    *[-1, 0, 0.5, True, np.nan, np.inf, -np.inf, 1e-320],
]


def spoil(value, rng):
    """Nonsense, an array of another shape, or an array with one bad entry."""
    kind = rng.integers(3)
    if kind == 0:
        return NONSENSE[rng.integers(len(NONSENSE))]
    if kind == 1 or not isinstance(value, np.ndarray):
        return rng.random(rng.choice([0, 1, 2, 5, 23, 24], rng.integers(4)))
    value = value.copy()
    value.flat[rng.integers(value.size)] = rng.choice([np.nan, np.inf, -1, 1e308, 1e-320])
    return value


def outcome(function, arguments):
    """The numbers that a call returns, or None if it is refused."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            result = function(**arguments)
        except ValueError, TypeError:
            return None
    return np.concatenate(result if isinstance(result, tuple) else [result], axis=None)


@pytest.mark.parametrize("name", CALLS)
def test_spoiled_arguments_are_refused_or_give_finite_numbers(name):
    function, valid = CALLS[name]
    assert outcome(function, valid) is not None
    rng, n_refused = np.random.default_rng(0), 0
    for argument in list(valid) * 20:
        value = spoil(valid[argument], rng)
        numbers = outcome(function, valid | {argument: value})
        n_refused += numbers is None
        assert numbers is None or np.isfinite(numbers).all(), (argument, value)
    assert n_refused > 10 * len(valid)


@pytest.mark.parametrize("name", CALLS)
def test_a_row_too_few_in_any_argument_is_refused(name):
    function, valid = CALLS[name]
    for argument, value in valid.items():
        if isinstance(value, np.ndarray) and argument != "alphas":
            assert outcome(function, valid | {argument: value[..., :-1]}) is None, argument


@pytest.mark.parametrize("name", ["sigmoid", "log_sigmoid", "softmax"])
def test_elementwise_functions_refuse_or_match_the_reference_for_any_out(name):
    rng = np.random.default_rng(0)
    for _ in range(300):
        z = rng.standard_normal(rng.choice([1, 2, 17], rng.integers(1, 4)))
        outs = [spoil(z, rng), z, z[::-1], z.T, z.astype("f"), z.astype(int), z.astype(">f8")]
        out = outs[rng.integers(len(outs))]
        expected = getattr(reference, name)(z)
        numbers = outcome(getattr(ogive, name), {"z": z, "out": out})
        if out is None or (np.shape(z) == getattr(out, "shape", None) and out.dtype.kind == "f"):
            assert_allclose(numbers, expected.ravel(), rtol=1e-6)
        else:
            assert numbers is None


def break_structure(matrix, rng):
    """Damage one of a sparse matrix's arrays, so that it describes no matrix."""
    index_names = ["row", "col"] if matrix.format == "coo" else ["indices", "indptr"]
    name = rng.choice(index_names)
    array, kind = getattr(matrix, name), rng.integers(4)
    if kind == 0:
        matrix.data = matrix.data[: rng.integers(len(matrix.data))]
    elif kind == 1:
        setattr(matrix, name, array[: rng.integers(len(array))])
    else:
        array[rng.integers(len(array))] = rng.choice([-1, -(2**31), 1000, 2**31 - 1])
    return matrix


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr"])
@pytest.mark.parametrize("name", CALLS)
def test_broken_sparse_structures_are_refused(name, layout):
    function, valid = CALLS[name]
    rng = np.random.default_rng(0)
    for _ in range(12):
        matrix = break_structure(sparse.coo_array(X).asformat(layout), rng)
        with pytest.raises(ValueError, match="malformed sparse matrix"):
            function(**valid | {"X": matrix})


@every_loss
@pytest.mark.parametrize("shape", [(MAX_ROWS + 1, 1), (2, MAX_ROWS + 1)])
def test_too_many_rows_or_columns_are_refused_before_anything_is_read(loss, shape):
    for huge in (np.broadcast_to(0.0, shape), sparse.coo_array(shape)):
        with pytest.raises(ValueError, match=f"limit is {MAX_ROWS:,}"):
            ogive.solve(huge, [0, 1], loss=loss, alpha=1)


def test_too_many_classes_or_coefficients_are_refused():
    y = np.arange(100_000)
    column = np.ones((len(y), 1))
    with pytest.raises(ValueError, match=f"below {MAX_CLASSES}"):
        ogive.solve(column, y, loss="multinomial", alpha=1)
    with pytest.raises(ValueError, match="continuous"):
        ogive.LogisticRegression().fit(column, y / 7)
    with pytest.raises(ValueError, match="past the limit"):
        ogive.solve(sparse.csr_array((3000, 10**6)), y[:3000], loss="multinomial", alpha=1)
