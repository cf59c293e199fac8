"""The ground-state energy of three-dimensional ±J spin glasses, averaged over their disorder."""

import numpy as np

import anneal
import problems

SAMPLES = 40

rng = np.random.default_rng(0)
for side in (4, 6, 8):
    glasses = [problems.spin_glass((side,) * 3, rng=rng) for _ in range(SAMPLES)]
    energies = [anneal.minimize(glass, sweeps=2000, rng=rng).fun / glass.size for glass in glasses]
    error = np.std(energies, ddof=1) / np.sqrt(SAMPLES)
    print(f"L = {side}: {np.mean(energies):.4f} ± {error:.4f} for each spin")
