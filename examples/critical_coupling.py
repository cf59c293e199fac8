"""The critical coupling in two and three dimensions, from where Binder cumulants cross.

It takes under a minute, or a few seconds on smaller lattices with --quick.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import anneal

QUICK = "--quick" in sys.argv

# For each dimension: the sides, a window of J/T, the draws, and the value to compare with
# (Onsager 1944; Ferrenberg, Xu and Landau 2018).
PLANS = {
    2: ((32, 64), (0.437, 0.445), 80_000, 0.440687),
    3: ((16, 32), (0.2205, 0.2225), 12_000, 0.221655),
}

figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for axis, (dimension, (sides, window, draws, known)) in zip(axes, PLANS.items(), strict=True):
    if QUICK:
        sides, draws = [side // 2 for side in sides], draws // 4
    couplings = np.linspace(*window, 5)
    lattices = [anneal.Ising.lattice([side] * dimension) for side in sides]
    scan = anneal.scan(lattices, 1 / couplings, draws=draws, rng=0)
    critical = scan.critical_coupling()
    print(f"{dimension} dimensions: J/T = {critical}, against {known}.")

    for side, binder in zip(sides, (scan["binder"][0], scan["binder"][1]), strict=True):
        axis.errorbar(couplings, binder.value, binder.error, marker=".", label=f"L = {side}")
    axis.axvline(known, color="k", linestyle=":", label=str(known))
    axis.set(xlabel="J/T", ylabel="Binder cumulant", title=f"{dimension}-D: J/T = {critical}")
    axis.set_xticks(couplings)
    axis.legend(frameon=False)
figure.savefig("critical_coupling.png")
