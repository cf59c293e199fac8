"""Writing a file so that readers, other writers and a kill only ever leave a complete one."""

import contextlib
import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

type FilePath = str | os.PathLike[str]

TOKEN_BYTES = 4  # of the random part in the name of a temporary file


@contextlib.contextmanager
def open_replacement(path: FilePath) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` in one step if the block succeeds."""
    given = Path(path).expanduser()
    if given.is_char_device() or given.is_fifo():  # such as /dev/stdout
        with open(given, "wb") as stream:
            yield stream
        return
    target = given.resolve()
    temporary = target.with_name(f"{target.name}.{secrets.token_hex(TOKEN_BYTES)}.part")
    try:
        with open(temporary, "xb") as file:
            with contextlib.suppress(OSError):  # there is no earlier file
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        reason = "its folder does not exist" if not target.parent.exists() else error.strerror
        raise OSError(
            error.errno,
            f"Cannot write {os.fspath(path)}: {reason}. Any earlier file there is unchanged; "
            "remove the cause or choose another path.",
        ) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_text(path: FilePath, text: str) -> None:
    """Replace the file at `path` with `text` in UTF-8."""
    with open_replacement(path) as file:
        file.write(text.encode())


def remove_temporary_files(path: FilePath) -> None:
    """Delete what killed writers of `path` have left."""
    target = Path(path).expanduser().resolve()
    pattern = f"{glob.escape(target.name)}.{'[0-9a-f]' * 2 * TOKEN_BYTES}.part"
    for temporary in target.parent.glob(pattern):
        with contextlib.suppress(OSError):
            temporary.unlink()
