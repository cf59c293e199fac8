"""The flags of every subcommand. This loads nothing heavy, so that help comes at once."""

import argparse
import re
from typing import Any, NoReturn

from anneal.core.capacity import MAX_TEMPERATURES

SUBJECT = "a model file, module:name or file.py:name; the name may be a call, as in f(10)"
KINDS = ("maxcut", "qubo", "ising", "tour")


class Parser(argparse.ArgumentParser):
    """Takes -5:5 and -1e3 for values rather than flags, and fails in one line."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")

    def error(self, message: str) -> NoReturn:
        """Exit with the cause, and without the whole usage."""
        self.exit(2, f"anneal: error: {message} (see {self.prog} --help)\n")


def parser() -> Parser:
    """The parser of the whole command."""
    whole = Parser(prog="anneal", description="Simulated annealing and Boltzmann sampling.")
    commands = whole.add_subparsers(dest="command", required=True)
    for name, purpose, parts in (
        ("solve", "find the state of lowest energy", (_models, _solving, _function, _run, _report)),
        (
            "sample",
            "estimate means at a temperature",
            (_models, _sampling, _function, _run, _report),
        ),
        ("scan", "sample over temperatures and sizes", (_scanning, _run, _report)),
        ("compare", "run anneal beside SciPy's optimizers", (_comparing, _function, _run, _report)),
        ("watch", "show a lattice or disks live", (_models, _watching)),
    ):
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            usage=f"anneal {name} SUBJECT [flags]",
        )
        for add in parts:
            add(command)
        if name in ("solve", "sample", "scan"):
            _keeping(command)
        command.set_defaults(file_descriptions=[])
        command.add_argument("--traceback", action="store_true", help="show an error in full")
    return whole


def count(text: str) -> int:
    """A whole number, also as 1e6."""
    if not float(text).is_integer():
        raise ValueError(text)
    return int(float(text))


def split_names(text: str) -> list[str]:
    """Names between commas."""
    return text.split(",")


def shape(text: str) -> tuple[int, ...]:
    """The sides of a lattice, as in 64x64."""
    return tuple(map(int, re.split("[x×,]", text.lower())))


def temperatures(text: str) -> list[float]:
    """Numbers between commas, or LOW:HIGH:COUNT for evenly spaced ones."""
    if ":" not in text:
        return [float(word) for word in text.split(",") if word]
    low, high, number = map(float, text.split(":"))
    if not (number.is_integer() and 2 <= number <= MAX_TEMPERATURES):
        raise argparse.ArgumentTypeError(
            f"LOW:HIGH:COUNT needs a count from 2 to {MAX_TEMPERATURES:,}, got {text}"
        )
    return [float(f"{low + (high - low) * i / (number - 1):.12g}") for i in range(int(number))]


def _models(command: Parser, several: bool = False) -> None:
    command.add_argument("subject", nargs="*" if several else "?", help=SUBJECT)
    add = command.add_argument_group("files and lattices").add_argument
    add("--kind", type=str.lower, choices=KINDS, help="what the file holds, if it does not say")
    add("--maximize", action="store_true", help="negate the file's model")
    add(
        "--columns",
        type=split_names,
        nargs="+",
        metavar="NAME",
        help="the columns of a list to read",
    )
    add("--header", action=argparse.BooleanOptionalAction, help="the first row is a header")
    add("--metric", metavar="NAME", help="that of a list of points, such as great_circle")
    add("--encoding", metavar="NAME", help="that of the file (default: UTF-8)")
    sizes = "+" if several else None
    add("--lattice", type=shape, nargs=sizes, metavar="64x64", help="an Ising lattice as subject")
    add("--coupling", type=float, metavar="J", help="the lattice's coupling (default: 1)")
    add("--field", type=float, metavar="H", help="the lattice's field (default: 0)")
    add("--open", action="store_true", help="open edges in place of periodic ones")


def _function(command: Parser) -> None:
    add = command.add_argument_group(
        "functions", "Each EXPR is Python, evaluated in the subject's module."
    ).add_argument
    add("--bounds", nargs="+", metavar="RANGE", help="[NAME=]LOW:HIGH[xCOUNT] ..., or an EXPR")
    add("--x0", nargs="+", metavar="X", help="the start: numbers, or an EXPR")
    add("--integrality", nargs="+", metavar="0|1", help="1 for each integer variable, or an EXPR")
    add("--args", metavar="EXPR", help="further arguments of the function")
    add("--jac", metavar="EXPR", help="the gradient, or True if the function returns it too")
    add("--constraints", metavar="EXPR", help="SciPy's constraint objects or dicts")
    add("--vectorized", action="store_true", help="the function takes points as columns")


def _solving(command: Parser) -> None:
    add = command.add_argument_group("solving").add_argument
    add("--max-evals", type=count, metavar="N", help="a limit on evaluations in total")
    add("--sweeps", type=count, metavar="N", help="a limit on the sweeps of each replica")
    add("--time-limit", type=float, metavar="SECONDS", help="a limit on time")
    add("--target", type=float, metavar="ENERGY", help="stop at this energy, such as minus a cut")
    add("--replicas", type=count, metavar="N", help="states that are annealed side by side")
    add("--keep", type=count, metavar="K", help="return the K best distinct states")
    add("--polish", action=argparse.BooleanOptionalAction, help="descend to local minima")
    add("--schedule", metavar="EXPR", help="such as 'Geometric(3, 0.1)'")
    _move(add)
    add("-o", "--output", metavar="FILE", help="write the solution as .json, .csv or .tour")


def _sampling(command: Parser) -> None:
    add = command.add_argument_group("sampling").add_argument
    add("-T", "--temperature", type=float, metavar="T", help="(default: 1)")
    add("--log-density", action="store_true", help="the function is a log density, not an energy")
    add("--keep-draws", action=argparse.BooleanOptionalAction, help="keep the states")
    _chains(add)


def _scanning(command: Parser) -> None:
    _models(command, several=True)
    add = command.add_argument_group("scanning").add_argument
    spaced = "numbers, or LOW:HIGH:COUNT"
    add("-T", "--temperatures", type=temperatures, nargs="+", required=True, help=spaced)
    _chains(add)
    add("-o", "--output", metavar="FILE", help="write the table as CSV")


def _comparing(command: Parser) -> None:
    command.add_argument("subject", help="a function, as module:name or file.py:name")
    add = command.add_argument_group("comparing").add_argument
    add("--max-evals", type=count, metavar="N", help="calls a run (default: 2000 a variable)")
    add("--repeats", type=count, metavar="N", help="runs of each solver (default: 10)")
    add("--target", type=float, metavar="VALUE", help="what counts as a success")
    add("--peers", nargs="*", metavar="NAME", help="which of SciPy's optimizers (default: all)")
    add("--solvers", metavar="EXPR", help="a dict of further solvers by name")


def _watching(command: Parser) -> None:
    add = command.add_argument_group("watching").add_argument
    add("-T", "--temperature", type=float, metavar="T", help="where the slider starts")
    add("--sweeps", type=count, metavar="N", help="sweeps from one frame to the next")
    _move(add)
    add("--frames", type=count, metavar="N", help="the length of a GIF (default: 100)")
    add("-o", "--output", metavar="FILE", help="write a GIF; with no screen, anneal.gif")
    add("--seed", type=int, metavar="N", help="makes the run repeatable")


def _move(add: Any) -> None:
    add("--move", metavar="MOVE", help="metropolis, random_site, heat_bath, wolff, or an EXPR")


def _chains(add: Any) -> None:
    add("--draws", type=count, metavar="N", help="measurements to keep of each chain")
    add("--warmup", type=count, metavar="N", help="sweeps before measuring starts")
    add("--thin", type=count, metavar="N", help="sweeps from one draw to the next")
    add("--chains", type=count, metavar="N", help="independent chains")
    add("--ess", type=float, metavar="N", help="run to this many effective samples")
    add("--time-limit", type=float, metavar="SECONDS", help="a limit on time")
    add("--observables", metavar="EXPR", help="a dict of functions of a state by name")
    _move(add)


def _run(command: Parser) -> None:
    add = command.add_argument_group("running").add_argument
    add("--seed", "--rng", type=int, metavar="N", help="makes the run repeatable")
    add("--workers", type=int, metavar="N", help="cores to use; -1 for all")
    add("--progress", action=argparse.BooleanOptionalAction, help="show a bar")


def _keeping(command: Parser) -> None:
    add = command.add_argument_group("keeping the run").add_argument
    add("--checkpoint", metavar="PATH", help="the same command resumes from it (scan: a folder)")
    add("--checkpoint-every", type=float, metavar="SECONDS", help="the time between its writes")
    add("--allow-pickle", action="store_true", help="trust the pickled states in a checkpoint")
    add("--save", metavar="FILE", help="write the whole result, for anneal.load")


def _report(command: Parser) -> None:
    add = command.add_argument_group("reporting").add_argument
    add("--json", action="store_true", help="print JSON in place of text")
    add("--plot", metavar="FILE", help="save a figure, such as run.png")
