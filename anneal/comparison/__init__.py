"""Our search beside SciPy's global optimizers, on the user's own function."""

from anneal.comparison.contest import compare
from anneal.comparison.table import Comparison

__all__ = ["Comparison", "compare"]
