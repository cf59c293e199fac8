"""Sample exp(−x² + xy − 2y²), whose covariance is [[4, 1], [1, 2]] / 7."""

import matplotlib.pyplot as plt
import numpy as np

import anneal


def energy(point):
    x, y = point
    return x**2 - x * y + 2 * y**2


samples = anneal.sample(energy, x0=[0.0, 0.0], rng=0)
for name, (i, j), exact in [("x²", (0, 0), 4 / 7), ("xy", (0, 1), 1 / 7), ("y²", (1, 1), 2 / 7)]:
    estimate = samples.mean(lambda point, i=i, j=j: point[i] * point[j])
    print(f"Mean of {name}: {estimate}, exactly {exact:.4f}")

grid = np.meshgrid(np.linspace(-3, 3, 200), np.linspace(-2.2, 2.2, 200))
figure, axes = plt.subplots(layout="constrained")
axes.plot(*samples.draws[0].T, ".", markersize=2, alpha=0.4)
axes.contour(*grid, energy(grid), levels=[0.5, 2, 4.5], colors="black", linewidths=1)
axes.set(xlabel="x", ylabel="y", aspect="equal", title="One chain, and the exact 1, 2 and 3 σ")
figure.savefig("correlated_gaussian.png")
