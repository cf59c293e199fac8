"""The kernels of statistical physics: bit-packed uniform lattices, and Wolff clusters."""

from typing import Any

from anneal.core.kernel import Job, Kernel
from anneal.spins.lattice.packed import PackedKernel
from anneal.spins.lattice.wolff import WolffKernel
from anneal.spins.models import SpinModel
from anneal.spins.regular import Lattice


def kernel_for(model: SpinModel, job: Job) -> Kernel[Any] | None:
    """The kernel for `job`, or None if the general spin kernel should serve it."""
    if job.move == "wolff":
        return WolffKernel(model, job)
    if isinstance(model, Lattice) and PackedKernel.serves(model, job):
        return PackedKernel(model, job)
    return None
