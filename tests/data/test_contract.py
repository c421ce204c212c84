"""Every data class answers the solver's questions with the sums that NumPy gives."""

import dask
import dask.array as da
import numpy as np
import pytest
from scipy import sparse, special

from ogive._data.access import Access
from ogive._fitting.compiled import open_solver
from ogive._fitting.problem import pose
from ogive._inputs.table import Table

N_ROWS, N_FEATURES, N_CLASSES = 230, 7, 3
ROW_CHUNKS = (90, 0, 1, 39, 100)
POOLED = -2


def compressed(layout, dtype, index_type):
    def store(X, folder):
        X = layout(X.astype(dtype))
        X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
        return X

    return store


def mapped(dtype):
    def store(X, folder):
        np.save(folder / "X.npy", X.astype(dtype))
        return np.load(folder / "X.npy", mmap_mode="r")

    return store


def table(X, folder):
    """Each column in a type of its own, and the last three as the codes of one category."""
    types = ["float32", "int8", "int64", "float64"]
    numbers = {j: X[:, j].astype(dtype) for j, dtype in enumerate(types)}
    codes = np.where(X[:, 4:].any(axis=1), 4 + X[:, 4:].argmax(axis=1), -1)
    return Table(numbers, codes.astype(np.int32)[:, None], N_FEATURES)


STORAGES = {
    "table": table,
    **{
        f"{order}-{dtype}": lambda X, _, order=order, dtype=dtype: X.astype(dtype, order)
        for order in "CF"
        for dtype in ("float32", "float64")
    },
    **{
        f"{layout.__name__}-{dtype}-{index_type}": compressed(layout, dtype, index_type)
        for layout in (sparse.csr_array, sparse.csc_array)
        for dtype in ("float32", "float64")
        for index_type in ("int32", "int64")
    },
    "map-int16": mapped("int16"),
    "map-swapped": mapped(">f8"),
    "dask": lambda X, _: da.from_array(X, chunks=(ROW_CHUNKS, 4)),
    "dask-sparse": lambda X, _: da.from_array(X, (ROW_CHUNKS, -1)).map_blocks(sparse.csr_array),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("ogive._inputs.matrices._BLOCK_ENTRIES", 60 * N_FEATURES)
    with dask.config.set(scheduler="synchronous"):
        yield


def draw(loss, plain):
    """Whole numbers, which every storage holds exactly. One column is far from zero."""
    rng = np.random.default_rng(0)
    shape = (N_ROWS, N_FEATURES)
    X = rng.integers(-4, 5, shape) * (rng.random(shape) < 0.6) + 0.0
    X[:, 2] += 1000
    y = {
        "logistic": rng.random(N_ROWS),
        "squared": 50 + rng.standard_normal(N_ROWS),
        "multinomial": rng.integers(0, N_CLASSES, N_ROWS),
    }[loss]
    if plain:
        X[:, 2] -= 995
        return X, y, {"fit_intercept": False}
    offset = rng.standard_normal((N_ROWS, N_CLASSES) if loss == "multinomial" else N_ROWS)
    return (
        X,
        y,
        {"sample_weight": rng.random(N_ROWS) * (rng.random(N_ROWS) < 0.8), "offset": offset},
    )


def row_terms(loss, y, scores):
    """Each row's loss, its gradient by the scores, and its Hessian."""
    if loss == "multinomial":
        means, truth = special.softmax(scores, axis=1), np.eye(N_CLASSES)[y]
        losses = special.logsumexp(scores, axis=1) - (scores * truth).sum(axis=1)
        return losses, means - truth, means[:, :, None] * (np.eye(N_CLASSES) - means[:, None])
    z = scores[:, 0]
    if loss == "squared":
        return 0.5 * (z - y) ** 2, (z - y)[:, None], np.ones((len(z), 1, 1))
    mean = special.expit(z)
    return np.logaddexp(0, z) - y * z, (mean - y)[:, None], (mean * (1 - mean))[:, None, None]


def close(found, expected, tolerance=1e-11):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("plain", [False, True], ids=["weighted", "plain"])
@pytest.mark.parametrize("selected", [False, True], ids=["all", "selection"])
@pytest.mark.parametrize("loss", ["logistic", "squared", "multinomial"])
@pytest.mark.parametrize("storage", STORAGES)
def test_sums_match_numpy(storage, loss, selected, plain, tmp_path):
    X, y, options = draw(loss, plain)
    if storage == "table":
        X[:, 4:] = np.eye(4)[X[:, 4].astype(int) % 4, :3]
    data = open_solver(pose(STORAGES[storage](X, tmp_path), y, loss=loss, **options)).data
    access, width, rng = Access(data), data.n_outputs, np.random.default_rng(1)
    assert access.prepare() == 0
    weights = options.get("sample_weight", np.ones(N_ROWS))
    shares, shifted = weights / weights.sum(), X - access.shift()
    close(data.total_weight, weights.sum())
    means = shares @ shifted
    close(access.column_moments(), [means, shares @ (shifted - means) ** 2])

    A = shifted if plain else np.column_stack([shifted, np.ones(N_ROWS)])
    chosen = np.arange(data.n_coordinates)
    if selected:
        chosen = chosen[(chosen % 5 % 2 == 0) | (chosen >= N_FEATURES * width)]
    access.select(chosen if selected else None)
    points = np.zeros((2, data.n_coordinates))
    points[:, chosen] = 0.1 * rng.standard_normal((2, len(chosen)))
    offset = np.reshape(options.get("offset", np.zeros(N_ROWS)), (N_ROWS, -1))
    earlier, scores = A @ points.reshape(2, -1, width) + offset
    losses, slopes, curvatures = row_terms(loss, y - data.baseline if data.quadratic else y, scores)
    gradient = np.einsum("i,ij,ik->jk", shares, A, slopes).ravel()
    blocks = np.einsum("i,ij,il,ikm->jklm", shares, A, A, curvatures)
    hessian = blocks.reshape(len(gradient), -1)[np.ix_(chosen, chosen)]

    access.evaluate(points[0, chosen])
    value, found = access.evaluate(points[1, chosen])
    close(value, shares @ losses)
    close(found, gradient[chosen])
    if not data.quadratic:
        close(
            access.extremes[0], np.abs(slopes - row_terms(loss, y, earlier)[1])[weights > 0].max()
        )
    close(access.full_gradient(points[1, chosen]), gradient)
    close(access.gram(single=True), hessian, 1e-5)
    close(access.gram(), hessian)
    vector = rng.standard_normal(len(chosen))
    close(access.hessian_product(vector), hessian @ vector)
    sums = np.einsum("i,ij,ikk->jk", shares, A, curvatures).ravel()
    close(access.diagonal(), [sums[chosen], np.diag(hessian)])
    if width > 1 and not selected:
        close(access.gram(part=1), blocks[:, 1, :, 1])
        close(access.gram(part=POOLED), np.einsum("jklk->jl", blocks) / (width - 1))
