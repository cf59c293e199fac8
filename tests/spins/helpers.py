"""Small models of every kind, and naive twins of the fast code."""

import numpy as np
from scipy.optimize import linear_sum_assignment

import anneal


def ring(size, coupling=1.0):
    return anneal.Ising({(i, (i + 1) % size): coupling for i in range(size)})


def grid(shape):
    """A periodic ferromagnet that does not know that it is a lattice."""
    return anneal.Ising(anneal.Ising.lattice(shape).bonds.pairs)


def frustrated(size=10, seed=0):
    rng = np.random.default_rng(seed)
    return anneal.Ising(np.triu(rng.normal(size=(size, size)), 1), rng.normal(size=size) / 2)


def random_qubo(size=10, seed=0, density=1.0):
    rng = np.random.default_rng(seed)
    return anneal.Qubo(rng.integers(-9, 10, (size, size)) * (rng.random((size, size)) < density))


def planted(strengths):
    """A ferromagnet whose spins were renamed at random, and its ground state's energy."""
    hidden = np.random.default_rng(1).choice([-1, 1], len(strengths))
    model = anneal.Ising(np.triu(strengths * np.outer(hidden, hidden), 1))
    return model, model.energy(hidden)


def assignment(size, seed):
    """One-hot rows and columns, with penalties 100 times the costs; and the least total cost."""
    costs = np.random.default_rng(seed).integers(1, 100, (size, size))
    penalty, eye, ones = 100 * costs.max(), np.eye(size), np.ones((size, size))
    q = penalty * (np.kron(eye, ones) + np.kron(ones, eye) - 4 * np.eye(size**2))
    model = anneal.Qubo(q + np.diag(costs.ravel()), offset=2 * size * penalty)
    return model, costs[linear_sum_assignment(costs)].sum()


def flip_costs(model, state):
    """The change in energy from flipping each variable, by evaluating the model each time."""
    flipped = np.where(np.eye(model.size, dtype=bool), sum(model.values) - state, state)
    return np.array([model.energy(other) for other in flipped]) - model.energy(state)
