"""Sample the standard normal distribution, and draw it against its curve."""

import numpy as np

import anneal

samples = anneal.sample(lambda x: x[0] ** 2 / 2, {"x": (None, None)}, x0=[0.0], rng=0)
print(samples.summary())
print("Mean of x², exactly 1:", samples.mean(lambda x: x[0] ** 2))

figure = samples.plot("x", exact=lambda x: np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi))
figure.savefig("normal.png")
