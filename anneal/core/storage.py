"""The file that holds a checkpoint or a result: a zip of one JSON document and NumPy arrays."""

import contextlib
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core.atomic_files import FilePath as FilePath
from anneal.core.atomic_files import open_replacement
from anneal.core.encoding import Decoder, Encoder, PickledData

VERSION = 2
MAX_EXPANSION = 20  # of the members over the file. Ours are not compressed, and so have 1.
SMALL_BYTES = 2**20  # Members that total less may have any expansion.
DOCUMENT = "anneal.json"


class Contents(NamedTuple):
    """What a file holds, still encoded."""

    kind: str
    data: Any
    arrays: list[NDArray[Any]]
    identity: dict[str, str]
    """For a checkpoint, the fingerprints of the call that it belongs to."""
    version: int = VERSION


def encode(kind: str, data: object, identity: dict[str, str] | None = None) -> Contents:
    """A snapshot of `data`, ready to be written."""
    encoder = Encoder()
    return Contents(kind, encoder.node(data), encoder.arrays, identity or {})


def save(path: FilePath, kind: str, data: object) -> None:
    """Encode `data` and write it."""
    write(path, encode(kind, data))


def write(path: FilePath, contents: Contents) -> None:
    """Replace the file at `path` in one step: a kill or a full disk leaves the old one whole."""
    document = {**contents._asdict(), "arrays": len(contents.arrays)}
    with open_replacement(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(DOCUMENT, json.dumps(document, separators=(",", ":")))
        for number, array in enumerate(contents.arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read(path: FilePath) -> Contents:
    """The contents of a file of this or an earlier version."""
    with open(Path(path).expanduser(), "rb") as file:
        with _damage(path):
            archive = zipfile.ZipFile(file)
        size, expanded = os.fstat(file.fileno()).st_size, sum(m.file_size for m in archive.filelist)
        if expanded > max(MAX_EXPANSION * size, SMALL_BYTES):
            raise ValueError(
                f"{os.fspath(path)} is damaged, or was compressed again: it would expand from "
                f"{size:,} to {expanded:,} bytes, above the limit of {MAX_EXPANSION} times its "
                "size. If you trust it, store its members without compression."
            )
        with _damage(path):
            document = json.loads(archive.read(DOCUMENT))
            version = int(document["version"])
        if version > VERSION:
            raise ValueError(
                f"{os.fspath(path)} has format version {version}, which is newer than this anneal "
                f"reads ({VERSION}). Upgrade anneal to open it."
            )
        with _damage(path):
            arrays = [_read_array(archive, number) for number in range(document["arrays"])]
            return Contents(
                document["kind"], document["data"], arrays, document["identity"], version
            )


def _read_array(archive: zipfile.ZipFile, number: int) -> NDArray[Any]:
    info, npy = archive.getinfo(f"{number}.npy"), np.lib.format
    with archive.open(info) as member:
        is_short_header = npy.read_magic(member) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_short_header else npy.read_array_header_2_0
        shape, _, dtype = read_header(member)
        claimed, stored = math.prod(shape) * dtype.itemsize, info.file_size - member.tell()
        if claimed != stored:
            raise ValueError(
                f"the header of array {number} claims {claimed:,} bytes, and the limit is the "
                f"{stored:,} bytes that the file holds for it"
            )
        member.seek(0)
        array = npy.read_array(member, allow_pickle=False)
        member.read(1)  # the checksum is only compared at the end
    return array


def decode(path: FilePath, contents: Contents, *, allow_pickle: bool, consent: str) -> Any:
    """The data of `contents`. `consent` says how the user allows a pickle, should there be one."""
    try:
        with _damage(path):
            return Decoder(contents.arrays, allow_pickle=allow_pickle).value(contents.data)
    except PickledData as error:
        raise ValueError(
            f"{os.fspath(path)} holds a {error}, which is not plain data and was pickled. "
            f"Unpickling can run any code, so if you trust the file, pass {consent}."
        ) from None


@contextlib.contextmanager
def _damage(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(
            f"{os.fspath(path)} is damaged, or was not written by anneal ({error}). "
            "It has been left as it is; restore it from a copy, or use another path."
        ) from error
