"""Telling apart the three kinds of objective that every verb takes."""

from typing import Any

from anneal.core import checks
from anneal.core.kernel import Model
from anneal.core.protocols import Problem, moves_vectors


def as_model(
    objective: Any,
    bounds: Any = None,
    *,
    x0: Any = None,
    move: Any = None,
    args: Any = (),
    jac: Any = None,
    constraints: Any = (),
    integrality: Any = None,
    vectorized: bool = False,
    negate: bool = False,
) -> Model:
    """The model of a problem object, of a function of the user's own states, or of a vector.

    With `negate`, the function is a log density, and the energy is its negative.
    """
    args = args if isinstance(args, tuple) else (args,)
    for_vectors = {
        "bounds": bounds,
        "jac": jac,
        "constraints": constraints,
        "integrality": integrality,
        "vectorized": vectorized,
    }
    if isinstance(objective, type):
        name = objective.__name__
        raise TypeError(f"The objective is the class {name}. Pass an instance: {name}(...).")
    if isinstance(objective, Model | Problem):
        checks.refuse("a problem object", args=args, log_density=negate, **for_vectors)
        if isinstance(objective, Model):
            return objective
        from anneal.states import OwnProblem

        return OwnProblem(objective)
    if not callable(objective):
        raise TypeError(
            "The objective must be a function, or a problem with the methods energy(state) and "
            f"start(rng), got {type(objective).__name__}. For a file, pass anneal.read(path)."
        )
    if bounds is None and hasattr(objective, "bounds"):  # a function that knows its own box
        bounds = objective.bounds
        jac = getattr(objective, "jac", None) if jac is None else jac
    if bounds is None and move is not None and not moves_vectors(move):
        checks.refuse("a state of your own; with bounds, x0 is a vector", **for_vectors)
        from anneal.states import OwnFunction

        return OwnFunction(objective, args=args, negate=negate)
    from anneal.landscapes.landscape import Landscape

    return Landscape(
        objective,
        bounds,
        x0=x0,
        args=args,
        jac=jac,
        constraints=constraints,
        integrality=integrality,
        vectorized=vectorized,
        negate=negate,
    )
