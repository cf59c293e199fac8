"""The default way to minimize a function: a cooled Metropolis chain over its local minima."""

from anneal.landscapes.search.kernel import Search

__all__ = ["Search"]
