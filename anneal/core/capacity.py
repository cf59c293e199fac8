"""Size limits, which are checked before anything is allocated."""

import contextlib
import functools
import os
import sys
from pathlib import Path

USABLE_FRACTION = 0.5  # of the machine's memory: the rest is for statistics and other processes
ASSUMED_BYTES = 16 * 2**30  # where the system does not report its memory
MAX_REPLICAS = 10_000_000
MAX_SERIAL_REPLICAS = 100_000
"""For kernels that hold a Python object for each replica: all but those of spin models."""
MAX_KEEP = 100_000
MAX_TEMPERATURES = 10_000
MAX_WORKERS = 4096


@functools.cache
def get_usable_bytes() -> float:
    """The memory that one request may take."""
    total = ASSUMED_BYTES
    if sys.platform != "win32":
        import resource

        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            total = min(total, address_space)
    with contextlib.suppress(OSError, ValueError):  # no container, or one with no limit
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return USABLE_FRACTION * total


def require_memory(request: str, byte_count: float, remedy: str = "Request fewer.") -> None:
    """Raise unless the `byte_count` that `request` needs is available."""
    if byte_count > get_usable_bytes():
        raise ValueError(
            f"{request} would take at least {byte_count / 1e9:,.1f} GB of memory, and the limit "
            f"is {get_usable_bytes() / 1e9:,.1f} GB, half of what is available. {remedy}"
        )
