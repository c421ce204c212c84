"""Numbers printed in textbooks, by glmnet and by NIST come out of the public API at its defaults.

The tables are not part of the repository. OGIVE_TABLES names the folder that holds tables.json.
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_svmlight_file

import ogive

DEFAULT_FOLDER = Path(__file__).parents[2] / "shared" / "data" / "tables"
FOLDER = Path(os.environ.get("OGIVE_TABLES", DEFAULT_FOLDER))
if not (FOLDER / "tables.json").exists():
    pytest.skip("set OGIVE_TABLES to the folder of published tables", allow_module_level=True)
CASES = {case["id"]: case for case in json.loads((FOLDER / "tables.json").read_bytes())["cases"]}

# Where the source itself stopped short, the table records how far off an exact solver is.
SOURCE_ERROR_MULTIPLE = 2
NIST_DIGITS = {
    "norris": 11,
    "pontius": 9,
    "noint1": 14,
    "noint2": 14,
    "longley": 9,
    "filip": 6,
    "wampler1": 8,
    "wampler2": 10,
    "wampler3": 8,
    "wampler4": 7,
    "wampler5": 5,
}


def cases(prefix):
    chosen = [case for name, case in CASES.items() if name.startswith(prefix)]
    assert chosen
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["id"])


def frame(case, **options):
    """Read a table with Python's own float parser, as older pandas loses the last digit."""
    data = pd.read_csv(FOLDER / case["data"], dtype=object, **options)
    return data.apply(lambda column: column if column[0].isalpha() else column.map(float))


def headless(case):
    return frame(case, header=None).to_numpy(dtype=float)


def check(case, **results):
    """Compare every number that the case records, and its exact zeros."""
    for name, expected in case["expected"].items():
        found, tolerance = np.ravel(results[name]), np.array(expected["atol_printed"])
        if not expected["check_within_printed"]:
            allowed = SOURCE_ERROR_MULTIPLE * expected["check_max_abs_diff"]
            tolerance = np.maximum(tolerance, allowed)
        assert found.shape == tolerance.shape
        assert np.all(np.abs(found - expected["values"]) <= tolerance), (name, found)
        if "coef" in name:
            assert_array_equal(found == 0, np.equal(expected["atol_printed"], 0))


def terms(model):
    return np.append(model.intercept_, model.coef_)


def scaled(values):
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def cost_and_gradient(X, y, theta, l2=0.0):
    d_coef, d_intercept = ogive.gradient(X, y, theta[1:], theta[0], l2=l2)
    return ogive.cross_entropy(X, y, theta[1:], theta[0], l2=l2), np.append(d_intercept, d_coef)


@cases("ng_ex2data1")
def test_ng_admissions(case):
    data = headless(case)
    X, y = data[:, :2], data[:, 2]
    results = {}
    for name, theta in [("zero", np.zeros(3)), ("test_theta", np.array([-24, 0.2, 0.2]))]:
        results[f"cost_at_{name}"], results[f"grad_at_{name}"] = cost_and_gradient(X, y, theta)
    model = ogive.LogisticRegression(alpha=0).fit(X, y)
    check(
        case,
        **results,
        cost_at_optimum=model.objective_,
        coef=terms(model),
        prob_at_45_85=model.predict_proba([[45, 85]])[0, 1],
        train_accuracy_percent=100 * model.score(X, y),
    )


@cases("ng_ex2data2")
def test_ng_microchips(case):
    first, second, y = headless(case).T
    X = np.column_stack([first ** (i - j) * second**j for i in range(1, 7) for j in range(i + 1)])
    cost_at_zero, gradient_at_zero = cost_and_gradient(X, y, np.zeros(28))
    cost_at_ones, gradient_at_ones = cost_and_gradient(X, y, np.ones(28), l2=10 / len(y))
    check(
        case,
        cost_at_zero=cost_at_zero,
        grad_at_zero_first5=gradient_at_zero[:5],
        cost_at_ones_lambda10=cost_at_ones,
        grad_at_ones_lambda10_first5=gradient_at_ones[:5],
        train_accuracy_percent_lambda1=100 * ogive.LogisticRegression(C=1).fit(X, y).score(X, y),
    )


