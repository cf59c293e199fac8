"""Fit a damped wave to noisy data: minimize to find the right peak, then sample round it."""

import matplotlib.pyplot as plt
import numpy as np

import anneal


def wave(t, amplitude, frequency, decay):
    return amplitude * np.exp(-decay * t) * np.cos(frequency * t)


times = np.linspace(0, 10, 60)
data = wave(times, 2.0, 3.7, 0.25) + np.random.default_rng(0).normal(0, 0.3, times.size)
bounds = {"amplitude": (0, 10), "frequency": (0, 15), "decay": (0, 2), "noise": (0.01, 3)}


def energy(parameters):
    """Minus the log of the posterior, with flat priors within the bounds."""
    *shape, noise = parameters
    misses = (data - wave(times, *shape)) / noise
    return misses @ misses / 2 + times.size * np.log(noise)


best = anneal.minimize(energy, bounds, rng=0)
print("Best fit:", {name: round(value, 3) for name, value in best.by_label.items()})

samples = anneal.sample(energy, bounds, x0=best.x, rng=0)
print(samples.summary())

fine = np.linspace(0, 10, 400)
curves = [wave(fine, *draw[:3]) for draw in samples.draws[0, ::10]]
figure, axes = plt.subplots(layout="constrained")
axes.fill_between(fine, *np.quantile(curves, [0.025, 0.975], axis=0), alpha=0.4, label="95% band")
axes.plot(fine, wave(fine, *best.x[:3]), label="best fit")
axes.plot(times, data, "k.", label="data")
axes.set(xlabel="time", ylabel="signal")
axes.legend()
figure.savefig("bayesian_fit.png")
