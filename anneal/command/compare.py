"""``anneal compare``."""

from argparse import Namespace
from typing import Any

from anneal.command.running import FUNCTION, RUN, prepared, reported, save_figure
from anneal.command.subjects import load_object
from anneal.comparison import Comparison, compare


def run(arguments: Namespace) -> int:
    """Run every solver on the subject, and print the table."""
    with prepared(arguments):
        subject = load_object(arguments.subject)
        names = ("max_evals", "repeats", "target", "peers", "solvers", *FUNCTION, *RUN)
        keywords = subject.keywords(arguments, *names)

    def write(comparison: Comparison) -> None:
        save_figure(arguments.plot, comparison.plot)

    reported(arguments, lambda: compare(subject.objective, **keywords), str, _data, write)
    return 0


def _data(comparison: Comparison) -> dict[str, Any]:
    return {
        "max_evals": comparison.max_evals,
        "target": comparison.target,
        "rows": comparison.rows(),
    }
