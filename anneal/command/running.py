"""What the subcommands share: run a verb, and report what it found even if it is cut short."""

import contextlib
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FUNCTION = ("bounds", "x0", "args", "jac", "constraints", "integrality", "vectorized")
CHAINS = ("draws", "warmup", "thin", "chains", "ess", "time_limit", "observables", "move")
RUN = ("workers", "progress")
CHECKPOINT = ("checkpoint", "checkpoint_every")
FIGURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps")


@contextlib.contextmanager
def prepared(arguments: Namespace) -> Iterator[None]:
    """Check the files to be written before any work; keep what the user's code prints off JSON."""
    _check_outputs(arguments)
    with contextlib.redirect_stdout(
        sys.stderr if getattr(arguments, "json", False) else sys.stdout
    ):
        yield


def reported[R](
    arguments: Namespace,
    verb: Callable[[], R],
    text: Callable[[R], str],
    data: Callable[[R], Any],
    write: Callable[[R], None],
) -> R:
    """Run `verb`, print its result and `write` its files. After an exception, the best so far."""

    def report(result: R) -> None:
        try:
            if arguments.json:
                from anneal.files.solutions import to_json

                print(to_json(data(result)))
            else:
                print(text(result))
            for description in arguments.file_descriptions:
                print(description, file=sys.stderr if arguments.json else sys.stdout)
        finally:
            write(result)

    try:
        with prepared(arguments):
            result = verb()
    except BaseException as error:
        partial = getattr(error, "partial_result", None)
        if partial is not None and partial.nfev:
            with contextlib.suppress(Exception):  # the first error is the one to tell
                report(partial)
        raise
    report(result)
    return result


def save_figure(path: str | None, draw: Callable[[], Figure]) -> None:
    """Save the figure of ``--plot``, if there is to be one."""
    if path is not None:
        import matplotlib

        matplotlib.use("agg")
        draw().savefig(path, dpi=150)


def _check_outputs(arguments: Namespace) -> None:
    subjects = arguments.subject if isinstance(arguments.subject, list) else [arguments.subject]
    # A subject may be `file.py:name`, and may have imported further files by now.
    sources = [
        part
        for subject in filter(None, subjects)
        for part in (subject, subject.partition(".py:")[0] + ".py")
    ]
    taken = dict.fromkeys(map(Path, sources), "the subject")
    for flag in ("checkpoint", "output", "save", "plot"):
        if (name := getattr(arguments, flag, None)) is None:
            continue
        path = Path(name).expanduser().resolve()
        for other, role in [*taken.items(), *(_list_module_files() if path.is_file() else ())]:
            if _is_same_file(path, other):
                raise ValueError(f"--{flag} {name} would overwrite {role}. Choose another name.")
        taken[path] = f"the file of --{flag}"
        if flag == "checkpoint":
            continue  # the verb checks it
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(
                f"--{flag} {name} cannot be written. Name a file in a folder that exists."
            )
        if flag == "plot" and path.suffix.lower() not in FIGURES:
            raise ValueError(f"The name of {name} must end in one of {', '.join(FIGURES)}.")


def _list_module_files() -> list[tuple[Path, str]]:
    paths = (
        vars(module).get("__file__")
        for module in list(sys.modules.values())
        if isinstance(module, ModuleType)
    )
    return [(Path(path), "an imported module") for path in paths if isinstance(path, str)]


def _is_same_file(resolved: Path, other: Path) -> bool:
    """Whether two paths lead to one file, through links of either kind."""
    try:
        return resolved.samefile(other.expanduser())
    except OSError:
        return resolved == other.expanduser().resolve()
