"""What every benchmark shares: a table, a stopwatch and a command line."""

import argparse
import inspect
import math
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.external_peers import ExternalPeers


class Table(NamedTuple):
    """Measured figures, printed as Markdown."""

    title: str
    columns: list[str]
    rows: list[list[object]]

    def __str__(self):
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        body = "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)
        return f"**{self.title}**\n\n{body}\n"


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < math.inf else f"{value:.3g}"
    return str(value)


def timed(function, *args, **keywords):
    """Return the seconds that a call takes, and its result."""
    began = time.perf_counter()
    result = function(*args, **keywords)
    return time.perf_counter() - began, result


def geometric_mean(values):
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))


def main(benchmarks):
    """Run functions that take the data folder and yield tables, and print methods and tables."""
    named = {benchmark.__name__: benchmark for benchmark in benchmarks}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path, help="the folder of instances")
    parser.add_argument("--only", nargs="+", choices=named, default=list(named))
    parser.add_argument("--peer-python", help="an interpreter that has mcising and openjij")
    arguments = parser.parse_args()
    ExternalPeers.interpreter = arguments.peer_python
    for name in arguments.only:
        module = Path(inspect.getfile(named[name])).stem
        print(f"### `{module} --only {name}`\n\n{inspect.getdoc(named[name])}\n", flush=True)
        for table in named[name](arguments.data):
            print(table, flush=True)
