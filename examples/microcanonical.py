"""Canonical against microcanonical averages, for a ring of anharmonic oscillators.

Hamiltonian Monte Carlo draws new momenta at a temperature. The leapfrog integrator alone keeps the
total energy. With many particles the two agree on the mean potential energy, but it fluctuates less
when the total is fixed.
"""

import matplotlib.pyplot as plt
import numpy as np

import anneal
from anneal.moves import leapfrog

SIZE, TEMPERATURE = 32, 2.0
NEXT, LAST = np.roll(np.arange(SIZE), -1), np.roll(np.arange(SIZE), 1)


def energy(x):
    return np.sum(x**4 / 4 + (x[NEXT] - x) ** 2 / 2)


def gradient(x):
    return x**3 + 2 * x - x[NEXT] - x[LAST]


samples = anneal.sample(
    energy, x0=np.zeros(SIZE), jac=gradient, temperature=TEMPERATURE, draws=2000, rng=0
)
canonical = samples.series("energy").ravel()

# Start from a typical state, with the momenta that bring the total to its canonical mean.
x, p = samples.draws[0, -1], np.random.default_rng(0).normal(size=SIZE)
total = canonical.mean() + SIZE * TEMPERATURE / 2
p *= np.sqrt(2 * (total - energy(x)) / (p @ p))
microcanonical = np.empty(3000)
for index in range(microcanonical.size):
    x, p = leapfrog(gradient, x, p, dt=0.05, steps=8)
    microcanonical[index] = energy(x)
print(f"Total energy: {total:.2f} at the start, {energy(x) + p @ p / 2:.2f} at the end")

figure, axes = plt.subplots(layout="constrained")
for name, series in {"canonical": canonical, "microcanonical": microcanonical}.items():
    print(f"{name}: mean potential energy {series.mean():.2f}, deviation {series.std():.2f}")
    axes.hist(series, bins=40, density=True, alpha=0.5, label=name)
axes.set(xlabel="potential energy", ylabel="density")
axes.legend()
figure.savefig("microcanonical.png")
