"""Exact answers for small spin models, by visiting every state."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import anneal

MAX_VARIABLES = 24  # 16 million states: about a second, and half a gigabyte

Floats = NDArray[np.float64]
Observable = str | Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The energy of every state of a model. Bit i of a state's index says that spin i is up."""

    model: anneal.Ising | anneal.Qubo | anneal.MaxCut
    energies: Floats

    @property
    def minimum(self) -> float:
        """The lowest energy."""
        return self.model.energy(self.states(self.energies.argmin()))

    @property
    def ground_states(self) -> NDArray[np.int64]:
        """The states of lowest energy, one a row."""
        return self.states(np.flatnonzero(self.probabilities(0)))

    def states(self, indices: Any = None) -> NDArray[np.int64]:
        """The states with these indices; by default all, one a row."""
        indices = np.arange(self.energies.size) if indices is None else np.asarray(indices)
        return self.model.state(indices[..., None] >> np.arange(self.model.size) & 1)

    def probabilities(self, temperature: float) -> Floats:
        """The Boltzmann probability of each state, at any T from 0 to infinity."""
        weights = self._weights(temperature)
        return weights / float(weights.sum())

    def mean(self, observable: Observable, temperature: float) -> Any:
        """The expectation of a function of a state, ``"energy"`` or a model's own observable."""
        return np.tensordot(self.probabilities(temperature), self._values(observable), 1)[()]

    def heat_capacity(self, temperature: float) -> float:
        """Var(E) / T², of the whole system."""
        if temperature == 0:
            return 0.0
        deviations = (self.energies - self.mean("energy", temperature)) / temperature
        return float(self.probabilities(temperature) @ deviations**2)

    def log_z(self, temperature: float) -> float:
        """ln Σ exp(−E / T), for T above 0."""
        return math.log(self._weights(temperature).sum()) - float(self.energies.min()) / temperature

    def _weights(self, temperature: float) -> Floats:
        if not temperature >= 0:
            raise ValueError(f"temperature must be at least 0, got {temperature}.")
        excess = self.energies - self.energies.min()
        if temperature == 0:  # equal up to the round-off of summing the terms
            return np.where(excess <= 64 * np.spacing(np.abs(self.energies).max()), 1.0, 0.0)
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(-excess / temperature))

    def _values(self, observable: Observable) -> NDArray[Any]:
        if callable(observable):
            return np.array([observable(self.states(i)) for i in range(self.energies.size)])
        if observable not in (names := ["energy", *self.model.observables]):
            raise ValueError(f"No observable is named {observable!r}. There are {names}.")
        if observable == "energy":
            return self.energies
        magnetization = _signed_sums(np.ones(self.model.size)) / max(self.model.size, 1)
        return magnetization if observable == "magnetization" else np.abs(magnetization)


def enumerate_states(model: anneal.Ising | anneal.Qubo | anneal.MaxCut) -> Spectrum:
    """Work out the energy of each of the 2ⁿ states of `model`, for n up to 24."""
    if model.size > MAX_VARIABLES:
        raise ValueError(
            f"Enumeration takes at most {MAX_VARIABLES} variables, got {model.size}. Use "
            "anneal.minimize or anneal.sample."
        )
    pairs, fields, offset = model.bonds
    couplings = pairs.toarray()
    energies = np.array([offset])
    for site in range(model.size):
        field = fields[site] + _signed_sums(couplings[:site, site])
        energies = np.concatenate([energies + field, energies - field])
    return Spectrum(model, energies)


def _signed_sums(weights: Floats) -> Floats:
    """Σ w_i s_i for every state of the spins, in the order of their indices."""
    sums = np.zeros(1)
    for weight in weights:
        sums = np.concatenate([sums - weight, sums + weight])
    return sums
