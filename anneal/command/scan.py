"""``anneal scan``."""

import itertools
from argparse import Namespace
from typing import Any

from anneal.command.running import CHAINS, CHECKPOINT, RUN, prepared, reported, save_figure
from anneal.command.subjects import load_subjects
from anneal.scanning import Scan, scan


def run(arguments: Namespace) -> int:
    """Sample each subject at each temperature, and print the table."""
    with prepared(arguments):
        subjects = load_subjects(arguments)
        keywords = subjects[0].keywords(arguments, *CHAINS, *RUN, *CHECKPOINT)
    problems = {subject.title: subject.objective for subject in subjects}
    temperatures = list(itertools.chain(*arguments.temperatures))

    def write(table: Scan) -> None:
        if arguments.output:
            table.to_csv(arguments.output)
        if arguments.save:
            table.save(arguments.save)
        save_figure(arguments.plot, table.plot)

    reported(arguments, lambda: scan(problems, temperatures, **keywords), str, _data, write)
    return 0


def _data(table: Scan) -> dict[str, Any]:
    crossings = [
        {"problems": pair, **vars(found)} for pair, found in table.find_crossings().items()
    ]
    return {"rows": table.rows(), "crossings": crossings, "nfev": table.nfev}
