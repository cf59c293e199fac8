"""Sampling at many temperatures that exchange their states."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

from anneal.core import checks
from anneal.core.engine import Options
from anneal.core.entry_points import entry_point
from anneal.core.kernel import Job, Model
from anneal.core.protocols import Floats, Seed
from anneal.core.workers import Workers
from anneal.sampling import spacing
from anneal.sampling.engine import Sampler, share_accepted
from anneal.sampling.exchange import Exchange, Tempered
from anneal.sampling.ladder import Ladder, climbing_order
from anneal.sampling.length import Length
from anneal.sampling.request import check_temperatures, prepare
from anneal.sampling.rungs import key

AUTO_RUNGS = 32  # an automatic ladder starts with these: its reach against the warm-up's cost
MAX_RUNGS = 1000


class Tempering(Sampler[Ladder]):
    """The engine of `temper`."""

    kernel: Exchange

    def __init__(
        self, ladder: Tempered, order: list[int], job: Job, length: Length, options: Options
    ) -> None:
        self.ladder, self.order, self.temperatures = ladder, order, len(ladder.temperatures)
        super().__init__(ladder, job, length, options)

    def settings(self) -> dict[str, Any]:
        """Those of `sample`, and the ladder."""
        ladder = self.ladder
        return super().settings() | {
            "temperatures": (ladder.temperatures, self.order),
            "rungs": (ladder.place, ladder.prune),
            "swap_every": ladder.swap_every,
        }

    def result(self) -> Ladder:
        """The draws that every chain has made, with the rungs in the order of the user's."""
        run, measured, rungs = self.state, self.joined(), []
        if not run.batches:
            return Ladder([], np.empty(0), 0)
        names = [name.removeprefix(key(1, "")) for name in measured if name.startswith(key(1, ""))]
        for index, (_, inner) in enumerate(self.kernel.lend(run)):
            rung = self.samples(
                {name: measured[key(index, name)] for name in names} or measured,
                temperature=float(run.batches[0].temperatures[index]),
                nfev=inner.total("evals"),
                acceptance_rate=share_accepted(inner, run.tuning.spent[index]),
            )
            rungs.append(rung)
        if not self.ladder.place:
            rungs = [rungs[index] for index in np.argsort(self.order)]
        swapped, tried = np.sum([batch.swaps for batch in run.batches], axis=0)
        return Ladder(rungs, swapped / np.where(tried, tried, math.nan), run.total("round_trips"))


@entry_point
def temper(
    objective: Any = None,
    bounds: Any = None,
    *,
    temperatures: Iterable[float],
    rungs: int | Literal["auto"] | None = None,
    swap_every: int | None = None,
    log_density: Callable[..., Any] | None = None,
    x0: Any = None,
    args: Any = (),
    jac: Callable[..., Any] | bool | None = None,
    constraints: Any = (),
    integrality: Any = None,
    vectorized: bool = False,
    move: Any = None,
    draws: int | None = None,
    warmup: int | None = None,
    thin: int = 1,
    chains: int | None = None,
    ess: float | None = None,
    time_limit: float | None = None,
    observables: Mapping[str, Callable[[Any], Any]] | None = None,
    keep_draws: bool | None = None,
    rng: Seed = None,
    workers: Workers = 1,
    callback: Callable[..., Any] | None = None,
    progress: bool | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float | None = None,
) -> Ladder:
    """Sample at several temperatures that swap states, so that hot chains carry cold ones over.

    The other parameters are those of `sample`, and hold at each temperature.

    Parameters
    ----------
    temperatures
        The ladder, in any order; or with `rungs`, its two ends.
    rungs
        How many temperatures to place, ends included, so that all neighbours swap equally often.
        ``"auto"`` takes as many as give a rate of about a half, up to 32.
    swap_every
        The sweeps between swaps; by default more where a sweep is cheap, up to 8 or `thin`.

    Returns
    -------
    Ladder
        `Samples` for each temperature, with ln Z and reweighting.
    """
    given = check_temperatures(temperatures)
    model, job, length = prepare(
        objective,
        bounds,
        log_density=log_density,
        temperature=given[0],
        x0=x0,
        args=args,
        jac=jac,
        constraints=constraints,
        integrality=integrality,
        vectorized=vectorized,
        move=move,
        draws=draws,
        warmup=warmup,
        thin=thin,
        chains=chains,
        ess=ess,
        time_limit=time_limit,
        observables=observables,
        keep_draws=keep_draws,
    )
    ladder = _ladder(model, given, rungs, swap_every, length.thin)
    options = Options(rng, workers, callback, progress, checkpoint, checkpoint_every)
    return Tempering(ladder, climbing_order(given), job, length, options).run()


def _ladder(model: Model, given: Floats, rungs: Any, swap_every: int | None, thin: int) -> Tempered:
    swap_every = None if swap_every is None else checks.count("swap_every", swap_every)
    automatic = isinstance(rungs, str) and rungs == "auto"
    if rungs is None:
        count = len(given)
    elif len(given) == 2:
        count = AUTO_RUNGS if automatic else checks.count('rungs, unless "auto",', rungs, minimum=2)
    else:
        raise ValueError(f"With rungs=, temperatures are the two ends, got {len(given)} values.")
    if not 2 <= count <= MAX_RUNGS:
        raise ValueError(
            f"A ladder has 2 to {MAX_RUNGS} temperatures, got {count}. For one, use anneal.sample."
        )
    place = rungs is not None
    first = spacing.even(given[0], given[1], count) if place else given[climbing_order(given)]
    return Tempered(model, first, place, automatic, swap_every, thin)
