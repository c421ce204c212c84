"""A table that cannot be read as meant gets a message that names the column and the cause."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from tables.loans import LIBRARIES, loans

import ogive

every_library = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
ROW = {"Income": 1.5, "Job": "free", "Age": 40, "Home": "own"}


def fit(X, **options):
    return ogive.Ridge(**options).fit(X, np.arange(X.shape[0]))


@every_library
@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1,5", "2,25", "3"], "numbers"),
        (["$1,200", "$950", "($30.50)"], "numbers"),
        (["1 200 €", "−3,5 €"], "numbers"),
        (["12%", " 7.5 %"], "numbers"),
        (["1.5", "n/a", "2e3"], "numbers"),
        (["0", "?", "?", "?", "1"], "numbers"),
        ([f"{weight} kg" for weight in range(50, 80)], "numbers"),
        (["2024-03-01", "2024-03-02T10:00:00Z"], "dates"),
        (["1/3/2024", "25.12.23"], "dates"),
        (["Dec-2015", "1 March 2024", "Mar 1, 2024"], "dates"),
    ],
)
def test_text_that_is_really_numbers_or_dates_is_refused_unless_listed(frame, values, kind):
    X = frame({"c": values})
    with pytest.raises(
        ValueError, match=f"Column 'c' of X is text, but looks like {kind}"
    ) as error:
        fit(X)
    assert any(repr(value.strip()) in str(error.value) for value in values)
    assert fit(X, categorical_features=["c"]).categories_ == {"c": sorted(set(values))}
    assert fit(pd.DataFrame({"c": pd.Categorical(values)})).coef_.size == len(set(values))


def test_the_stray_cell_among_numbers_is_shown():
    with pytest.raises(ValueError, match="do not read as numbers: 'twelve'"):
        fit(pd.DataFrame({"c": [*range(1000), "twelve"]}))


@pytest.mark.parametrize(
    "values",
    [
        ["18-24", "25-34", "65+"],
        ["36 months", "60 months"],
        ["9E", "AA", "B6"],
        ["March", "May"],
        ["none", "n/a"],
        [f"N{number}AA" for number in range(100)],
    ],
)
def test_levels_that_merely_hold_digits_are_taken(values):
    assert fit(pd.DataFrame({"c": values})).categories_ == {"c": sorted(values)}


@every_library
def test_levels_that_differ_by_case_or_spaces_are_shown(frame):
    with pytest.warns(UserWarning, match=r"'c'.*\('Rent', 'rent', 'rent ', 'rent.'\)"):
        assert fit(frame({"c": ["rent", "own", "Rent", "rent ", "rent."]})).coef_.size == 5


@every_library
@pytest.mark.parametrize("value", [datetime.datetime(2024, 3, 1), datetime.timedelta(1), [1]])
def test_other_types_are_refused_by_name(frame, value):
    with pytest.raises(ValueError, match="Column 'c' of X is not numeric"):
        fit(frame({"a": ["x", "y"], "c": [value, value]}))


@pytest.mark.parametrize("column", ["Income", "Job"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_gap_is_located_and_the_option_is_named(library, column):
    X = loans(40)[0]
    model = fit(X)
    X.loc[7, column] = None
    for call in (fit, model.predict, lambda X: model.predict(X[:9])):
        with pytest.raises(ValueError, match=f"at row 7, column '{column}'.*missing='indicator'"):
            call(LIBRARIES[library](X))


@pytest.mark.parametrize("value", [np.inf, 1e200])
def test_an_infinite_number_is_not_a_gap(value):
    X = loans(40, gaps=True)[0]
    X.loc[0, "Income"] = value
    with pytest.raises(ValueError, match="at row 0, column 'Income'"):
        fit(X, missing="indicator")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing": "mean"}, "missing must be"),
        ({"handle_unknown": None}, "handle_unknown must be"),
        ({"categorical_features": "Age"}, "or a list"),
        ({"categorical_features": ["age"]}, "lists 'age', which is neither"),
        ({"categorical_features": [4]}, "lists 4, which is neither"),
        ({"categorical_features": [True]}, "mask of 1"),
        ({"penalty_factor": [1, 1]}, "4 columns, or for each of their 7 coefficients"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit(loans(40)[0], **options)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW, {"Income": 1.0, "Age": 3}], "Row 1 of X lacks the column.*'Job', 'Home'"),
        ([ROW, 5], "Row 1 of X is not a dict"),
        ([ROW, ROW | {"Age": "40"}], "'Age' of X is not numeric: it has '40' at row 1"),
        ([ROW | {"Job": ["free"]}], "'Job' of X cannot be categorical"),
        ([ROW | {"Age": [1, 2]}], "'Age' of X is not numeric"),
        ([ROW | {"Age": 10**400}], "'Age' has a number out of range"),
        (np.zeros((2, 7)), "X has 7 features, but ogive is expecting 4"),
        (sparse.csr_array(np.ones((2, 4))), "X is a sparse matrix"),
        ([], "two dimensions"),
    ],
)
def test_a_bad_row_is_named(rows, message):
    with pytest.raises(ValueError, match=message):
        fit(loans(40)[0]).predict(rows)


def test_repeated_names_are_refused_beside_categories():
    with pytest.raises(ValueError, match="several columns called 'Job'"):
        fit(loans(40)[0][["Job", "Job"]])


def test_solve_many_does_not_fit_a_category_as_one_slope():
    X = pd.DataFrame({"race": pd.Categorical([1, 2, 3, 1])})
    with pytest.raises(ValueError, match="'race' of X is categorical"):
        ogive.solve_many(X, np.eye(4), alpha=1.0)
