"""Each contestant, given whatever it supports of a problem."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.random import Generator
from scipy import optimize

from anneal.annealer import minimize
from anneal.comparison.meter import Meter
from anneal.core.clock import paused
from anneal.core.protocols import Floats
from anneal.landscapes.landscape import Landscape

# shgo triangulates between calls, where no budget can stop it. Its cost soars with the dimension,
# so these are the most points that it gets, by the number of variables.
SHGO_POINTS = {1: 4096, 2: 2048, 3: 1024, 4: 512, 5: 256, 6: 128, 7: 64, 8: 32}


OPEN, FIXED, CONSTRAINTS, INTEGERS = "open bounds", "fixed variables", "constraints", "integers"
MANY = f"more than {max(SHGO_POINTS)} variables in reasonable time"


class Solver(NamedTuple):
    """``run(meter, x0, rng)``, and the features of a problem that it `lacks`."""

    run: Callable[[Meter, Floats | None, Generator], object]
    lacks: tuple[str, ...] = ()
    random: bool = True
    """A random solver is repeated, and started again whenever it returns within its budget."""

    def refusal(self, landscape: Landscape) -> str:
        """Why it cannot take the problem, or an empty string."""
        box = landscape.box
        needs = {
            OPEN: not box.closed.all(),
            FIXED: not box.free.all(),
            CONSTRAINTS: bool(landscape.constraints),
            INTEGERS: box.integral.any(),
            MANY: box.size > max(SHGO_POINTS),
        }
        missing = [feature for feature in self.lacks if needs[feature]]
        return f"cannot take {' or '.join(missing)}" if missing else ""


def added(solver: Callable[..., object]) -> Solver:
    """A user's ``solver(fun, bounds, max_evals, rng)``."""
    return Solver(lambda meter, _, rng: solver(meter, _pairs(meter), meter.left, rng))


def _anneal(meter: Meter, x0: Floats | None, rng: Generator) -> None:
    minimize(
        meter,
        _pairs(meter),
        x0=x0,
        jac=_local(meter)["jac"],
        constraints=_constraints(meter),
        integrality=meter.landscape.box.integral,
        max_evals=meter.left,
        rng=rng,
        progress=False,
    )


def _dual_annealing(meter: Meter, x0: Floats | None, rng: Generator) -> None:
    local = None
    if meter.landscape.objective.jac:  # with its default limit, which any minimizer_kwargs replace
        local = _local(meter) | {
            "options": {"maxiter": min(max(6 * meter.landscape.box.size, 100), 1000)}
        }
    optimize.dual_annealing(
        meter, _pairs(meter), minimizer_kwargs=local, maxfun=meter.left, x0=x0, rng=rng
    )


def _differential_evolution(meter: Meter, x0: Floats | None, rng: Generator) -> None:
    optimize.differential_evolution(
        meter,
        _pairs(meter),
        constraints=_constraints(meter),
        integrality=meter.landscape.box.integral,
        x0=x0,
        rng=rng,
    )


def _basinhopping(meter: Meter, x0: Floats | None, rng: Generator) -> None:
    box = meter.landscape.box
    start = rng.uniform(box.low, box.high) if x0 is None else x0
    optimize.basinhopping(meter, start, minimizer_kwargs=_local(meter), rng=rng)


def _shgo(meter: Meter, x0: Floats | None, rng: Generator) -> None:
    with paused():  # shgo would load this at its first call, and be charged for the time
        importlib.import_module("scipy.stats")
    local = _local(meter)
    points = min(SHGO_POINTS[meter.landscape.box.size], max(meter.left // 4, 8))
    optimize.shgo(
        meter,
        _pairs(meter),
        constraints=_constraints(meter) or None,
        n=2 ** (points.bit_length() - 1),
        # minimizer_kwargs would replace its default ftol.
        options={"jac": local["jac"]} if local["jac"] else None,
        # Sobol points with a fixed variable cannot be triangulated.
        sampling_method="sobol" if meter.landscape.box.free.all() else "simplicial",
    )


def _direct(meter: Meter, x0: Floats | None, rng: Generator) -> None:
    limits = {"maxfun": meter.left, "maxiter": meter.left, "vol_tol": 0.0, "len_tol": 0.0}
    optimize.direct(meter, _pairs(meter), **limits)


def _pairs(meter: Meter) -> list[tuple[float, float]]:
    box = meter.landscape.box
    return list(zip(box.low.tolist(), box.high.tolist(), strict=True))


def _constraints(meter: Meter) -> list[Any]:
    return [
        optimize.NonlinearConstraint(meter.unmetered(c.values), c.low, c.high, keep_feasible=flags)
        if callable(c.function)
        else optimize.LinearConstraint(c.function, c.low, c.high, flags)
        for c in meter.landscape.constraints
        for flags in [c.keep_feasible is not None and c.keep_feasible]
    ]


def _local(meter: Meter) -> dict[str, Any]:
    """SciPy's own choice of a local method for this problem, with the gradient if there is one."""
    constraints = _constraints(meter)
    method = (
        {"method": "SLSQP", "constraints": constraints} if constraints else {"method": "L-BFGS-B"}
    )
    jac = meter.gradient if meter.landscape.objective.jac else None
    return {**method, "bounds": _pairs(meter), "jac": jac}


OURS = Solver(_anneal)
PEERS = {
    "dual_annealing": Solver(_dual_annealing, (OPEN, FIXED, CONSTRAINTS, INTEGERS)),
    "differential_evolution": Solver(_differential_evolution, (OPEN,)),
    "basinhopping": Solver(_basinhopping, (INTEGERS,)),
    "shgo": Solver(_shgo, (OPEN, INTEGERS, MANY), random=False),
    "direct": Solver(_direct, (OPEN, FIXED, CONSTRAINTS, INTEGERS), random=False),
}
