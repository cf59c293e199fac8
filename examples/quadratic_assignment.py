"""Quadratic assignment with a jitted move: place facilities so that flow times distance is least.

Give it a QAPLIB file (n, then the matrices A and B), or it makes up a problem on a 5 by 4 grid.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import anneal


class Assignment(NamedTuple):
    """The cost of a permutation p is the sum of a[i, j] b[p[i], p[j]]."""

    a: np.ndarray
    b: np.ndarray

    @property
    def size(self):
        return len(self.a)

    @property
    def move(self):
        return self

    def start(self, rng):
        return rng.permutation(self.size)

    def energy(self, p):
        return (self.a * self.b[np.ix_(p, p)]).sum()

    @anneal.jit
    def propose(self, p, rng):
        a, b = self
        i, j = rng.integers(p.size), rng.integers(p.size)
        x, y = p[i], p[j]
        delta = (a[i, i] - a[j, j]) * (b[y, y] - b[x, x]) + (a[i, j] - a[j, i]) * (
            b[y, x] - b[x, y]
        )
        for k, z in enumerate(p):
            if k != i and k != j:
                delta += (a[i, k] - a[j, k]) * (b[y, z] - b[x, z])
                delta += (a[k, i] - a[k, j]) * (b[z, y] - b[z, x])
        return (i, j), delta, 0.0

    @anneal.jit
    def apply(self, p, pair):
        i, j = pair
        p[i], p[j] = p[j], p[i]


if len(sys.argv) > 1:
    n, *entries = map(int, Path(sys.argv[1]).read_text().split())
    problem = Assignment(*np.reshape(entries, (2, n, n)))
else:
    sites = np.argwhere(np.ones((5, 4)))
    flows = np.random.default_rng(0).integers(10, size=(20, 20))
    problem = Assignment(np.abs(sites[:, None] - sites).sum(axis=2), flows)

result = anneal.minimize(problem, sweeps=50_000, replicas=4, rng=0)
print(f"cost {result.fun:.0f}: {result.x}")
