"""Stock moves, for vectors of numbers and for permutations, subsets and assignments."""

from anneal.landscapes.chains.hamiltonian import leapfrog
from anneal.landscapes.chains.moves import (
    Adaptive,
    Coordinate,
    Gaussian,
    Gibbs,
    Hamiltonian,
    Uniform,
)
from anneal.states.mixture import Mixture
from anneal.states.stock import Exchange, Flip, Insert, Reassign, Reverse, Swap

__all__ = [
    "Adaptive",
    "Coordinate",
    "Exchange",
    "Flip",
    "Gaussian",
    "Gibbs",
    "Hamiltonian",
    "Insert",
    "Mixture",
    "Reassign",
    "Reverse",
    "Swap",
    "Uniform",
    "leapfrog",
]
