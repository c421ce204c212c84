"""Fit from Parquet files on a local Dask cluster. Needs the `dask` extra.

The workers read the files in each pass; this process sees only sums.
"""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import ogive

FEATURES = ["age", "income", "visits", "noise"]


def write_customers(folder, n_files=8, n_rows=50_000):
    """Made-up customers in raw units. Their true coefficients are 0.03, −0.00002, −0.4 and 0."""
    rng = np.random.default_rng(0)
    for number in range(n_files):
        frame = pd.DataFrame(
            {
                "age": rng.integers(18, 80, n_rows),
                "income": rng.normal(50_000, 15_000, n_rows),
                "visits": rng.poisson(3, n_rows),
                "noise": rng.standard_normal(n_rows),
            }
        )
        scores = frame[FEATURES] @ [0.03, -2e-5, -0.4, 0.0] + rng.logistic(size=n_rows)
        frame["left"] = scores > 0
        frame.to_parquet(folder / f"customers-{number}.parquet")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster),
    ):
        write_customers(Path(folder))
        customers = dd.read_parquet(folder, columns=[*FEATURES, "left"])
        X, y = customers[FEATURES], customers["left"]

        model = ogive.LogisticRegression(mean_alpha=0.002, l1_ratio=1.0, standardize=True).fit(X, y)
        for name, coef in zip(model.feature_names_in_, model.coef_[0], strict=True):
            print(f"{name:>8} {coef:10.6f}")
        print(f"accuracy: {model.score(X, y):.1%}")

        risk = model.predict_proba(X)[:, 1]  # a lazy Dask array
        print(f"customers at over 70% risk: {(risk > 0.7).sum().compute():,}")


if __name__ == "__main__":
    main()
