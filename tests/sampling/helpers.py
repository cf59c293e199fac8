"""A naive sampler of E = |x|²/2, on which the engine is tested apart from the tuned kernels."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from anneal.core.kernel import Cooling, Kernel, Model
from anneal.core.metropolis import accepts
from anneal.core.run import Batch


def sigmas(estimate, exact):
    return np.max(np.abs(estimate.value - exact) / estimate.error)


def autoregressive(tau, shape, seed):
    """A stationary Gaussian series with unit variance and the integrated time `tau`."""
    memory = (tau - 1) / (tau + 1)
    noise = np.random.default_rng(seed).normal(size=shape)
    noise[:, 1:] *= np.sqrt(1 - memory**2)
    return signal.lfilter([1], [1, -memory], noise)


@dataclass(kw_only=True)
class SpringBatch(Batch):
    x: np.ndarray
    rng: np.random.Generator


class SpringKernel(Kernel):
    warmup, draws = 200, 2000

    def __init__(self, dimension, job):
        self.dimension, self.job = dimension, job

    def start(self, run):
        for rng in run.rng.spawn(2):
            x = rng.normal(size=((self.job.replicas or 8) // 2, self.dimension))
            run.batches.append(SpringBatch(x=x, rng=rng, energies=(x**2).sum(axis=1) / 2))

    def advance(self, batch, stage, last, host):
        for step in range(batch.step, last):
            temperature, lanes = stage.temperature(step), len(batch.x)
            y = batch.x + np.sqrt(temperature) * batch.rng.normal(size=batch.x.shape) * 1.5
            energies = (y**2).sum(axis=1) / 2
            noise = batch.rng.exponential(size=lanes)
            taken = accepts(energies - batch.energies, temperature, noise, 0.0)
            batch.x = np.where(taken[:, None], y, batch.x)
            batch.energies = np.where(taken, energies, batch.energies)
            batch.evals += lanes
            batch.proposed += lanes
            batch.accepted += int(taken.sum())
            if stage.thin and (step + 1 - stage.start) % stage.thin == 0:
                block = {"energy": batch.energies[:, None].copy()}
                if self.job.measure.keep_draws:
                    block["state"] = batch.x[:, None].copy()
                batch.measured.append(block)
        batch.step = last

    def exchange(self, first, second, where):
        first.x[where], second.x[where] = second.x[where], first.x[where]
        first.energies[where], second.energies[where] = (
            second.energies[where],
            first.energies[where],
        )

    def found(self, run, keep):
        return [(run.batches[0].x[0], run.batches[0].energies[0])]

    def cooling(self, run):
        return Cooling(1.0, 1.0)


@dataclass
class Springs(Model):
    """⟨E⟩ = dT/2, the heat capacity is d/2, and ln Z = (d/2) ln T + a constant."""

    dimension: int = 2

    def kernel(self, job):
        return SpringKernel(self.dimension, job)

    def identity(self):
        return self.dimension
