"""The Metropolis loop for jitted moves."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from anneal.core import noise
from anneal.core.jit import cached, inline, is_cached, jit
from anneal.core.metropolis import metropolis_loop
from anneal.core.protocols import Floats
from anneal.core.run import Stage
from anneal.core.simd import store, where
from anneal.states.generator import allocate_generator, copy_state
from anneal.states.measuring import Meter
from anneal.states.memory import borrowed, bytes_of, on_stack, shelve
from anneal.states.plugs import Recipe, data_of, plug, recipes_of
from anneal.states.shelf import Shelf
from anneal.states.walker import Rules, Walker

BLOCK = 256  # values of noise made at once: the cost of restarting the loop against waste
NO_BYTES = (np.empty(0, np.uint8),)
NO_RECORD = np.empty(0)

TALLY = np.dtype(
    [(name, float) for name in ("energy", "best", "travel", "varied", "saved", "goal", "watched")]
    + [(name, np.int64) for name in ("unsaved", "steps", "accepted", "invalid")]
)
"""What the loop shares with Python: a walker's numbers, the energy of its saved best, and the
energies at or below which to halt."""


def walk(
    rules: Rules,
    walker: Walker,
    stage: Stage,
    last: int,
    meter: Meter | None = None,
    record: list[Floats] | None = None,
) -> None:
    """Take `walker` to the step `last`, or to the goal. Add its energy changes to `record`."""
    drive, parts = _driver(recipes_of(rules)), bytes_of(walker.state)
    data, rng, kept = data_of(rules, walker.state), walker.generator(), walker.kept
    # The loop itself copies one best state that is made of arrays. Others it halts for.
    copies = rules.keep == 1 and bool(parts)
    best = bytes_of(kept.states[0]) if copies else parts or NO_BYTES
    while (first := walker.step) < last and walker.best > rules.goal:
        shelf = Shelf(walker.state, parts, meter, stage, first, last)
        deltas = NO_RECORD if record is None else np.empty(shelf.last - first)
        watched = kept.threshold if rules.keep and not copies else -math.inf
        saved = kept.energies[0] if copies else math.nan
        numbers = (
            walker.energy,
            walker.best,
            walker.travel,
            walker.varied,
            saved,
            rules.goal,
            watched,
        )
        tally = np.array([(*numbers, walker.unsaved, 0, 0, 0)], TALLY)
        try:
            drive(
                data,
                walker.state,
                rng,
                (first, shelf.last, shelf.due, stage.thin, walker.key),
                (stage.ends, stage.temperatures, rules.laziness),
                (tally, walker.mix, deltas, parts or NO_BYTES, best),
                (shelf.energies, shelf.rows),
            )
        finally:
            _settle(walker, *tally.item())
        if walker.energy < watched:
            kept.offer(walker.state, walker.energy)
        shelf.unload(walker)
        if record is not None:
            record.append(deltas[: walker.step - first])


def _settle(walker: Walker, *tally: Any) -> None:
    walker.energy, walker.best, walker.travel, walker.varied, saved, _, _ = tally[:7]
    unsaved, steps, accepted, invalid = tally[7:]
    walker.count(steps)
    walker.accepted += accepted
    walker.invalid += invalid
    if not math.isnan(saved):
        walker.kept.energies[0], walker.unsaved = saved, bool(unsaved)


@functools.cache
def _driver(recipes: tuple[Recipe, ...]) -> Callable[..., None]:
    propose_move, apply_move = plug(recipes)
    others, evaluates = len(recipes) - 1, any(len(recipe.functions) == 1 for recipe in recipes)

    @inline
    def propose(data: Any, walk: Any, step: int) -> Any:
        state, rng, (tallies, mix, deltas, _, _), first, temperature, is_recording = walk
        tally, which = tallies[0], 0
        if others:
            uniform = rng.random()
            for index in range(others):
                which += uniform >= mix[0, index]
            mix[1, which] += 1
        change, delta, log_hastings = propose_move(
            data, state, rng, which, tally.energy, temperature, step
        )
        if is_recording:
            if deltas.size:
                deltas[step - first] = delta
            if not tally.varied and abs(delta) < math.inf:
                tally.varied = abs(delta)
        if evaluates and not delta < math.inf:
            tally.invalid += 1
        return (which, change), delta, log_hastings

    @inline
    def apply(data: Any, walk: Any, chosen: Any, delta: float, _: bool) -> Any:
        state, _, (tallies, mix, _, parts, best), _, _, _ = walk
        tally, (which, change) = tallies[0], chosen
        if tally.unsaved and delta > 0:
            shelve(parts, best, 0)
            tally.saved, tally.unsaved = tally.best, False
        apply_move(data, state, which, change)
        if others:
            mix[2, which] += abs(delta)
        tally.accepted += 1
        tally.travel += abs(delta)
        tally.energy += delta
        if tally.energy < tally.best:
            tally.best, tally.unsaved = tally.energy, tally.saved > tally.energy
        return tally.energy <= tally.goal or tally.energy < tally.watched

    loop = metropolis_loop(propose, apply)

    def drive(
        data: Any, state: Any, rng: Any, span: Any, cooling: Any, books: Any, shelf: Any
    ) -> None:
        data, state, cooling, books, shelf = borrowed((data, state, cooling, books, shelf))
        first, last, due, thin, key = span
        ends, temperatures, laziness = cooling
        tally, parts, (energies, rows) = books[0][0], books[3], shelf
        values = on_stack(BLOCK, np.float32)
        # No array can alias a state on the stack, so it stays in registers.
        local_rng = allocate_generator(rng)
        copy_state(rng, local_rng)
        step, piece, drawn, filled = first, 0, 0, first - BLOCK
        while step < last:
            while ends[piece] <= step:
                piece += 1
            filled = top_up(values, filled, step, key, laziness)
            steps = range(step, min(last, due, ends[piece], filled + BLOCK))
            is_recording, accepted = books[2].size > 0 or not tally.varied, tally.accepted
            walk = state, local_rng, books, first, temperatures[piece], is_recording
            step += loop(data, walk, steps, temperatures[piece], values[step - filled :])
            tally.steps = step - first
            if step == due:
                energies[drawn] = tally.energy
                if rows[0].size:
                    shelve(parts, rows, drawn)
                drawn, due = drawn + 1, due + thin
            if tally.energy <= tally.goal or (
                tally.accepted > accepted and tally.energy < tally.watched
            ):
                break
        copy_state(local_rng, rng)

    keeps = all(is_cached(function) for recipe in recipes for function in recipe.functions)
    return cached(allocates=True)(drive) if keeps else jit(drive)


@inline
def top_up(values: Any, filled: int, step: int, key: int, laziness: float) -> int:
    """Make `values`, the noise from step `filled` on, reach `step`; return the step they start at.

    They are `BLOCK` values of Exp(1), of which a share `laziness` are NaN.
    """
    if step < filled + BLOCK:
        return filled
    skipped, never = np.float32(laziness), np.nan if laziness else 0.0
    for index in range(BLOCK // noise.WIDTH):
        vector = noise.noise(noise.EXPONENTIAL, np.uint64(key), step // noise.WIDTH + index)
        # Exp(1) has no memory: beyond any point, it is Exp(1) again.
        store(values, index * noise.WIDTH, where(vector > skipped, vector - skipped, never))
    return step - step % noise.WIDTH
