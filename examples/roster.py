"""A shift roster with hard and soft constraints, from a cost function and stock moves."""

import numpy as np

import anneal
from anneal.moves import Exchange, Mixture, Reassign

NURSES = ["Ada", "Ben", "Cleo", "Dev", "Eva", "Finn", "Gus", "Hana"]
DAYS = 14
OFF, EARLY, LATE, NIGHT = range(4)
NEEDED = {EARLY: 2, LATE: 2, NIGHT: 1}
DAYS_OFF = {"Ada": [5, 6], "Cleo": [0, 1, 2], "Gus": [12, 13]}
HARD = 20  # above any gain from breaking a rule; the temperatures adapt to both scales


def broken(roster):
    """The hard constraints that are not met."""
    short = sum(
        np.maximum(need - (roster == shift).sum(0), 0).sum() for shift, need in NEEDED.items()
    )
    after_night = roster[:, 1:][roster[:, :-1] == NIGHT]
    return short + np.count_nonzero((after_night == EARLY) | (after_night == LATE))


def unhappiness(roster):
    """Soft constraints: wishes that are refused, and uneven loads."""
    refused = sum(
        np.count_nonzero(roster[NURSES.index(name), days]) for name, days in DAYS_OFF.items()
    )
    loads, nights = (roster != OFF).sum(1), (roster == NIGHT).sum(1)
    return 3 * refused + np.ptp(loads) + np.ptp(nights) + loads.sum() - DAYS * sum(NEEDED.values())


def swap_on_one_day(roster, rng):
    """Two nurses trade shifts, which keeps the day covered."""
    day, (a, b) = rng.integers(DAYS), rng.choice(len(NURSES), 2, replace=False)
    new = roster.copy()
    new[a, day], new[b, day] = roster[b, day], roster[a, day]
    return new


result = anneal.minimize(
    lambda roster: HARD * broken(roster) + unhappiness(roster),
    x0=np.full((len(NURSES), DAYS), OFF),
    move=Mixture(Reassign(4), Exchange(), swap_on_one_day),
    max_evals=20_000,
    rng=0,
)
for name, shifts in zip(NURSES, result.x, strict=True):
    print(f"{name:5}", *(".ELN"[shift] for shift in shifts))
print(f"{broken(result.x)} rules broken, unhappiness {unhappiness(result.x)}")
