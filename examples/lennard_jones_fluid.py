"""The liquid branch of a Lennard-Jones isotherm, beside NIST's reference simulations.

The runs are short, so their error bars are rough and marked as not reliable; more draws cure that.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np

import anneal
import problems

N, TEMPERATURE = 500, 0.9
# Density: energy per atom and pressure, from a transcription of NIST's table for a cutoff of 3.
NIST = {0.776: (-5.4689, 0.24056), 0.82: (-5.7456, 0.82386), 0.86: (-5.9753, 1.5781)}

warnings.filterwarnings("ignore", ".* is not reliable")
found = []
for density, (nist_energy, nist_pressure) in NIST.items():
    fluid = problems.LennardJonesFluid(N, density)
    samples = anneal.sample(
        fluid, temperature=TEMPERATURE, chains=2, warmup=400, draws=200, thin=4, rng=0
    )
    energy, pressure = samples.estimate(lambda total: total / N, "energy"), samples.mean("pressure")
    print(f"ρ = {density}: U/N = {energy} (NIST {nist_energy}), p = {pressure} ({nist_pressure})")
    found.append([(energy.value, energy.error), (pressure.value, pressure.error)])

figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for index, (axis, name) in enumerate(zip(axes, ["energy per atom", "pressure"], strict=True)):
    axis.errorbar([*NIST], *np.array(found)[:, index].T, fmt="o", markersize=3, label="sampled")
    axis.plot([*NIST], [row[index] for row in NIST.values()], "k:s", fillstyle="none", label="NIST")
    axis.set(xlabel="density", ylabel=name, title=f"T = {TEMPERATURE}")
axes[0].legend(frameon=False)
figure.savefig("lennard_jones_fluid.png")
