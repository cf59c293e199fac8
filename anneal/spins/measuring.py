"""What every sampler of spin models reports."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anneal.core.kernel import Measure
from anneal.core.protocols import Floats
from anneal.spins.models import SpinModel
from anneal.states.measuring import numbers


def constant(model: SpinModel, *, flat: bool) -> dict[str, bool]:
    """Which observables are the same in every state; `flat` says so of the energy."""
    return {"energy": flat, "magnetization": not model.size, "abs_magnetization": model.size < 2}


def get_names(model: SpinModel) -> Sequence[Hashable] | None:
    """The labels by which samples give each variable, if they are names."""
    return model.labels if model.named else None


def needs_states(measure: Measure) -> bool:
    """Whether `measurements` must be given the spins."""
    return measure.keep_draws or bool(measure.observables)


def measurements(
    model: SpinModel,
    measure: Measure,
    energies: Floats,
    magnetizations: Floats,
    spins: Any,
    staggered: Floats | None,
) -> dict[str, NDArray[Any]]:
    """A block for `Batch.measured`, from arrays (chain, draw) and spins (chain, draw, site)."""
    block = {
        "energy": energies,
        "magnetization": magnetizations,
        "abs_magnetization": np.abs(magnetizations),
    }
    if staggered is not None:
        block["order_parameter"] = np.abs(staggered)
    for name, observable in measure.observables.items():
        rows = [numbers(name, [observable(model.state(s)) for s in chain]) for chain in spins]
        block[name] = np.concatenate(rows)
    if measure.keep_draws:
        block["state"] = model.state(spins, np.int8)
    return block
