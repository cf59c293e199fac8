"""Reading back what `save` wrote."""

import os

from anneal.core import storage
from anneal.result import Result
from anneal.sampling import Estimate, Ladder, Samples
from anneal.sampling.grid import Scan


def load(path: storage.FilePath, allow_pickle: bool = False) -> Result | Samples | Ladder | Scan:
    """Read a saved `Result`, `Samples`, `Ladder` or `Scan`.

    No code from the file is run, unless `allow_pickle` consents to it. That is needed only for
    states of your own classes, and is safe only for a file that you trust.
    """
    contents = storage.read(path)
    if contents.kind == "checkpoint":
        raise ValueError(
            f"{os.fspath(path)} is a checkpoint. Repeat the call that wrote it to resume the run, "
            "or to get its result."
        )
    data = storage.decode(path, contents, allow_pickle=allow_pickle, consent="allow_pickle=True")
    if contents.kind == "scan":
        if contents.version == 1:  # it measured only the uniform magnetization
            data["has_order_parameter"] = [coupling >= 0 for coupling in data["couplings"]]
        return Scan(
            **data | {"estimates": {k: Estimate(**e) for k, e in data["estimates"].items()}}
        )
    if contents.kind == "ladder":
        return Ladder(**data | {"rungs": [Samples(**rung) for rung in data["rungs"]]})
    return Samples(**data) if contents.kind == "samples" else Result(data)
