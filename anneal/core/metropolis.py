"""The Metropolis-Hastings rule and its loop, for interpreted and compiled moves alike."""

from collections.abc import Callable
from typing import Any

from anneal.core.jit import inline


@inline
def accepts(delta: Any, temperature: Any, noise: Any, log_hastings: Any) -> Any:
    """Whether delta ≤ T (noise + log_hastings), where `noise` is drawn from Exp(1).

    That has probability min(1, exp(log_hastings − delta / T)). T = 0 is hill climbing, and a NaN
    anywhere rejects. Written as a difference, an infinite delta is rejected at T = ∞ too.
    """
    return delta - temperature * (noise + log_hastings) <= 0.0


def metropolis_loop(
    propose: Callable[..., Any],
    apply: Callable[..., Any],
    *,
    always: bool = False,
    compiled: bool = True,
) -> Callable[..., int]:
    """The loop, with a move plugged in. Unless `compiled`, only Python can call it.

    ``propose(move, state, cue)`` returns ``(change, delta, log_hastings)``. The cue is whatever a
    step goes by: its number, or the generator of a user's move.

    ``apply(move, state, change, delta, accepted)`` makes the change, and returns whether to halt.
    It is called for an accepted step, or `always`: for a move that learns from rejections, or
    whose deltas are vectors of replicas, so that `accepted` is a mask.
    """

    def loop(move: Any, state: Any, cues: Any, temperature: Any, noise: Any) -> int:
        """Take a step for each cue, on a value of noise each; return how many were taken."""
        steps = 0
        for cue in cues:
            change, delta, log_hastings = propose(move, state, cue)
            accepted = accepts(delta, temperature, noise[steps], log_hastings)
            steps += 1
            if (always or accepted) and apply(move, state, change, delta, accepted):
                break
        return steps

    return inline(loop) if compiled else loop
