"""Several Gaussians, for a density with several modes or a shape that one chart cannot follow."""

import numpy as np
from numpy.random import Generator

from anneal.core.protocols import Floats, Ints
from anneal.landscapes.chains.gaussians import RIDGE

ROUNDS = 12  # of expectation-maximization: a closer fit against its time


def clusters(w: Floats, count: int, rng: Generator) -> list[Ints]:
    """The indices of the rows of `w`, in up to `count` groups that are each about Gaussian."""
    labels, size = _seeds(w, count, rng), w.shape[1]
    shares = np.eye(count)[labels].T
    for _ in range(ROUNDS):
        shares = shares[shares.sum(axis=1) > size + 1]
        totals = shares.sum(axis=1)
        offsets = w.T - (shares @ w / totals[:, None])[:, :, None]
        covariances = (offsets * shares[:, None]) @ offsets.mT / totals[:, None, None]
        roots = np.linalg.cholesky(covariances + RIDGE * np.eye(size))
        log_heights = np.log(totals) - np.log(np.linalg.diagonal(roots)).sum(axis=1)
        logs = log_heights[:, None] - np.square(np.linalg.inv(roots) @ offsets).sum(axis=1) / 2
        shares = np.exp(logs - logs.max(axis=0))
        shares /= shares.sum(axis=0)
    labels = (shares.cumsum(axis=0) < rng.random(len(w))).sum(axis=0)
    return [np.flatnonzero(labels == label) for label in range(len(shares))]


def _seeds(w: Floats, count: int, rng: Generator) -> np.ndarray:
    """The nearest to each row among `count` rows that lie far apart, as in k-means++."""
    distances = [np.square(w - w[rng.integers(len(w))]).sum(axis=1)]
    for _ in range(count - 1):
        gaps = np.min(distances, axis=0) + RIDGE
        distances.append(np.square(w - w[rng.choice(len(w), p=gaps / gaps.sum())]).sum(axis=1))
    return np.argmin(distances, axis=0)
