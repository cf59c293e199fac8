"""The Ising transition on three square lattices, against Kaufman's and Onsager's solutions."""

import matplotlib.pyplot as plt
import numpy as np

import anneal
import problems

sides = (8, 16, 32)
temperatures, smooth = np.linspace(1.8, 3.0, 13), np.linspace(1.8, 3.0, 200)
scan = anneal.scan([anneal.Ising.lattice((L, L)) for L in sides], temperatures, rng=0)
scan.to_csv("ising_transition.csv")

figure, (energy, heat, order) = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
for index, side in enumerate(sides):
    exact, color = problems.kaufman(side, smooth), f"C{index}"
    for axis, name in (energy, "energy"), (heat, "heat_capacity"):
        found = scan[name][index]
        axis.errorbar(temperatures, found.value / side**2, found.error / side**2, fmt=f".{color}")
        axis.plot(smooth, getattr(exact, name) / side**2, color, linewidth=1)
    found = scan["abs_magnetization"][index]
    order.errorbar(temperatures, found.value, found.error, fmt=f".{color}", label=f"L = {side}")

infinite = problems.onsager(smooth)
energy.plot(smooth, infinite.energy, "k:")
heat.plot(smooth, infinite.heat_capacity, "k:")
order.plot(smooth, infinite.magnetization, "k:", label="L = ∞")
energy.set(xlabel="T", ylabel="energy per spin", title="points: sampled; lines: exact")
heat.set(xlabel="T", ylabel="heat capacity per spin", ylim=(0, 2.4))
order.set(xlabel="T", ylabel="|m|")
order.legend(frameon=False)
figure.savefig("ising_transition.png")
