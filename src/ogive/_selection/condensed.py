"""Tall least-squares cross-validation, restated on a few rows for each fold.

A fit and its squared error depend on rows only through the total weight, means and covariance
of [X, y]. So each fold's rows are replaced by p + 2 that have the same, and X is read for one
Gram matrix in all, however many folds, ratios and strengths there are.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ogive._data.access import Access
from ogive._fitting.compiled import open_data
from ogive._fitting.problem import Problem
from ogive._runtime.threads import single_threaded_blas
from ogive._selection.dataset import Dataset
from ogive._selection.ridge_tall import inverse_root

type Splits = list[tuple[np.ndarray, np.ndarray]]

_FEWEST_ENTRIES = 100_000  # of X; passes over fewer cost less than this set-up
_LEAST_SHRINKAGE = 5  # the rows for each one that replaces them
# A covariance matrix loses digits in proportion to these. Past them, the folds use X itself.
_LARGEST_INFLATION = 1e5  # of a column's variance, over what the other columns leave unexplained
_LARGEST_MEAN = 1e5  # in standard deviations


class _Moments(NamedTuple):
    weight: float
    means: np.ndarray
    covariance: np.ndarray


def condensed(data: Dataset, splits: Splits) -> tuple[Dataset, Splits]:
    """Data and splits with the same fits and squared errors: smaller ones, if that is safe."""
    problem, size = data.problem, data.problem.n_features + 2
    if not (
        problem.loss.quadratic
        and type(problem.X) is np.ndarray
        and problem.n_targets is problem.offset is problem.encoding is problem.chunks is None
        and problem.X.size >= _FEWEST_ENTRIES
        and problem.n_samples >= _LEAST_SHRINKAGE * size * len(splits)
        and (found := _blocks(data, splits)) is not None
    ):
        return data, splits
    blocks, trained = found
    with single_threaded_blas(), np.errstate(all="ignore"):
        parts = [_moments(problem, rows, data.weights()[rows]) for rows in blocks]
        if not all(_keeps_its_digits([parts[block] for block in own]) for own in trained):
            return data, splits
        if not all(np.isfinite(part.covariance).all() for part in parts):
            return data, splits
        table = np.vstack([_rows_with(part) for part in parts])
    weights, y = np.repeat([part.weight / size for part in parts], size), table[:, -1].copy()
    X, places = table[:, :-1].copy(), np.arange(len(table)).reshape(-1, size)
    smaller = problem._replace(X=X, y=y, weights=weights, n_samples=len(y))
    small_splits = [(places[own].ravel(), places[fold]) for fold, own in enumerate(trained)]
    return Dataset(smaller, y, weights), small_splits


def _blocks(data: Dataset, splits: Splits) -> tuple[list[np.ndarray], list[np.ndarray]] | None:
    """Each fold's held-out rows, then any that none holds out; and the blocks that each trains on.

    None unless the blocks are disjoint, and each is trained on whole or not at all.
    """
    blocks, weighted = [test for _, test in splits], data.weights() > 0
    held_out = np.bincount(np.concatenate(blocks), minlength=len(weighted))
    if held_out.max() > 1 or min(map(len, blocks)) < 2:
        return None
    if len(rest := np.flatnonzero(weighted & (held_out == 0))):
        blocks.append(rest)
    trained = []
    for train, _ in splits:
        counts = np.bincount(train, minlength=len(weighted))
        own = np.flatnonzero([counts[rows].all() for rows in blocks])
        if counts[weighted].sum() != sum(len(blocks[block]) for block in own):
            return None
        trained.append(own)
    return blocks, trained


def _moments(problem: Problem, rows: np.ndarray, weights: np.ndarray) -> _Moments:
    """Of [X, y] on these rows."""
    total, all_weights = weights.sum(), np.zeros(problem.n_samples)
    all_weights[rows] = weights
    block = problem._replace(weights=all_weights, total_weight=total, fit_intercept=True)
    access = Access(open_data(block))
    access.prepare()
    access.select()
    gradient, products = access.evaluate(np.zeros(problem.n_features + 1))[1], access.gram()
    centres = products[-1].copy()  # the means of X − shift, then 1
    covariance = products - np.outer(centres, centres)
    covariance[-1] = covariance[:, -1] = centres * gradient[-1] - gradient
    origin = problem.y[rows[0]]
    y = problem.y[rows] - origin
    y_centre = weights @ y / total
    covariance[-1, -1] = weights @ (y - y_centre) ** 2 / total
    return _Moments(total, np.append(access.shift() + centres[:-1], origin + y_centre), covariance)


def _keeps_its_digits(parts: list[_Moments]) -> bool:
    """Whether the blocks' joint covariance is well conditioned, apart from constant columns."""
    shares = np.array([part.weight for part in parts]) / sum(part.weight for part in parts)
    apart = np.array([part.means - parts[0].means for part in parts])
    apart -= shares @ apart
    covariance = (apart.T * shares) @ apart
    for share, part in zip(shares, parts, strict=True):
        covariance += share * part.covariance
    varies = covariance.diagonal() != 0
    deviations = np.sqrt(covariance.diagonal()[varies])
    if not (varies[-1] and (abs(parts[0].means[varies]) <= _LARGEST_MEAN * deviations).all()):
        return False
    root = inverse_root(covariance[np.ix_(varies, varies)] / np.outer(deviations, deviations))
    return root is not None and bool(np.square(root).sum(axis=1).max() < _LARGEST_INFLATION)


def _rows_with(moments: _Moments) -> np.ndarray:
    """One more row than columns, with these means and this covariance under equal weights."""
    size, variances = len(moments.means), moments.covariance.diagonal()
    deviations = np.sqrt(np.where(variances > 0, variances, 1.0))
    factor, pivots, rank, _ = linalg.lapack.dpstrf(
        moments.covariance / np.outer(deviations, deviations)
    )
    root = np.zeros((rank, size))
    root[:, pivots - 1] = np.triu(factor[:rank])
    contrasts = linalg.helmert(size + 1)[:rank]  # orthonormal rows that each sum to 0
    return moments.means + np.sqrt(size + 1) * (contrasts.T @ root) * deviations
