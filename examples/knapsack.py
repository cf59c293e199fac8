"""A knapsack whose move prices each change before making it, checked against the exact answer."""

import math
from dataclasses import dataclass

import numpy as np

import anneal

generator = np.random.default_rng(0)
WEIGHTS = generator.integers(10, 100, 60).tolist()
VALUES = generator.integers(10, 100, 60).tolist()
CAPACITY = sum(WEIGHTS) // 3


@dataclass
class Sack:
    packed: list[bool]
    load: int = 0


class Knapsack:
    """The problem is its own move: it toggles one or two items."""

    size = len(WEIGHTS)

    def __init__(self):
        self.move = self

    def start(self, rng):
        return Sack([False] * self.size)

    def energy(self, sack):
        value = sum(value for value, packed in zip(VALUES, sack.packed, strict=True) if packed)
        return -value if sack.load <= CAPACITY else math.inf

    def propose(self, sack, rng):
        items = {rng.integers(self.size), rng.integers(self.size)}
        if rng.random() < 0.3:
            items = {rng.integers(self.size)}
        load, delta = sack.load, 0
        for item in items:
            sign = -1 if sack.packed[item] else 1
            load, delta = load + sign * WEIGHTS[item], delta - sign * VALUES[item]
        return (items, load), delta if load <= CAPACITY else math.inf, 0.0

    def apply(self, sack, change):
        items, sack.load = change
        for item in items:
            sack.packed[item] = not sack.packed[item]


anneal.testing.check_move(Knapsack(), steps=200)
result = anneal.minimize(Knapsack(), sweeps=5000, rng=0)

best = np.zeros(CAPACITY + 1, int)  # by dynamic programming
for weight, value in zip(WEIGHTS, VALUES, strict=True):
    best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
print(f"value {-result.fun:.0f} at load {result.x.load} of {CAPACITY}; the optimum is {best[-1]}")
