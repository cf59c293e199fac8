"""Two far modes weighted 3:1. All chains start in the lighter one, and tempering finds both."""

import numpy as np
from scipy.stats import norm

import anneal


def log_density(x):
    return np.logaddexp(np.log(3) - (x[0] - 10) ** 2 / 2, -((x[0] + 10) ** 2) / 2)


def exact(x):
    return 0.75 * norm.pdf(x, 10) + 0.25 * norm.pdf(x, -10)


def is_right(x):
    return x[0] > 0


ladder = anneal.temper(log_density=log_density, x0=[-10.0], temperatures=(1, 50), rungs=5, rng=0)
print(ladder)
print(f"The weight of the right mode is {ladder[0].mean(is_right)}; exactly, 0.75.")
ladder[0].plot("x[0]", exact=exact).savefig("two_modes.png")
