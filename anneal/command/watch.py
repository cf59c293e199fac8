"""``anneal watch``."""

import itertools
import os
from argparse import Namespace

import matplotlib

from anneal.command.running import prepared
from anneal.command.subjects import load_subject
from anneal.plots.live import Watch

FRAMES = 100


def run(arguments: Namespace) -> int:
    """Open a window; or write a GIF, if one is asked for or there is no screen."""
    path = arguments.output
    if path is not None and not path.lower().endswith(".gif"):
        raise ValueError(f"The name of {path} must end in .gif.")
    recording = path is not None or arguments.frames is not None
    if recording:
        matplotlib.use("agg")
    with prepared(arguments):
        subject = load_subject(arguments)
    watch = Watch(subject.objective, **subject.keywords(arguments, "temperature", "sweeps", "move"))
    if watch.has_screen:
        watch.show()
        return 0
    names = (f"anneal{f'-{number}' if number > 1 else ''}.gif" for number in itertools.count(1))
    path = path or next(itertools.filterfalse(os.path.exists, names))
    watch.record(path, FRAMES if arguments.frames is None else arguments.frames)
    print(f"Wrote {path}." if recording else f"No window can be opened here. Wrote {path}.")
    return 0
