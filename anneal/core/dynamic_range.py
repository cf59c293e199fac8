"""Shrinking terms that are so large that sums with them would round the other terms away."""

import math

import numpy as np

from anneal.core.jit import cached
from anneal.core.protocols import Floats

MIN_GAP = 2.0**28  # between a dominant term and the next smaller one. Smaller gaps do no harm.
MARGIN = 4.0  # times the most that all smaller terms can add up to
INEXACT_GAP = 2.0**20  # that is left below terms which are not multiples of one unit


def reduce_dominant_terms(*arrays: Floats, term_count: float = np.inf) -> Floats | None:
    """The terms, joined, with the dominant ones made only just dominant; None if there are none.

    A dominant term is m U + r, for a unit U and a small remainder r. It becomes m U' + r, which
    leaves the order of all sums as it was. A sum has at most `term_count` terms.
    """
    largest = max(max(array.max(initial=0.0), -array.min(initial=0.0)) for array in arrays)
    if not any(_has_smaller_term(array, largest / MIN_GAP) for array in arrays):
        return None
    values, is_reduced = np.concatenate(arrays), False
    levels = np.unique(abs(values[values != 0]))
    for gap in np.flatnonzero(levels[1:] > MIN_GAP * levels[:-1])[::-1].tolist():
        is_reduced |= _shrink_gap(values, levels[gap], levels[gap + 1], term_count)
    return values if is_reduced else None


@cached
def _has_smaller_term(values: Floats, threshold: float) -> bool:
    count = 0
    for index in range(values.size):
        count += (abs(values[index]) < threshold) & (values[index] != 0)
    return count > 0


def _shrink_gap(values: Floats, below: float, unit: float, term_count: float) -> bool:
    """Shrink, in place, the terms from `unit` up; return whether that gains any precision."""
    is_dominant = abs(values) >= unit
    dominant, others = values[is_dominant], abs(values[~is_dominant])
    # Terms far below most others are costs beside penalties, or round-off. Their size tells which.
    if dominant.size > np.count_nonzero(others) and math.log(unit) + math.log(below) < 0:
        return False
    remainders = dominant - unit * np.rint(dominant / unit)
    is_exact = abs(remainders).max() < unit / MIN_GAP
    small_terms = np.concatenate([others, abs(remainders) * is_exact])
    bound = min(small_terms.sum(), term_count * small_terms.max())
    new_unit = max(MARGIN * bound, 0.0 if is_exact else INEXACT_GAP * below)
    if new_unit * MARGIN > unit:
        return False
    values[is_dominant] = (dominant - remainders * is_exact) * (
        new_unit / unit
    ) + remainders * is_exact
    return True
