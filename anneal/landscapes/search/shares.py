"""How the kinds of move share the calls: the one that has been charged the least goes next."""

import math

from anneal.landscapes.search.evaluator import Evaluator

REWARD = 0.5  # what a new best leaves of a move's charge: riding success against variety
POPULATION_SHARE = 4.0  # of the calls, where the axes get 1: rugged funnels against all else
HEAD_START = 100  # calls a variable before the first population, since most problems need none
RESCALE_DELAY = 300  # calls a variable before the scales are measured without a sign of mismatch
TREND_SIZE = 1000  # the most variables for which a coarse descent's 2d points are worth holding

type ByKind = dict[str, float]


def due(f: Evaluator, *, separable: bool, own_hop: bool) -> ByKind:
    """The calls due to each kind of move. A gradient makes descents d times cheaper.

    They then get that many more turns; but so do sweeps, if the function is `separable`.
    """
    d, margins = f.cube.size, f.margins
    cheap = d if f.has_gradient else 1
    # An inequality blocks moves that know nothing of it, and they never meet an equality.
    blind = 1.0 if margins is None else 0.02 if margins.equal.any() else 0.3
    shares = {
        "sweep": blind * (cheap if separable else 1),
        "hop": 0.4 * cheap,
        "restart": 0.8 * math.sqrt(cheap),
        "contract": min(0.75 * d, POPULATION_SHARE) * blind,
    }
    if d > 3:
        shares["redraw"] = 0.3 * cheap
    if (f.has_gradient or margins) and not f.cube.integers.size and d <= TREND_SIZE:
        shares["trend"] = blind
    if d > 3 and f.has_gradient and f.is_smooth and not own_hop:
        shares |= {"hop": 0.1 * d, "roll": 0.7 * d}
    return shares


def first_charges(shares: ByKind, size: int) -> ByKind:
    """As if each kind had made a call for each of `size` variables."""
    charges = {kind: size / share for kind, share in shares.items()}
    if "rescale" in charges:
        charges["rescale"] *= RESCALE_DELAY
    return charges | {"contract": HEAD_START * charges["contract"]}


def charged(charges: ByKind, shares: ByKind, kind: str, calls: float, *, improved: bool) -> ByKind:
    """`charges` after a move of this `kind`."""
    return charges | {kind: (charges[kind] + calls / shares[kind]) * (REWARD if improved else 1)}
