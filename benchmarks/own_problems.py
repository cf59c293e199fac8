"""A roster, a knapsack and a tour, each with one move that runs in Python and under Numba.

Every state is one flat list, so that simanneal can use its fastest copy, a slice.
"""

from typing import NamedTuple

import numpy as np

import anneal

SHIFTS = 4  # off, early, late, night
HARD = 100


class Roster(NamedTuple):
    """A shift for each nurse and day, followed by the count of nurses on each day's shifts."""

    dislike: np.ndarray
    demand: np.ndarray
    days: int

    @classmethod
    def generate(cls, rng, nurses=20, days=28):
        dislike = rng.integers(10, size=(nurses * days, SHIFTS))
        return cls(dislike, rng.integers(3, 6, size=days * SHIFTS), days)

    def start(self, rng):
        shifts = rng.integers(SHIFTS, size=len(self.dislike))
        slots = np.arange(len(shifts)) % self.days * SHIFTS + shifts
        return np.append(shifts, np.bincount(slots, minlength=len(self.demand)))

    def energy(self, state):
        cells, total = len(self.dislike), 0
        for cell in range(cells):
            total += self.dislike[cell][state[cell]]
            if cell % self.days and state[cell - 1] == 3 and 0 < state[cell] < 3:
                total += HARD
        for slot in range(len(self.demand)):
            if slot % SHIFTS:
                total += HARD * max(self.demand[slot] - state[cells + slot], 0)
        return total

    def propose(self, state, rng):
        dislike, demand, days = self
        cells = len(dislike)
        cell = rng.integers(cells)
        old, day = state[cell], cell % days
        new = (old + 1 + rng.integers(SHIFTS - 1)) % SHIFTS
        left, joined = day * SHIFTS + old, day * SHIFTS + new
        broken = int(old > 0 and state[cells + left] <= demand[left])
        broken -= new > 0 and state[cells + joined] < demand[joined]
        if day > 0 and state[cell - 1] == 3:
            broken += (0 < new < 3) - (0 < old < 3)
        if day < days - 1 and 0 < state[cell + 1] < 3:
            broken += (new == 3) - (old == 3)
        delta = HARD * broken + dislike[cell][new] - dislike[cell][old]
        return (cell, new, cells + left, cells + joined), delta, 0.0

    def apply(self, state, change):
        cell, new, left, joined = change
        state[cell] = new
        state[left] -= 1
        state[joined] += 1


class Knapsack(NamedTuple):
    """A bit for each item, followed by the load. Overweight is fined."""

    values: np.ndarray
    weights: np.ndarray
    capacity: int

    @classmethod
    def generate(cls, rng, items=200):
        weights = rng.integers(10, 100, size=items)
        return cls(weights + rng.integers(-9, 30, size=items), weights, int(weights.sum()) // 3)

    def start(self, rng):
        return np.zeros(len(self.values) + 1, int)

    def energy(self, state):
        total = 2 * max(state[-1] - self.capacity, 0)
        for item in range(len(self.values)):
            total -= self.values[item] * state[item]
        return total

    def propose(self, state, rng):
        values, weights, capacity = self
        item = rng.integers(len(values))
        sign, before = 1 - 2 * state[item], state[-1] - capacity
        after = before + sign * weights[item]
        fine = (after if after > 0 else 0) - (before if before > 0 else 0)
        return (item, after + capacity), 2 * fine - sign * values[item], 0.0

    def apply(self, state, change):
        item, state[-1] = change
        state[item] = 1 - state[item]


class Route(NamedTuple):
    """A permutation of cities, in which a random stretch is reversed."""

    distances: np.ndarray

    @classmethod
    def generate(cls, rng, cities=100):
        points = rng.random((cities, 2))
        return cls(np.linalg.norm(points[:, None] - points, axis=2))

    def start(self, rng):
        return rng.permutation(len(self.distances))

    def energy(self, state):
        total = 0.0
        for place in range(len(state)):
            total += self.distances[state[place - 1]][state[place]]
        return total

    def propose(self, state, rng):
        d, n = self.distances, len(state)
        i = rng.integers(n)
        j = (i + 1 + rng.integers(n - 1)) % n
        if j < i:
            i, j = j, i
        a, b, c, e = state[i - 1], state[i], state[j - 1], state[j]
        return (i, j), d[a][c] + d[b][e] - d[a][b] - d[c][e], 0.0

    def apply(self, state, change):
        i, j = change
        state[i:j] = state[i:j][::-1]

    def apply_by_swaps(self, state, change):
        """The same reversal for Numba, under which those slices allocate."""
        i, j = change
        for k in range((j - i) // 2):
            state[i + k], state[j - 1 - k] = state[j - 1 - k], state[i + k]


def plain(problem):
    """`problem` with lists for arrays, which is what plain Python is fastest on."""
    return problem._make(np.asarray(field).tolist() for field in problem)


def jitted(problem):
    """`problem` with the same methods under `anneal.jit`."""
    kind = type(problem)
    methods = {name: anneal.jit(getattr(kind, name)) for name in ("energy", "propose")}
    methods["apply"] = anneal.jit(getattr(kind, "apply_by_swaps", kind.apply))
    return type(f"Jitted{kind.__name__}", (kind,), methods)(*problem)
