"""The plaquette of two-dimensional U(1) gauge theory, against I₁(β) / I₀(β)."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import i0, i1

import anneal
import problems

betas, found = [0.25, 0.5, 1, 1.5, 2, 3, 4], []
for beta in betas:
    plaquette = anneal.sample(problems.U1Gauge(12, beta), draws=2000, rng=0).mean("plaquette")
    print(f"β = {beta}: {plaquette}; on an infinite lattice, {i1(beta) / i0(beta):.4f}")
    found.append((plaquette.value, plaquette.error))

figure, axis = plt.subplots(figsize=(5, 3.6), layout="constrained")
smooth = np.linspace(0, 4.2, 100)
axis.plot(smooth, i1(smooth) / i0(smooth), "k", linewidth=1, label="I₁(β) / I₀(β)")
axis.errorbar(betas, *np.transpose(found), fmt="o", label="sampled, 12 × 12")
axis.set(xlabel="β", ylabel="plaquette")
axis.legend(frameon=False)
figure.savefig("gauge_theory.png")
