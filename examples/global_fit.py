"""Fit two damped oscillations with no starting guess, and see the runner-up fits."""

import numpy as np

import anneal


def signal(t, a1, f1, a2, f2, decay):
    return np.exp(-t / decay) * (a1 * np.sin(2 * np.pi * f1 * t) + a2 * np.sin(2 * np.pi * f2 * t))


def squared_error(parameters, t, y):
    return np.sum((signal(t, *parameters) - y) ** 2)


t = np.linspace(0, 10, 300)
y = signal(t, 1.0, 0.7, 0.6, 3.1, 4.0) + np.random.default_rng(0).normal(0, 0.05, t.size)
bounds = {"a1": (0, 2), "f1": (0.1, 2), "a2": (0, 2), "f2": (2, 5), "decay": (0.5, 20)}

result = anneal.minimize(squared_error, bounds, args=(t, y), keep=3, rng=0)
print(result.message)
print({name: round(value, 3) for name, value in result.by_label.items()})
for fit in result.alternatives:
    print(f"squared error {fit.fun:6.2f} at {fit.x.round(2)}")
