"""What the stored state of chains says against their estimates, or against resuming them."""

import numpy as np

from anneal.core.run import Run
from anneal.landscapes.chains.chain import VectorChain
from anneal.landscapes.chains.space import Space
from anneal.states.measuring import Meter

MAX_POLE_DRAWS = 4  # within round-off of a bound; a start on the bound may leave this many
MIN_STEP_ULPS = 8  # Tuned steps below this many floats distort the distribution.
CHECKED_DRAWS = 64  # whose observables are measured again on resuming


def diagnose_chains(run: Run[VectorChain], space: Space) -> str:
    """Why floats cannot represent the distribution, or ""."""
    counts = sum(chain.pole_counts for chain in run.batches if chain.pole_counts is not None)
    if np.max(counts) > MAX_POLE_DRAWS:
        return describe_pole(space, int(np.argmax(counts)))
    is_coarse = np.all(
        [c.variables["scale"] < MIN_STEP_ULPS * abs(np.spacing(c.x)) for c in run.batches], axis=0
    )
    if not is_coarse.any():
        return ""
    name = space.box.name(int(space.free[is_coarse.argmax()]))
    return (
        f"the steps of {name} shrank to round-off; subtract its offset, and check that the "
        "function is deterministic"
    )


def describe_pole(space: Space, free_index: int) -> str:
    """The cause and the remedy, for chains that accumulate at a bound of a free variable."""
    box, index = space.box, int(space.free[free_index])
    return (
        f"{box.name(index)} comes within round-off of a bound of ({box.low[index]:g}, "
        f"{box.high[index]:g}), where the density may have a pole; sample the logarithm of its "
        "distance from that bound, and check that the density is proper"
    )


def find_changed_definition(run: Run[VectorChain], space: Space, meter: Meter | None) -> str:
    """The bounds, constraints or observable that the stored states contradict, or ""."""
    first = run.batches[0]
    if first.lowest.shape[1] - 1 != space.box.size or first.x.size != space.free.size:
        return "bounds"
    expected = space.variables(first.lowest[0])
    if not all(
        np.allclose(first.variables[side], expected[side], 1e-15, 1e-300)
        for side in ("low", "high")
    ):
        return "bounds"
    if not all(space.landscape.allows(space.points(chain.x)) for chain in run.batches):
        return "constraints"
    block = run.measured.get(0, [{}])[-1]
    if meter is None or "state" not in block:
        return ""
    every = block["state"].shape[1] // CHECKED_DRAWS + 1
    for name in meter.observables.keys() - meter.thermal:
        once, twice = (
            np.array([meter.observe(name, x.copy(), 1.0) for x in block["state"][0, ::every]])
            for _ in range(2)
        )
        is_deterministic = np.array_equal(once, twice, equal_nan=True)
        stored = block[name][0, ::every]
        if is_deterministic and not (
            once.shape == stored.shape and np.allclose(once, stored, 1e-9, 0, True)
        ):
            return f"observable {name!r}"
    return ""
