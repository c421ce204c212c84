"""Standard errors, summaries, plots and resamples of a model fitted on a raw table."""

import html

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from tables.loans import LIBRARIES, NAMES_WITH_GAPS, loans, one_hot

import ogive

pytestmark = pytest.mark.filterwarnings("ignore::ogive.GridEdgeWarning")


@pytest.mark.parametrize("covariance", ["classical", "robust"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_standard_errors_are_those_of_the_contrasts(n_classes, covariance):
    X, score = loans(gaps=True)
    y, contrasts = np.digitize(score, [0, 1][: n_classes - 1]), [0, 1, 3, 4, 5, 6, 8]
    model = ogive.LogisticRegression(penalty=None, covariance=covariance, tol=1e-13)
    expected = np.atleast_2d(clone(model).fit(one_hot(X)[:, contrasts], y).standard_errors_)
    errors = np.atleast_2d(model.set_params(missing="indicator").fit(X, y).standard_errors_)
    assert_allclose(errors[:, np.r_[0, np.add(contrasts, 1)]], expected, rtol=1e-5)
    assert all(name in str(model.summary(X, y)) for name in NAMES_WITH_GAPS)


def test_levels_stay_text_in_summaries_plots_and_files(tmp_path):
    X, score = loans()
    levels = ["<script>a & b</script>", r"$\frac{$", '_"é\\']
    X["Job"] = X.Job.map(dict(zip(["part", "fixed", "free"], levels, strict=True)))
    fitted = ogive.LogisticRegressionCV(mean_alphas=4, cv=2, keep_path=True, keep_history=True)
    ogive.save(fitted.fit(X, score > 0), tmp_path / "model.json")
    model = ogive.load(tmp_path / "model.json")
    page = model.summary()._repr_html_()
    assert "<script>" not in page
    assert all(f"Job[{level}]" in html.unescape(page) for level in levels)
    assert_allclose(model.path_.predict(X), fitted.path_.predict(X))
    plt.switch_backend("agg")
    for figure in (ogive.plot.path(model).figure, ogive.plot.report(model, X, score > 0)):
        figure.canvas.draw()  # read as mathematics, the second level would not parse
        shown = {text.get_text() for text in figure.findobj(plt.Text)}
        assert all(any(level in text for text in shown) for level in levels)
    plt.close("all")


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_a_boundary_shows_the_complete_rows_of_two_numeric_columns(library):
    X, score = loans(gaps=True)
    model = ogive.LogisticRegression(missing="indicator")
    numbers, mixed = (LIBRARIES[library](X[["Income", other]]) for other in ("Age", "Job"))
    plt.switch_backend("agg")
    ax = ogive.plot.decision_boundary(model.fit(numbers, score > 0), numbers, score > 0)
    assert sum(len(each.get_offsets()) for each in ax.collections[-2:]) == X.Income.count()
    plt.close("all")
    with pytest.raises(ValueError, match=r"\['Job'\] are categorical"):
        ogive.plot.decision_boundary(model.fit(mixed, score > 0), mixed, score > 0)


def test_a_resample_may_lack_a_level():
    X, y = loans(60, gaps=True)
    X.loc[0, "Job"] = "rare"
    model = ogive.Ridge(missing="indicator", handle_unknown="error").fit(X, y)
    result = ogive.bootstrap(model, X, y, n_resamples=20, random_state=0)
    rare = pd.DataFrame(result.coef, columns=model.coef_names_)["Job[rare]"]
    assert 0 < (rare == 0).mean() < 1
