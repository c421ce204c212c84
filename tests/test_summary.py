from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ogive
from ogive._model.summary import summarize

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
    model = ogive.LogisticRegression(alpha=0)
    model.fit([[0], [0], [1], [1]], ["well", "ill", "well", "ill"], sample_weight=counts)
    (table,) = model.summary().tables
    row = {heading: values[1] for heading, values in table.columns.items()}
    error = np.sqrt(np.sum(1 / counts))
    assert table.title == "log-odds of well against ill"
    assert row["odds ratio"] == pytest.approx(0.2)
    assert row["std err"] == pytest.approx(error)
    assert row["p-value"] == pytest.approx(2 * stats.norm.cdf(np.log(0.2) / error))
    assert row["97.5%"] == pytest.approx(np.log(0.2) + 1.959964 * error)


def test_a_penalised_fit_shows_its_facts_and_no_inference():
    model = ogive.LogisticRegression(alpha=0.08, l1_ratio=1).fit(X, TARGET > 0)
    text = str(model.summary())
    for part in ["alpha = 0.08, l1_ratio = 1", "2 of 3", f"{model.objective_:.8g}", "gap"]:
        assert part in text
    assert f"{np.exp(model.coef_[0, 0]):.5g}" in text
    assert "p-value" not in text
    assert "a penalty biases" in text


@pytest.mark.parametrize("options", [{"class_weight": "balanced"}, {"bounds": (0, np.inf)}])
def test_class_weights_and_bounds_void_the_standard_errors(options):
    summary = ogive.LogisticRegression(alpha=0, **options).fit(X, TARGET > 0).summary()
    assert list(summary.tables[0].columns) == ["coef", "odds ratio"]
    assert "no bounds or class weights" in summary.note


def test_a_separated_fit_says_that_it_has_no_optimum():
    with pytest.warns(UserWarning, match="separa"):
        model = ogive.LogisticRegression(alpha=0).fit(X, X[:, 0] > 0)
    assert "did not reach an optimum" in str(model.summary())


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
    assert model.summary().facts["penalty"] == f"alpha = {model.alpha_:.6g}, l1_ratio = {l1_ratio}"


def test_a_long_table_shows_its_largest_terms_and_counts_the_rest():
    wide = np.random.default_rng(1).standard_normal((120, 1000))
    model = ogive.Lasso(alpha=0.02).fit(wide, 5 * wide[:, 777] + TARGET)
    text, kept = str(model.summary()), np.count_nonzero(model.coef_)
    assert len(text.splitlines()) < 60
    assert "x777 " in text
    assert f"Not shown: {kept - 40} smaller coefficients and {1000 - kept} zeros." in text
    assert len(str(summarize(model, max_rows=None)).splitlines()) > 1000
