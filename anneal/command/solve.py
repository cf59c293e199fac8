"""``anneal solve``."""

from argparse import Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import anneal
from anneal.command.running import CHECKPOINT, FUNCTION, RUN, prepared, reported, save_figure
from anneal.command.subjects import load_subject
from anneal.files.solutions import check_solution_path, variables, with_value, write_solution

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LIMITS = ("max_evals", "sweeps", "time_limit", "target")
SEARCH = ("move", "schedule", "polish", "replicas", "keep")
SHOWN = 60  # variables that are printed; more belong in a file


def run(arguments: Namespace) -> int:
    """Minimize the subject. The exit status is 1 if the result is no success."""
    with prepared(arguments):
        subject = load_subject(arguments)
        keywords = subject.keywords(arguments, *FUNCTION, *LIMITS, *SEARCH, *RUN, *CHECKPOINT)
    model = subject.objective
    if arguments.output:
        check_solution_path(arguments.output, model)
    if arguments.maximize:
        _check_target(model, arguments.target)

    def write(result: anneal.Result) -> None:
        if result.x is not None:
            if arguments.output:
                write_solution(arguments.output, result, model)
            if arguments.save:
                result.save(arguments.save)
            save_figure(arguments.plot, lambda: _figure(result, model))

    result = reported(
        arguments,
        lambda: anneal.minimize(model, **keywords),
        lambda result: _text(result, model),
        lambda result: with_value(result, model),
        write,
    )
    return 0 if result.success else 1


def _check_target(model: Any, target: float | None) -> None:
    """The empty selection has the energy 0, so a positive target would end the run at once."""
    if model.sense < 0 and target is not None and target > 0:
        raise ValueError(
            f"--target is an energy, minus the value to be maximized. Write {-target:.15g}."
        )


def _text(result: anneal.Result, model: Any) -> str:
    if result.x is None:
        return "No state with a finite energy was found."
    rows = []
    for rank, found in enumerate(result.alternatives):
        value = with_value(found, model)["value"]
        rows.append(("next best" if rank else _quantity(model), f"{value:.12g}"))
        entries = variables(result, found.x, model)
        if len(entries) <= SHOWN:
            rows.append(
                _state(entries, model, named="by_label" in result or isinstance(found.x, dict))
            )
        elif not rank:
            rows.append(("x", f"{len(entries):,} values; --output FILE writes them"))
    rows.append(("evaluations", f"{result.nfev:,}"))
    return "\n".join([*(f"{name:<13}{text}" for name, text in rows), result.message])


def _quantity(model: Any) -> str:
    maximized = getattr(model, "sense", 1) < 0
    if isinstance(model, anneal.MaxCut):
        return "cut" if maximized else "smallest cut"
    return "length" if isinstance(model, anneal.Tour) else "maximum" if maximized else "minimum"


def _state(entries: Mapping[Any, Any], model: Any, *, named: bool) -> tuple[str, str]:
    if isinstance(model, anneal.Tour):
        return "route", ", ".join(map(str, entries.values()))
    texts = (
        f"{value:.8g}" if isinstance(value, float) else str(value) for value in entries.values()
    )
    return "x", ", ".join(map("{}={}".format, entries, texts, strict=True) if named else texts)


def _figure(result: anneal.Result, model: Any) -> Figure:
    if isinstance(model, anneal.Tour) and model.points is not None:
        return model.plot(result.x)
    return result.plot()
