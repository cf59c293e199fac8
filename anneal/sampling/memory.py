"""Holding measurements: what fits, and one copy of it."""

import itertools
import sys
from typing import Any

import numpy as np

from anneal.core.capacity import require_memory
from anneal.sampling.statistics import Series

Blocks = list[dict[str, Series]]


def require(chains: int, draws: float, each: float) -> None:
    """Refuse `draws` measurements of `each` bytes from each chain, unless they fit."""
    require_memory(
        f"Keeping {chains * draws:,.0f} draws",
        chains * draws * each,
        "Ask for fewer draws with a larger thin, or pass keep_draws=False and measure with "
        "observables=.",
    )


def size_of(value: Any) -> int:
    """About the bytes that `value` takes, with what it holds directly."""
    if isinstance(value, np.ndarray):
        return value.nbytes + (value.size * size_of(value.flat[0]) if _has_objects(value) else 0)
    return sys.getsizeof(value) + sum(map(sys.getsizeof, getattr(value, "__dict__", {}).values()))


def count(blocks: Blocks) -> int:
    """The draws of each chain in a batch's `blocks`."""
    return sum(block["energy"].shape[1] for block in blocks)


def merged(blocks: Blocks) -> dict[str, Series]:
    """`blocks` as one."""
    _align(blocks)
    return {name: np.concatenate([block[name] for block in blocks], axis=1) for name in blocks[0]}


class Store:
    """One array (chain, draw, ...) for each name, into which blocks move as they arrive.

    The run's own lists of blocks stay whole, as read-only views, so a store needs no checkpoint.
    """

    def __init__(self) -> None:
        self._arrays: dict[str, Series] = {}
        self._filled: list[dict[str, Series]] = []

    def join(self, batches: list[Blocks], room: int = 0) -> dict[str, Series]:
        """The draws that every chain has made. New arrays get `room` for that many."""
        counts = list(map(count, batches))
        rows = np.cumsum([0, *(len(blocks[0]["energy"]) for blocks in batches)])
        _align(list(itertools.chain(*batches)))
        if not self._holds(batches, max(counts)):
            self._filled = []
            self._allocate(batches, (rows[-1], room if room >= max(counts) else 2 * max(counts)))
        for blocks, top, bottom in zip(batches, rows, rows[1:], strict=False):
            start = count(blocks[:1]) if self._filled else 0
            for block in blocks[1:] if self._filled else blocks:
                for name, values in block.items():
                    self._arrays[name][top:bottom, start : start + values.shape[1]] = values
                start += count([block])
            blocks[:] = [{name: array[top:bottom, :start] for name, array in self._arrays.items()}]
            for view in blocks[0].values():
                view.flags.writeable = False  # a checkpoint's snapshot need not copy it
        self._filled = [blocks[0] for blocks in batches]
        return {name: array[:, : min(counts)] for name, array in self._arrays.items()}

    def _holds(self, batches: list[Blocks], draws: int) -> bool:
        """Whether the arrays have each batch's first block already, and can take the others."""
        return [id(blocks[0]) for blocks in batches] == list(map(id, self._filled)) and all(
            draws <= array.shape[1]
            and block[name].shape[2:] == array.shape[2:]
            and np.can_cast(block[name].dtype, array.dtype)
            for block in itertools.chain(*batches)
            for name, array in self._arrays.items()
        )

    def _allocate(self, batches: list[Blocks], shape: tuple[int, int]) -> None:
        blocks = list(itertools.chain(*batches))
        for name, first in blocks[0].items():
            dtype = np.result_type(*{block[name].dtype for block in blocks})
            self._arrays[name] = np.empty(shape + first.shape[2:], dtype)


def _align(blocks: Blocks) -> None:
    """Hold the values of a name as objects, if their shape differs from block to block.

    A name that the blocks of an older checkpoint lack is dropped.
    """
    for block in blocks[1:]:
        for name in block.keys() - blocks[0].keys():
            del block[name]
    for name in blocks[0]:
        if len({block[name].shape[2:] for block in blocks}) > 1:
            for block in blocks:
                values = itertools.chain(*block[name])
                block[name] = np.fromiter(values, object).reshape(block[name].shape[:2])


def _has_objects(array: Series) -> bool:
    return array.dtype == object and array.size > 0
