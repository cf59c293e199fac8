"""The search as a ``method`` for `scipy.optimize.minimize`, and so for basinhopping and lmfit."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeWarning

from anneal.annealer import minimize
from anneal.core import checks
from anneal.landscapes.box import Box
from anneal.result import Result

KEYWORDS = frozenset(inspect.signature(minimize).parameters) - {"objective"}
SYNONYMS = {"maxfev": "max_evals", "maxfun": "max_evals", "seed": "rng", "disp": "progress"}
UNUSED = ("hess", "hessp", "tol")  # SciPy sends them to every method


def scipy_method(
    fun: Callable[..., Any],
    x0: Any,
    args: Any = (),
    *,
    bounds: Any = None,
    box: Any = None,
    maxiter: int | None = None,
    **options: Any,
) -> Result:
    """Minimize globally, as in ``scipy.optimize.minimize(f, x0, method=anneal.scipy_method)``.

    Parameters
    ----------
    box
        Bounds, for a host that passes none. With neither, the search spreads out from `x0`.
    maxiter
        Allows fewer than ``maxiter / 2`` calls: lmfit sends twice its own limit, and on reaching
        that limit it keeps the last point rather than the best.
    **options
        The keywords of `minimize`, also under SciPy's names ``maxfev``, ``maxfun``, ``seed`` and
        ``disp``. As in SciPy, any other is dropped with a warning.
    """
    if bounds is not None and box is not None:
        raise ValueError("bounds and the option box say the same thing. Give one of them.")
    keywords: dict[str, Any] = {}
    for given, value in options.items():
        name = SYNONYMS.get(given, given)
        if value is None or name in UNUSED:
            continue
        if name in keywords:
            raise TypeError(f"Two options set {name}, one of them as {given}. Give one.")
        if name in KEYWORDS:
            keywords[name] = value
        else:
            warnings.warn(f"Unknown solver option: {given}", OptimizeWarning, stacklevel=3)
    if maxiter is not None:
        allowed = max(checks.count("maxiter", maxiter) // 2 - 1, 1)
        keywords["max_evals"] = min(allowed, keywords.get("max_evals", allowed))
    if type(fun).__name__ == "MemoizeJac":  # SciPy's cache for jac=True, which threads would share
        fun, keywords["jac"] = fun.fun, True  # type: ignore[attr-defined]
    bounds = box if bounds is None else bounds
    variables = Box.parse(bounds, x0, keywords.get("integrality"))
    if np.shape(x0) == (variables.size,):  # as SciPy's local methods do
        x0 = np.clip(x0, variables.low, variables.high)
    return minimize(fun, bounds, x0=x0, args=args, **keywords)
