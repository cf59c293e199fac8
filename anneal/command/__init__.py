"""The command ``anneal``. Each subcommand is a module, loaded only when it is asked for."""

import importlib
import io
import os
import re
import sys
import sysconfig
import traceback
import warnings
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from anneal.command.arguments import parser

INTERRUPTED = 130  # what a shell reports after Ctrl-C
LIBRARIES = (
    f"{Path(__file__).parents[1]}{os.sep}",
    "<",
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not cost the answer
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            status: int = importlib.import_module(f"{__name__}.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        _say("interrupted.")
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if arguments.traceback:
            raise
        _say(f"error: {_described(error)}{_flags(error, arguments)}")
        return 1
    return status


def _described(error: Exception) -> str:
    """Our own errors speak for themselves. Any other gets its type, and the user's line."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(LIBRARIES)]
    if theirs:
        point = "".join(f" ({note.rstrip('.')})" for note in getattr(error, "__notes__", ()))
        location = f"{theirs[-1].filename}, line {theirs[-1].lineno}"
        return f"{location}: {type(error).__name__}: {error}{point}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else error.strerror
    if isinstance(error, ValueError | TypeError):
        return str(error)
    return f"{type(error).__name__}: {error} (--traceback shows where)"


def _flags(error: Exception, arguments: Namespace) -> str:
    """The flags for the keywords that a message advises, since it speaks of Python."""
    advised = dict.fromkeys(re.findall(r"\b(\w+)=", str(error)))
    flags = [f"--{name.replace('_', '-')}" for name in advised if hasattr(arguments, name)]
    return f" On the command line: {', '.join(flags)}." if flags else ""


def _say(text: str) -> None:
    print("anneal:", " ".join(text.split()), file=sys.stderr)
