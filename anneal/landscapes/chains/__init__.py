"""Metropolis chains on a function of a vector: the sampler, and the textbook annealer."""

from anneal.landscapes.chains.kernel import Chains
from anneal.landscapes.chains.menu import displace

__all__ = ["Chains", "displace"]
