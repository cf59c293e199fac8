"""Handing samples to ArviZ, whose `from_dict` changed its meaning in version 1."""

import collections
from typing import Any

from anneal.sampling.averages import is_numeric
from anneal.sampling.samples import Samples


def to_arviz(samples: Samples) -> Any:
    """Variables and observables as the posterior, and −energy / T as ``sample_stats["lp"]``."""
    try:
        import arviz
    except ModuleNotFoundError as error:
        error.add_note("to_arviz needs ArviZ: pip install arviz")
        raise

    posterior = {name: array for name, array in samples.measured.items() if is_numeric(array)}
    names = [name for name in posterior if name != "state"]
    if samples.labels is not None and samples.spins is None and "state" in posterior:
        del posterior["state"]
        names += [*map(str, samples.labels)]
        posterior = {str(label): samples.series(label) for label in samples.labels} | posterior
    elif "state" in posterior:
        posterior = {"state" if "x" in posterior else "x": posterior.pop("state")} | posterior
    dimensions = {
        f"{name}_dim_{axis}" for name, array in posterior.items() for axis in range(array.ndim - 2)
    }
    for name, count in collections.Counter(names).items():
        if count > 1 or "/" in name or name in {"chain", "draw", *dimensions}:
            raise ValueError(
                f"ArviZ cannot hold a variable named {name!r}: a name must be unique, contain no "
                "'/', and not be that of a dimension, such as 'chain' or 'draw'. Rename it."
            )
    # ArviZ keeps the name "energy" among the statistics for a Hamiltonian.
    stats = {"lp": -samples.series("energy") / samples.temperature}
    groups = {"posterior": posterior, "sample_stats": stats}
    if int(arviz.__version__.split(".")[0]) >= 1:
        return arviz.from_dict(groups)
    return arviz.from_dict(**groups)
