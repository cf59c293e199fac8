"""Give each cook one dish, as a QUBO with a bit for each pair and a penalty for clashes."""

import itertools

import anneal

DISHES = ["soup", "fish", "roast", "tart"]
MINUTES = {
    "Ada": [20, 35, 70, 45],
    "Ben": [25, 30, 90, 40],
    "Cho": [15, 40, 75, 60],
    "Dev": [30, 45, 65, 35],
}
PENALTY = 1000

# PENALTY * (1 − Σ x)² for each cook and for each dish, multiplied out.
q = {}
for cook, times in MINUTES.items():
    for dish, minutes in zip(DISHES, times, strict=True):
        q[(cook, dish), (cook, dish)] = minutes - 2 * PENALTY
for first, second in itertools.combinations(itertools.product(MINUTES, DISHES), 2):
    if first[0] == second[0] or first[1] == second[1]:
        q[first, second] = 2 * PENALTY
model = anneal.Qubo(q, offset=PENALTY * (len(MINUTES) + len(DISHES)))

result = anneal.minimize(model, keep=3, rng=0)
print({cook: dish for (cook, dish), chosen in result.by_label.items() if chosen})
print("The three best plans take", [plan.fun for plan in result.alternatives], "minutes.")
