"""What the user asked of `sample` or `temper`, checked once."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from anneal.core import checks
from anneal.core.capacity import MAX_REPLICAS, MAX_TEMPERATURES
from anneal.core.kernel import Job, Measure, Model
from anneal.core.limits import Limits
from anneal.core.protocols import Floats, Problem
from anneal.objective import as_model
from anneal.sampling import memory
from anneal.sampling.length import Length

RESERVED = ("energy", "state")
MIN_DEFAULT_DRAWS = 100  # enough to refuse an absurd number of chains before any is built


def check_temperature(temperature: Any) -> float:
    """`temperature` as a float above zero; infinity is allowed."""
    if not checks.number("temperature", temperature) > 0:
        raise ValueError(
            f"The temperature must be above zero, got {temperature!r}: a negative temperature has "
            "no Boltzmann distribution here. For the lowest state, use anneal.minimize."
        )
    return float(temperature)


def check_temperatures(temperatures: Any) -> Floats:
    """`temperatures` as an array of distinct ones."""
    if isinstance(temperatures, str) or not isinstance(temperatures, Iterable):
        raise TypeError(f"temperatures must be a list of numbers, got {temperatures!r}.")
    checked = list(map(check_temperature, itertools.islice(temperatures, MAX_TEMPERATURES + 1)))
    if len(checked) > MAX_TEMPERATURES:
        raise ValueError(f"temperatures may hold at most {MAX_TEMPERATURES:,} values.")
    if not checked or len(set(checked)) < len(checked):
        raise ValueError(f"temperatures must be distinct, and at least one, got {checked}.")
    return np.array(checked)


def prepare(
    objective: Any,
    bounds: Any,
    *,
    temperature: float,
    log_density: Any = None,
    x0: Any = None,
    move: Any = None,
    draws: int | None = None,
    warmup: int | None = None,
    thin: int = 1,
    chains: int | None = None,
    ess: float | None = None,
    time_limit: float | None = None,
    observables: Mapping[str, Callable[[Any], Any]] | None = None,
    keep_draws: bool | None = None,
    **of_function: Any,
) -> tuple[Model, Job, Length]:
    """Sort the keywords of `sample` into what to sample, how, and for how long."""
    if (objective is None) == (log_density is None):
        raise TypeError(
            "Give exactly one of an energy (or a problem) as the first argument, and log_density=."
        )
    subject = log_density if objective is None else objective
    if keep_draws is None:
        keep_draws = not isinstance(subject, Model | Problem)
    length = Length(draws, ess, thin)
    measure = Measure(
        check_temperature(temperature),
        _checked(observables),
        bool(checks.validate_flag("keep_draws", keep_draws)),
        warmup=None if warmup is None else checks.count("warmup", warmup, minimum=0),
    )
    job = Job(
        move=move,
        x0=x0,
        replicas=None if chains is None else checks.count("chains", chains),
        limits=Limits(time_limit=time_limit),
        measure=measure,
    )
    memory.require(job.replicas or 1, length.draws or MIN_DEFAULT_DRAWS, 8)
    checks.count("chains", job.replicas or 1, 1, MAX_REPLICAS)
    model = as_model(subject, bounds, x0=x0, move=move, negate=objective is None, **of_function)
    return model, job, length


def _checked(observables: Any) -> dict[str, Callable[[Any], Any]]:
    if not isinstance(observables, Mapping | None):
        raise TypeError(f'observables must be a dict {{"name": function}}, got {observables!r}.')
    for name, function in (observables or {}).items():
        if not (isinstance(name, str) and callable(function)):
            raise TypeError(
                f"observables maps names to functions of a state, got {name!r}: {function!r}."
            )
        if name in RESERVED:
            raise ValueError(f"The name {name!r} is taken. Give that observable another.")
    return dict(observables or {})
