"""Densities with known answers, and how far a run is from them."""

import math

import numpy as np

import anneal

COVARIANCE = np.array([[4, 1], [1, 2]]) / 7
FREE = (None, None)


def tilted(x):
    """The energy whose density has `COVARIANCE`. It takes a vector, or columns."""
    return x[0] * x[0] - x[0] * x[1] + 2 * x[1] * x[1]


def tilted_gradient(x):
    return np.array([2 * x[0] - x[1], 4 * x[1] - x[0]])


def funnel(x):
    """x[0] is normal with deviation 3, and the rest have the variance exp(x[0])."""
    return x[0] ** 2 / 18 + (len(x) - 1) * x[0] / 2 + math.exp(-x[0]) * (x[1:] @ x[1:]) / 2


def funnel_gradient(x):
    narrow = math.exp(-x[0])
    return np.r_[x[0] / 9 + (len(x) - 1) / 2 - narrow * (x[1:] @ x[1:]) / 2, narrow * x[1:]]


def run(*arguments, draws=4000, **keywords):
    return anneal.sample(*arguments, draws=draws, rng=0, **keywords)


def sigmas(series, exact):
    """How many of its errors the mean of a series (chain, draw) is from `exact`."""
    estimate = anneal.sampling.estimate.mean_of(np.asarray(series, float))
    return abs(estimate.value - exact) / estimate.error


def tilted_sigmas(samples):
    """The worst of the two means and the three second moments."""
    x, y = np.moveaxis(samples.draws, -1, 0)
    moments = [(x, 0), (y, 0), (x * x, 4 / 7), (x * y, 1 / 7), (y * y, 2 / 7)]
    return max(sigmas(*moment) for moment in moments)


class Counted:
    """A function that remembers where it was called."""

    def __init__(self, function):
        self.function, self.points = function, []

    def __call__(self, x):
        self.points.append(x)
        return self.function(x)
