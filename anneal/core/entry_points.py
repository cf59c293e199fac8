"""Error handling that all public entry points share."""

import contextlib
import functools
import re
from collections.abc import Callable
from typing import Any

KEYWORD_SUGGESTIONS = {
    **dict.fromkeys(("seed", "random_state", "random_seed"), "rng"),
    **dict.fromkeys(("maxfun", "maxfev", "max_nfev"), "max_evals"),
    "n_jobs": "workers",
}
"""Keywords of other libraries, and ours for the same setting."""


def entry_point[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Let a user's `StopIteration` arrive as itself, and suggest our keyword for a foreign one."""

    @functools.wraps(function)
    def call_function(*args: P.args, **keywords: P.kwargs) -> R:
        try:
            return function(*args, **keywords)
        except TypeError as error:
            match = re.search(r"unexpected keyword argument '(\w+)'", str(error))
            if match and match[1] in keywords.keys() & KEYWORD_SUGGESTIONS.keys():
                error.args = (f"{error} Pass it as {KEYWORD_SUGGESTIONS[match[1]]}=.",)
            raise
        except RuntimeError as error:
            if (stop := _find_converted_stop(error)) is None:
                raise
            vars(stop).update(vars(error))  # the partial result
        raise stop

    return call_function


def attach_point(error: Exception, point: Any) -> None:
    """Record on an exception of a user's function the argument `point`, as a note and as ``x``."""
    if not hasattr(error, "x"):
        with contextlib.suppress(AttributeError):  # a frozen dataclass
            error.x = point  # type: ignore[attr-defined]
            error.add_note(f"The objective was called at x = {point!r:.300}.")


def _find_converted_stop(error: RuntimeError) -> StopIteration | None:
    """The `StopIteration` that Python replaced with `error` as it left one of our generators."""
    stop = error.__cause__
    if isinstance(stop, StopIteration) and stop.__traceback__ is not None:
        module = stop.__traceback__.tb_frame.f_globals.get("__name__", "")
        return stop if module.startswith("anneal.") else None
    return None
