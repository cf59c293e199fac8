"""Acceptance and autocorrelation time against the radius r of the move y = x + r q.

Short steps are accepted but go nowhere, and long ones are rejected. The best lie between.
"""

import matplotlib.pyplot as plt
import numpy as np

import anneal
from anneal.moves import Uniform


@anneal.jit
def energy(x):
    return x[0] ** 2 / 2


radii = np.geomspace(0.3, 60, 15)
runs = [anneal.sample(energy, x0=[0.0], move=Uniform(r), draws=50_000, rng=0) for r in radii]
rates = [run.acceptance_rate for run in runs]
times = [run.mean("x[0]").tau for run in runs]

best = np.argmin(times)
print(f"Best radius {radii[best]:.1f}: acceptance {rates[best]:.0%}, τ = {times[best]:.1f} steps")

figure, (upper, lower) = plt.subplots(2, sharex=True, layout="constrained")
upper.semilogx(radii, rates, "o-")
upper.set(ylabel="acceptance", ylim=(0, 1))
lower.loglog(radii, times, "o-")
lower.set(xlabel="radius, in standard deviations", ylabel="autocorrelation time, in steps")
figure.savefig("search_radius.png")
