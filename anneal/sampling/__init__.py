"""Sampling at fixed temperatures, and the statistics that say how far to trust the result."""

from anneal.sampling.estimate import Estimate, UnreliableWarning
from anneal.sampling.ladder import Ladder
from anneal.sampling.sampler import sample
from anneal.sampling.samples import Samples
from anneal.sampling.tempering import temper

__all__ = ["Estimate", "Ladder", "Samples", "UnreliableWarning", "sample", "temper"]
