from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import metrics

import ogive

RNG = np.random.default_rng(0)
X = RNG.standard_normal((120, 3))
TARGET = X @ [1.0, -1.0, 0.0] + RNG.logistic(size=120)


def test_a_line_has_the_statistics_of_scipys_linregress():
    (table,) = ogive.Ridge(alpha=0).fit(X[:15, :1], TARGET[:15]).summary().tables
    line = stats.linregress(X[:15, 0], TARGET[:15])
    assert table.terms == ["(intercept)", "x0"]
    assert_allclose(table.columns["std err"], [line.intercept_stderr, line.stderr])
    assert table.columns["p-value"][1] == pytest.approx(line.pvalue)
    interval = [table.columns[end][1] for end in ["2.5%", "97.5%"]]
    assert_allclose(interval, stats.t.interval(0.95, 13, line.slope, line.stderr))


def test_a_two_by_two_table_has_woolfs_odds_ratio_and_interval():
    counts = np.array([30, 10, 15, 25])
    model = ogive.LogisticRegression(alpha=0, covariance="classical")
    model.fit([[0], [0], [1], [1]], ["well", "ill", "well", "ill"], sample_weight=counts)
    (table,) = model.summary().tables
    row = {heading: values[1] for heading, values in table.columns.items()}
    error = np.sqrt(np.sum(1 / counts))
    assert table.title == "log-odds of well against ill"
    assert row["odds ratio"] == pytest.approx(0.2)
    assert row["std err"] == pytest.approx(error)
    assert row["p-value"] == pytest.approx(2 * stats.norm.cdf(np.log(0.2) / error))
    assert row["97.5%"] == pytest.approx(np.log(0.2) + 1.959964 * error)
    assert row["OR 97.5%"] == pytest.approx(0.2 * np.exp(1.959964 * error))
    text = str(model.summary())
    assert "the probability that y is well, not ill" in text
    assert f"{row['OR 2.5%']:.5g}" in text
    assert f"{row['2.5%']:.5g}" not in text


def test_a_penalised_fit_shows_its_facts_and_no_inference():
    model = ogive.LogisticRegression(mean_alpha=0.08, l1_ratio=1).fit(X, TARGET > 0)
    text = str(model.summary())
    for part in ["mean_alpha = 0.08), l1_ratio = 1", "2 of 3", f"{model.objective_:.8g}", "gap"]:
        assert part in text
    assert f"{np.exp(model.coef_[0, 0]):.5g}" in text
    assert "p-value" not in text
    assert "a penalty biases" in text


def test_a_separated_fit_says_that_it_has_no_optimum():
    with pytest.warns(UserWarning, match="separa"):
        model = ogive.LogisticRegression(alpha=0).fit(X, X[:, 0] > 0)
    assert "the classes are separated" in str(model.summary())


def test_names_stay_text_in_html():
    names = ["<b>", "$x_{", "a & b"]
    labels = np.where(TARGET > 0, "<script>", "</table>")
    summary = ogive.LogisticRegression().fit(pd.DataFrame(X, columns=names), labels).summary()
    page = ElementTree.fromstring(summary._repr_html_())
    assert {node.tag for node in page.iter()} == {"div", "table", "caption", "tr", "th", "td", "p"}
    assert set(names) <= {node.text for node in page.iter("th")}
    assert all(name in str(summary) for name in [*names, "<script>"])


def test_each_class_and_each_target_has_a_table():
    classifier = ogive.LogisticRegression(fit_intercept=False).fit(X, np.digitize(TARGET, [-1, 1]))
    tables = classifier.summary().tables
    assert [table.title for table in tables] == ["class 0", "class 1", "class 2"]
    assert_allclose([table.columns["coef"] for table in tables], classifier.coef_)
    first, second = ogive.Ridge(alpha=0).fit(X, np.outer(TARGET, [1, 2])).summary().tables
    assert_allclose(second.columns["std err"], 2 * first.columns["std err"])


@pytest.mark.parametrize(
    ("name", "l1_ratio"), [("RidgeCV", 0), ("LassoCV", 1), ("ElasticNetCV", 0.5)]
)
@pytest.mark.filterwarnings("ignore:The best penalty")
def test_a_cv_model_shows_the_penalty_that_it_chose(name, l1_ratio):
    model = getattr(ogive, name)().fit(X, TARGET)
    assert (
        model.summary()
        .facts["penalty"]
        .startswith(f"alpha = {model.alpha_:.6g}, l1_ratio = {l1_ratio},")
    )
    assert model.summary().facts["chosen by"].startswith("leave-one" if l1_ratio == 0 else "5-fold")


def test_a_long_table_shows_its_largest_terms_and_counts_the_rest():
    wide = np.random.default_rng(1).standard_normal((120, 1000))
    model = ogive.Lasso(alpha=0.02).fit(wide, 5 * wide[:, 777] + TARGET)
    text, kept = str(model.summary()), np.count_nonzero(model.coef_)
    assert len(text.splitlines()) < 60
    assert "x777 " in text
    assert f"Not shown: {kept - 40} smaller coefficients and {1000 - kept} zeros." in text
    assert len(str(model.summary(max_rows=None)).splitlines()) > 1000


def test_a_long_table_is_ranked_per_standard_deviation():
    model = ogive.Ridge(standardize=True).fit(X * [1e4, 1, 1e-4], 3 * X[:, 0] + TARGET)
    assert_allclose(model.standardized_coef_, model.coef_ * (X * [1e4, 1, 1e-4]).std(axis=0))
    lines = str(model.summary(max_rows=2)).splitlines()
    assert [line[:2] for line in lines if line.startswith("x")] == ["x0", "x1"]


