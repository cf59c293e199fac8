"""Models of two-valued variables with pair interactions, and the kernels that anneal them."""

from anneal.spins.models import Ising, MaxCut, Qubo, SpinModel
from anneal.spins.regular import Lattice

__all__ = ["Ising", "Lattice", "MaxCut", "Qubo", "SpinModel"]
