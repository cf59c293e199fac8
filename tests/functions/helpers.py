"""Objectives that the tests of the search share."""

import numpy as np


class Recorder:
    """A function that keeps every point that it is called at, and its value."""

    def __init__(self, function):
        self.function, self.points, self.values = function, [], []

    def __call__(self, x, *args):
        self.points.append(x.copy())
        self.values.append(self.function(x, *args))
        return self.values[-1]


def bowl(x):
    """Lowest, at zero, where every variable is 0.3."""
    return ((x - 0.3) ** 2).sum(axis=0)


def ripples(x):
    """Rastrigin's function, lowest where every variable is 1.3."""
    return ((x - 1.3) ** 2 + 10 * (1 - np.cos(2 * np.pi * (x - 1.3)))).sum(axis=0)