def test_deviations_follow_the_weights_and_survive_sparsify():
    counts = np.arange(120) % 3
    model = ogive.LogisticRegression().fit(X, np.digitize(TARGET, [-1, 1]), counts)
    expected = model.coef_ * X.repeat(counts, axis=0).std(axis=0)
    assert_allclose(model.sparsify().standardized_coef_, expected)


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        (ogive.LinearRegression(), sm.OLS, TARGET),
        (ogive.LogisticRegression(alpha=0), sm.Logit, TARGET > 0),
        (ogive.LogisticRegression(alpha=0), sm.MNLogit, np.digitize(TARGET, [-1, 1])),
    ],
)
def test_the_frame_the_deviance_and_the_aic_are_those_of_statsmodels(ours, theirs, y):
    summary = ours.fit(X, y).summary()
    result = theirs(y, sm.add_constant(X)).fit(**({} if theirs is sm.OLS else {"disp": 0}))
    frame = summary.to_frame()
    assert frame.index.get_level_values(-1)[:4].tolist() == ["(intercept)", "x0", "x1", "x2"]
    assert_allclose(frame["coef"], result.params.T.ravel(), atol=1e-7)
    assert_allclose(frame["p-value"], result.pvalues.T.ravel(), rtol=1e-5)
    assert_allclose(frame[["2.5%", "97.5%"]], result.conf_int().reshape(-1, 2), atol=1e-7)
    assert float(summary.facts["AIC"]) == pytest.approx(result.aic)
    squared = theirs is sm.OLS
    deviances = (
        (result.ssr, result.centered_tss) if squared else (-2 * result.llf, -2 * result.llnull)
    )
    assert all(f"{deviance:.7g}" in summary.facts["deviance"] for deviance in deviances)


def test_the_facts_tell_all_that_shaped_the_fit():
    frame, labels = (
        pd.DataFrame(X, columns=["age", "debt", "noise"]),
        np.where(TARGET > 0, "b", "a"),
    )
    weights, offset = np.arange(120) % 3, X[:, 2] / 10
    model = ogive.LogisticRegression(
        l1_ratio=0.5,
        threshold=0.2,
        standardize=True,
        penalty_factor={"noise": 0, "age": 3},
        bounds={"debt": (-0.25, None)},
    ).fit(frame, labels, weights, offset)
    facts = model.summary().facts
    assert facts["rows"].startswith(f"80, with {np.sum((TARGET > 0) & (weights > 0))} events")
    assert facts["weights"] == "sample weights, 120 in all"
    assert (facts["unpenalised"], facts["at a bound"]) == ("noise", "debt")
    assert "0.2" in facts["threshold"]
    assert "offset" in facts
    assert "AIC" not in facts
    loss = metrics.log_loss(labels, model.predict_proba(frame, offset), sample_weight=weights)
    assert float(facts["deviance"]) == pytest.approx(240 * loss)


def test_test_rows_add_scikit_learns_scores_and_the_calibration_slope():
    model = ogive.LogisticRegression(threshold=0.3).fit(X[:60], TARGET[:60] > 0)
    rows, truth = X[60:], TARGET[60:] > 0
    chances, predicted = model.predict_proba(rows)[:, 1], model.predict(rows)
    line = sm.Logit(truth, sm.add_constant(special.logit(chances))).fit(disp=0)
    summary = model.summary(rows, truth)
    assert summary.test_scores == pytest.approx(
        {
            "log loss": metrics.log_loss(truth, chances),
            "AUC": metrics.roc_auc_score(truth, chances),
            "Brier score": np.mean((chances - truth) ** 2),
            "calibration slope": line.params[1],
            "sensitivity": predicted[truth].mean(),
            "specificity": 1 - predicted[~truth].mean(),
        }
    )
    assert f"calibration slope {line.params[1]:.4g}" in str(summary)
    assert "AUC undefined" in str(model.summary(rows[truth], truth[truth]))


def test_several_classes_and_a_regression_are_scored_too():
    codes = np.digitize(TARGET, [-1, 1])
    model = ogive.LogisticRegression().fit(X[:60], codes[:60])
    area = metrics.roc_auc_score(codes[60:], model.predict_proba(X[60:]), multi_class="ovr")
    assert model.summary(X[60:], codes[60:]).test_scores["AUC"] == pytest.approx(area)
    ridge = ogive.Ridge(30).fit(X[:60], TARGET[:60])
    scores = ridge.summary(X[60:], TARGET[60:]).test_scores
    assert scores["R²"] == pytest.approx(ridge.score(X[60:], TARGET[60:]))
    slope = stats.linregress(ridge.predict(X[60:]), TARGET[60:]).slope
    assert scores["calibration slope"] == pytest.approx(slope)


def test_incomplete_test_rows_are_refused():
    model = ogive.LogisticRegression().fit(X, TARGET > 0)
    for rows, message in [((10,), "max_rows by name"), ((X, TARGET[1:] > 0), "y_test has shape")]:
        with pytest.raises(ValueError, match=message):
            model.summary(*rows)


def test_an_odds_ratio_per_dollar_shows_its_digits():
    model = ogive.LogisticRegression(alpha=0).fit(1e7 * X, TARGET > 0)
    shown = next(line for line in str(model.summary()).splitlines() if line.startswith("x0"))
    assert float(shown.split()[-3]) - 1 == pytest.approx(model.coef_[0, 0], rel=0.01)


def test_a_format_1_file_has_a_summary_without_what_it_lacks():
    model = ogive.load(Path(__file__).parents[1] / "fixtures" / "model_v1.json")
    summary = model.summary()
    assert {"predicts", "threshold", "penalty", "gap"} <= summary.facts.keys()
    assert not {"rows", "deviance"} & summary.facts.keys()
    assert list(summary.to_frame()) == ["coef", "odds ratio"]
    assert not hasattr(model, "standardized_coef_")
