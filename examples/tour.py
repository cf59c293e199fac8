"""A short tour of 2,000 points, drawn to tour.png."""

import numpy as np

import anneal

tour = anneal.Tour(np.random.default_rng(0).normal(size=(2000, 2)))
result = anneal.minimize(tour, rng=0)
print(f"length {result.fun:.2f} after {result.nfev:,} moves")
tour.plot(result.x).savefig("tour.png")
