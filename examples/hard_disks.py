"""The equation of state of 224 hard disks, as Metropolis et al. computed it in 1953.

Their few sweeps from a lattice did not reach equilibrium at the higher densities.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import EllipseCollection

import anneal
import problems

N = 224
# Z − 1 by the paper's parameter ν, from a transcription of its table.
IN_1953 = {5.5: 4.41, 6: 2.929, 6.25: 2.186, 6.5: 1.486, 7: 0.6766}


def disks_at(nu):
    diameter = (1 - 2 ** (nu - 8)) / 14
    return problems.HardDisks(N, packing_fraction=N * np.pi * diameter**2 / 4)


figure, (pressure, pairs, picture) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
fractions, found = [], []
for nu, then in IN_1953.items():
    disks = disks_at(nu)
    z = anneal.sample(disks, draws=2000, rng=0).mean("compressibility_factor")
    print(f"ν = {nu}: PA/NT = {z}; in 1953, {1 + then:.3f}")
    fractions.append(disks.packing_fraction)
    found.append((z.value, z.error))
pressure.errorbar(fractions, *np.transpose(found), marker="o", label="sampled")
pressure.plot(fractions, 1 + np.array([*IN_1953.values()]), "ks", fillstyle="none", label="1953")
pressure.set(xlabel="packing fraction", ylabel="PA/NT")
pressure.legend(frameon=False)

disks, edges = disks_at(5.5), np.linspace(1, 5, 81)
samples = anneal.sample(disks, draws=50, thin=50, keep_draws=True, rng=0)
g = samples.series(lambda state: disks.pair_correlation(state, edges)).mean(axis=(0, 1))
pairs.plot((edges[1:] + edges[:-1]) / 2, g)
pairs.set(xlabel="r in diameters", ylabel="g(r)", title="ν = 5.5", ylim=0)

centres, size = samples.draws[0, -1].positions, disks.diameter
picture.add_collection(
    EllipseCollection(
        size, size, 0, units="xy", offsets=centres, offset_transform=picture.transData
    )
)
picture.set(xlim=(0, disks.box), ylim=(0, disks.box), aspect=1, xticks=[], yticks=[])
figure.savefig("hard_disks.png")
