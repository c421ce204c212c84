"""A small raw table, and its one-hot matrix made without ogive."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

NAMES = ["Income", "Job[fixed]", "Job[free]", "Job[part]", "Age", "Home[own]", "Home[rent]"]
NAMES_WITH_GAPS = [NAMES[0], "Income[missing]", *NAMES[1:4], "Job[missing]", *NAMES[4:]]
LIBRARIES = {
    "pandas": lambda X: X,
    "objects": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "pandas-arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda X: X.astype({"Job": "category", "Home": "category"}),
    "polars": pl.from_pandas,
    "polars-categories": lambda X: pl.from_pandas(X).cast({"Job": pl.Categorical}),
    "arrow": pa.table,
    "arrow-views": lambda X: (
        pl.from_pandas(X)
        .cast({"Home": pl.Enum(["own", "rent"])})
        .to_arrow(compat_level=pl.CompatLevel.newest())
    ),
    "arrow-batch": pa.RecordBatch.from_pandas,
    "arrow-dictionary": lambda X: pa.table(X.astype({"Job": "category"})),
}


def loans(n=240, gaps=False):
    """The table and a noisy score: classify by its sign."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "Income": rng.lognormal(0, 0.5, n),
            "Job": rng.choice(["part", "fixed", "free"], n),
            "Age": rng.integers(20, 70, n),
            "Home": rng.choice(["rent", "own"], n),
        }
    )
    score = 1.5 * (X.Job == "part") - X.Income + 0.8 * (X.Home == "rent") + rng.logistic(size=n)
    if gaps:
        X.loc[rng.random(n) < 0.2, "Income"] = np.nan
        X.loc[rng.random(n) < 0.1, "Job"] = None
    return X, score.to_numpy()


def one_hot(X, weights=None):
    """Missing numbers become the mean under `weights`."""
    parts = []
    for _, column in X.items():
        absent = column.isna().to_numpy()
        if column.dtype.kind in "fi":
            own_weights = None if weights is None else weights[~absent]
            parts.append(column.fillna(np.average(column[~absent], weights=own_weights)))
        else:
            parts.append(pd.get_dummies(column))
        parts += [absent] * bool(absent.any())
    return np.column_stack(parts).astype(float)