@cases("ng_ex1data1")
def test_ng_food_trucks(case):
    x, y = headless(case).T

    def cost(intercept, slope):
        options = {"alpha": 0, "fit_intercept": False, "bounds": (slope, slope)}
        return ogive.solve(x[:, None], y - intercept, loss="squared", **options).objective

    check(case, cost_at_zero=cost(0, 0), cost_at_minus1_2=cost(-1, 2))


@cases("ng_ex1data2")
def test_ng_house_prices(case):
    data = headless(case)
    model = ogive.Ridge(alpha=0).fit(data[:, :2], data[:, 2])
    check(case, coef=terms(model), predict_1650_3=model.predict([[1650, 3]]))


@cases("ng_ex5")
def test_ng_water_flow(case):
    data = frame(case)
    train, test = (data[data.split == name] for name in ["train", "test"])
    powers = train[["x"]].to_numpy() ** np.arange(1, 9)
    mean, deviation = powers.mean(axis=0), powers.std(axis=0, ddof=1)
    model = ogive.Ridge(alpha=3).fit((powers - mean) / deviation, train.y)
    fitted = model.predict((test[["x"]].to_numpy() ** np.arange(1, 9) - mean) / deviation)

    def cost(intercept, slope):
        options = {"alpha": 1 / len(train), "fit_intercept": False, "bounds": (slope, slope)}
        return ogive.solve(train[["x"]], train.y - intercept, loss="squared", **options).objective

    check(
        case,
        cost_at_ones=cost(1, 1),
        # Central differences are exact for a quadratic.
        grad_at_ones=[(cost(2, 1) - cost(0, 1)) / 2, (cost(1, 2) - cost(1, 0)) / 2],
        test_error_lambda3=np.mean((fitted - test.y) ** 2) / 2,
    )


def check_unpenalised_logistic(case, X, y):
    model = ogive.LogisticRegression(alpha=0).fit(X, y)
    null = ogive.LogisticRegression(mean_alpha=1e6, l1_ratio=1).fit(X, y)
    check(
        case,
        coef=terms(model),
        std_err=model.summary().tables[0].columns["std err"],
        deviance=2 * len(y) * model.objective_,
        null_deviance=2 * len(y) * null.objective_,
    )


@cases("esl_saheart")
def test_esl_heart_disease(case):
    data = frame(case)
    data["famhist"] = data.famhist == "Present"
    check_unpenalised_logistic(case, data[case["terms"][1:]], data.chd)


@cases("isl_default")
def test_isl_credit_default(case):
    data = frame(case)
    data = data.assign(student=data.student == "Yes", income=data.income / 1000)
    check_unpenalised_logistic(case, data[case["terms"][1:]], data.default)


@cases("ucla")
def test_ucla_admissions(case):
    data = pd.get_dummies(frame(case), columns=["rank"], drop_first=True)
    check_unpenalised_logistic(case, data.drop(columns="admit"), data.admit)


@cases("esl_prostate")
def test_esl_prostate(case):
    data = frame(case)
    X, y, train = scaled(data[case["terms"][1:]]), data.lpsa, data.train == "T"
    if case["id"].endswith("lasso"):
        model = ogive.Lasso(alpha=case["lambda"], standardize=True)
    else:
        model = ogive.Ridge(alpha=case.get("lambda", 0))
    model.fit(X[train], y[train])
    intercept = model.intercept_
    if case["id"].endswith("ridge"):  # this column of the book was recentred on the training rows
        intercept += X[train].mean() @ model.coef_
    check(
        case,
        coef=np.append(intercept, model.coef_),
        std_err=model.standard_errors_,
        test_error=np.mean((model.predict(X[~train]) - y[~train]) ** 2),
    )


