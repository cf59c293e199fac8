"""The ground state of the harmonic oscillator, from paths in imaginary time."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

import anneal
import problems

oscillator = problems.HarmonicOscillator(n=64, spacing=0.25)
samples = anneal.sample(oscillator, draws=5000, thin=10, keep_draws=True, rng=0)
print(f"⟨x²⟩ = {samples.mean('x2')}; on this lattice, exactly {oscillator.exact_x2:.5f}.")

figure, (paths, density) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
paths.plot(oscillator.spacing * np.arange(oscillator.size), samples.draws[:2, -1].T)
paths.set(xlabel="imaginary time", ylabel="x", title="two paths")
x = np.linspace(-3, 3, 61)
density.hist(samples.draws.ravel(), x, density=True, label="sampled")
density.plot(x, norm.pdf(x, scale=np.sqrt(0.5)), "k", label="|ψ₀|²")
density.set(xlabel="x", ylabel="density")
density.legend(frameon=False)
figure.savefig("path_integral.png")
