"""Up to 64 states side by side: a word for each site, with a bit for each replica's spin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from anneal.core.jit import inline
from anneal.core.protocols import Floats
from anneal.core.run import Batch
from anneal.spins.models import SpinModel

LANES = 64

Words = NDArray[np.uint64]


@dataclass(kw_only=True)
class SpinBatch(Batch):
    """The replicas of a spin model, and the keys of their streams of noise."""

    spins: Words
    levels: Floats
    """Each lane's energy without the offset, in the graph's units: exact, if those are whole."""
    keys: Words

    @property
    def replicas(self) -> int:
        """How many lanes are in use."""
        return self.energies.size


def pack(spins: NDArray[Any]) -> Words:
    """The words of up to 64 rows of spins."""
    up = np.zeros((max(spins.shape[1], 1), LANES), bool)
    up[: spins.shape[1], : len(spins)] = spins.T > 0
    return np.packbits(up, axis=1, bitorder="little").view("<u8").ravel().astype(np.uint64)


def unpack(words: Words, lane: Any) -> NDArray[np.int8]:
    """The spins of one lane, or of a column of lanes, as 1 for up and 0 for down."""
    return (words >> np.uint64(lane)).astype(np.int8) & 1


@inline
def sign(word: Any, lane: Any) -> Any:
    """The spin ±1 that `word` holds for one lane."""
    return 2 * np.int64(word >> np.uint64(lane) & np.uint64(1)) - 1


@inline
def pack_lane(signs: NDArray[Any], lane: int, words: Words) -> None:
    """Write spins ±1 into one lane of `words`."""
    bit = np.uint64(1) << np.uint64(lane)
    for site in range(len(words)):
        words[site] = words[site] | bit if signs[site] > 0 else words[site] & ~bit


def random_words(rng: Generator, count: int) -> Words:
    """Words whose bits are fair coins."""
    return rng.bit_generator.random_raw(count)


def split(replicas: int, batches: int) -> list[range]:
    """The replicas of each of `batches` nearly equal batches."""
    return [range(replicas * i // batches, replicas * (i + 1) // batches) for i in range(batches)]


def given_starts(model: SpinModel, x0: Any, replicas: int | None) -> NDArray[np.int8] | None:
    """The rows of spins in `x0`, checked against the number of replicas."""
    starts = None if x0 is None else model.starts(x0)
    if starts is not None and replicas is not None and len(starts) not in (1, replicas):
        raise ValueError(
            f"x0 holds {len(starts)} starts for {replicas} replicas. Give one, or one for each."
        )
    return starts


def several(starts: NDArray[np.int8] | None) -> int | None:
    """The number of starts, if there is more than one."""
    return None if starts is None or len(starts) == 1 else len(starts)


def first_words(
    size: int, starts: NDArray[np.int8] | None, replicas: range, rng: Generator
) -> Words:
    """Where `replicas` begin: at random, all at one start, or each at its own."""
    if starts is None:
        return random_words(rng, size)
    if len(starts) == 1:
        return -pack(starts)  # 1 becomes a word of ones
    return pack(starts[np.resize(replicas, LANES)])