@pytest.mark.parametrize(("name", "digits"), NIST_DIGITS.items())
def test_nist_certified_digits(name, digits):
    case = CASES[f"nist_{name}"]
    data, certified = frame(case).to_numpy(dtype=float), case["expected"]["coef"]["values"]
    fit_intercept = not name.startswith("noint")
    X, y = data[:, 1:], data[:, 0]
    if name != "longley":
        X = X ** np.arange(1, len(certified) + 1 - fit_intercept)
    model = ogive.Ridge(alpha=0, fit_intercept=fit_intercept).fit(X, y)
    assert_allclose(terms(model)[-len(certified) :], certified, rtol=10.0**-digits)
    errors = case["certified_std_err_unchecked"]
    found = model.standard_errors_[-len(certified) :]
    assert_allclose(found, errors, rtol=10.0**-digits, atol=0 if any(errors) else 10.0**-digits)


@cases("glmnet_quickstart_lasso")
def test_glmnet_gaussian_lasso(case):
    data = frame(case).to_numpy()
    X, y = data[:, 1:], data[:, 0]
    model = ogive.Lasso(alpha=case["lambda"], standardize=True).fit(X, y)
    coef = terms(model)
    check(
        case,
        coef=coef,
        nonzero_coef_in_order=coef[coef != 0],
        coef_first8=coef[:8],
        predict_first5=model.predict(X[:5]),
        lambda_max=ogive.solve_path(X, y, loss="squared", alphas=2, standardize=True).alphas[0],
    )


@cases("glmnet_quickstart_weighted")
def test_glmnet_weighted_elastic_net_path(case):
    data = frame(case).to_numpy()
    X, y, weights = data[:, 1:], data[:, 0], np.repeat([1.0, 2.0], 50)
    variance = np.cov(y, aweights=weights, ddof=0)
    growth = 0.2 + 0.8 / np.sqrt(variance)  # glmnet divides its L2 term by y's deviation
    options = {"loss": "squared", "sample_weight": weights, "standardize": True}
    options["l1_ratio"] = 0.2 / growth
    alphas = ogive.solve_path(X, y, alphas=2, **options).alphas[0] * 1e-4 ** (np.arange(17) / 19)
    path = ogive.solve_path(X, y, alphas=alphas, **options)
    errors = np.average((y - path.coefs @ X.T - path.intercepts[:, None]) ** 2, 1, weights)
    check(
        case,
        df=np.count_nonzero(path.coefs, axis=1),
        percent_deviance=100 * (1 - errors / variance),
        **{"lambda": alphas / growth},
    )


@cases("glmnet_binomial")
def test_glmnet_binomial_lasso(case):
    data = frame(case)
    model = ogive.LogisticRegression(mean_alpha=case["lambda"], l1_ratio=1, standardize=True)
    check(case, coef=terms(model.fit(data.drop(columns="y"), data.y)))


@cases("sm_glmnet_gaussian")
def test_glmnet_gaussian_elastic_net(case):
    n = case["n"]
    data = scaled(headless(case)[:n, : case["p"] + 1])
    l1 = case["lambda"] * case["l1_ratio"]
    l2 = case["lambda"] * (1 - case["l1_ratio"]) / np.sqrt((n - 1) / n)
    model = ogive.ElasticNet(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2), fit_intercept=False)
    check(case, coef=model.fit(data[:, 1:], data[:, 0]).coef_)


@cases("sm_glmnet_binomial")
def test_glmnet_binomial_elastic_net(case):
    data = headless(case)[1:]  # the R script read the first row as a header
    options = {"alpha": case["lambda"], "l1_ratio": case["l1_ratio"], "fit_intercept": False}
    check(case, coef=ogive.solve(scaled(data[:, 1:]), data[:, 0], **options).coef)


@cases("heart_scale")
def test_liblinear_heart_scale(case):
    X, y = load_svmlight_file(str(FOLDER / case["data"]))
    l1_ratio = float(case["id"].endswith("l1"))
    model = ogive.LogisticRegression(C=1, l1_ratio=l1_ratio, fit_intercept=False).fit(X, y)
    check(case, coef=model.coef_, objective=len(y) * model.objective_)
