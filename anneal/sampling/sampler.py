"""Sampling at one temperature."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from anneal.core.engine import Options
from anneal.core.entry_points import entry_point
from anneal.core.protocols import Seed
from anneal.core.workers import Workers
from anneal.sampling.engine import Sampler, share_accepted
from anneal.sampling.request import prepare
from anneal.sampling.samples import Samples


class OneTemperature(Sampler[Samples]):
    """The engine of `sample`."""

    def result(self) -> Samples:
        """The draws that every chain has made."""
        run = self.state
        return self.samples(
            self.joined(),
            temperature=self.measure.temperature,
            nfev=run.total("evals"),
            acceptance_rate=share_accepted(run, run.spent),
        )


@entry_point
def sample(
    objective: Any = None,
    bounds: Any = None,
    *,
    log_density: Callable[..., Any] | None = None,
    temperature: float = 1.0,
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
) -> Samples:
    """Draw states with weight exp(−energy / `temperature`).

    The first of `draws`, `ess` and `time_limit` to be reached ends the run. With none of them, a
    default number of draws is doubled, three times at most, until every mean is reliable.

    Parameters
    ----------
    objective, bounds, args, jac, constraints, integrality, vectorized, move
        As in `minimize`. A point that breaks an inequality is rejected; equalities are refused.
    log_density
        In place of `objective`: the negative of the energy. `jac` is then its own gradient.
    x0
        The start, or one for each chain.
    draws
        The measurements to keep of each chain.
    warmup, thin
        The sweeps before measuring starts, during which moves are tuned; and between draws.
        Without `draws`, a run that has kept a gigabyte drops every other draw and doubles `thin`.
    chains
        The number of independent chains; by default 4 or more.
    ess
        Run until every variable and observable has this many effective samples.
    time_limit
        Seconds, compilation apart. A default warm-up takes at most 30% of them.
    observables
        Functions of a state by name, measured as the run goes.
    keep_draws
        Whether to keep the states; by default for a function, and not for a problem object.
    rng, workers, callback, progress, checkpoint, checkpoint_every
        As in `minimize`.

    Returns
    -------
    Samples
        An exception that ends the run carries the draws so far as ``.partial_result``.
    """
    request = prepare(
        objective,
        bounds,
        log_density=log_density,
        temperature=temperature,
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
    options = Options(rng, workers, callback, progress, checkpoint, checkpoint_every)
    return OneTemperature(*request, options).run()
