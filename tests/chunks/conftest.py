import numpy as np
import pytest
from dask.callbacks import Callback


@pytest.fixture
def draw():
    """Makes X and a target for a loss."""

    def draw_data(loss="logistic", n_rows=400, n_features=6, seed=0):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((n_rows, n_features))
        scores = X[:, :4] @ rng.standard_normal((4, 3))
        if loss == "squared":
            return X, scores[:, 0] + rng.standard_normal(n_rows)
        noisy = scores + rng.gumbel(size=scores.shape)
        return X, noisy[:, : 3 if loss == "multinomial" else 2].argmax(axis=1)

    return draw_data


@pytest.fixture
def computes():
    """A list that grows by one each time Dask's local scheduler runs a graph."""
    graphs = []
    with Callback(start=lambda graph: graphs.append(len(graph))):
        yield graphs
