"""Fits on a cluster of worker processes, on loopback."""

import logging
import os
import pickle
import signal
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import ogive
from ogive import reference

UNEVEN = (150, 0, 1, 49, 120, 80)


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    # With no dashboard the scheduler still serves its health routes: keep those on loopback.
    settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


def chunked(values, rows=UNEVEN):
    return da.from_array(values, chunks=(rows, *values.shape[1:]))


@pytest.mark.parametrize(
    ("loss", "l1_ratio"), [("logistic", 1.0), ("multinomial", 0.0), ("squared", 0.5)]
)
def test_uneven_empty_and_one_class_chunks_give_the_optimum(client, draw, loss, l1_ratio):
    X, y = draw(loss)
    X, y = X[np.argsort(y)], np.sort(y)
    options = {
        "loss": loss,
        "alpha": 0.01,
        "l1_ratio": l1_ratio,
        "sample_weight": np.arange(400) % 3,
    }
    found = ogive.solve(chunked(X).persist(), chunked(y, 70), **options)
    assert found.objective == pytest.approx(reference.solve(X, y, **options).objective, rel=1e-7)


def test_filtered_parquet_has_unknown_sizes(client, draw, tmp_path):
    X, y = draw()
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(label=np.where(y, "yes", "no"))
    for start in range(0, 400, 100):
        frame[start : start + 100].to_parquet(tmp_path / f"{start}.parquet")
    lazy, frame = dd.read_parquet(tmp_path), frame[frame["a"] > -1]
    lazy, names = lazy[lazy["a"] > -1], list("abcdef")
    expected = ogive.LogisticRegression().fit(frame[names], frame["label"])
    for source, labels in [(lazy, frame["label"]), (lazy, None), (lazy.persist(), None)]:
        labels = source["label"] if labels is None else labels
        found = ogive.LogisticRegression().fit(source[names], labels)
        assert found.objective_ == pytest.approx(expected.objective_, rel=1e-7)
    assert found.predict(source[names]).compute().tolist() == found.predict(frame[names]).tolist()


def test_x_is_made_on_the_workers_and_stays_there(client, monkeypatch):
    here, received, gather = os.getpid(), [], client.gather

    def on_a_worker(block):
        assert os.getpid() != here
        return block

    def counting_gather(*arguments, **options):
        result = gather(*arguments, **options)
        received.append(len(pickle.dumps(result)))
        return result

    X = da.random.default_rng(0).standard_normal((200_000, 10), chunks=(20_000, 10))
    X = X.map_blocks(on_a_worker, meta=np.empty((0, 0)))
    monkeypatch.setattr(client, "gather", counting_gather)
    model = ogive.LogisticRegression(class_weight="balanced").fit(X, X[:, 0] > da.sin(99 * X[:, 1]))
    assert model.converged_
    assert 0 < sum(received) < X.nbytes / 500
    deadline = time.monotonic() + 10
    while any(client.has_what().values()):  # nothing was persisted
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_losing_a_worker_mid_fit_changes_nothing(client, draw, tmp_path):
    X, y = draw()
    expected = ogive.solve(chunked(X), y, alpha=0.01)
    workers = set(client.run(os.getpid).values())

    def read(block, block_id=None):
        """On the third pass, ends the worker that is running it."""
        if block_id[0] == 3:
            count = len(list(tmp_path.iterdir()))
            (tmp_path / str(count)).touch()
            if count == 2 and os.getpid() in workers:
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    lazy = chunked(X).persist().map_blocks(read, meta=np.empty((0, 0)))
    found = ogive.solve(lazy, y, alpha=0.01)
    assert len(workers - set(client.run(os.getpid).values())) == 1
    assert np.array_equal(found.coef, expected.coef)
    client.wait_for_workers(2)
