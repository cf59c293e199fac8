"""``anneal sample``."""

from argparse import Namespace
from typing import Any

import anneal
from anneal.command.running import (
    CHAINS,
    CHECKPOINT,
    FUNCTION,
    RUN,
    prepared,
    reported,
    save_figure,
)
from anneal.command.subjects import load_subject


def run(arguments: Namespace) -> int:
    """Sample the subject, and print the mean of each variable and observable."""
    with prepared(arguments):
        subject = load_subject(arguments)
        names = ("temperature", "keep_draws", *FUNCTION, *CHAINS, *RUN, *CHECKPOINT)
        keywords = subject.keywords(arguments, *names)
    keywords["log_density" if arguments.log_density else "objective"] = subject.objective

    def write(samples: anneal.Samples) -> None:
        if arguments.save:
            samples.save(arguments.save)
        save_figure(arguments.plot, samples.plot)

    reported(arguments, lambda: anneal.sample(**keywords), _text, _data, write)
    return 0


def _text(samples: anneal.Samples) -> str:
    return str(samples.summary())


def _data(samples: anneal.Samples) -> dict[str, Any]:
    chains, draws = samples.series("energy").shape
    means = {label: vars(samples.quiet_mean(name, at)) for label, name, at in samples.entries()}
    settings = ("temperature", "warmup", "thin", "nfev", "acceptance_rate", "status")
    return {
        "means": means,
        "chains": chains,
        "draws": draws,
        **{name: getattr(samples, name) for name in settings},
    }
