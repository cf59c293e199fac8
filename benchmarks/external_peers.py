"""Peers that have no build for this Python version, run and timed under another interpreter.

That interpreter runs this file as a server: it reads pickled calls and writes pickled results.
"""

import functools
import math
import pickle
import subprocess
import sys
import time


@functools.cache
def start_server(interpreter):
    if interpreter is None:
        sys.exit("This benchmark needs --peer-python: an interpreter with mcising and openjij.")
    command = [interpreter, "-I", __file__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


class ExternalPeers:
    """Calls the functions of this module under `interpreter`."""

    interpreter = None

    @classmethod
    def call_timed(cls, function, *args):
        """Return the seconds that the call takes in the other process, and its result."""
        server = start_server(cls.interpreter)
        pickle.dump((function.__name__, args), server.stdin)
        server.stdin.flush()
        return pickle.load(server.stdout)


def run_mcising(side, algorithm, draws):
    """Return the seconds of the production sweeps at T_c, and their measurements."""
    import mcising
    import numpy as np

    temperature = 2 / math.log(1 + math.sqrt(2))
    simulation = mcising.IsingSimulation(side, 1.0, 0.0, 0.0, 0.0, 1, algorithm)
    simulation.set_spins(np.ones((side, side), np.int8))
    simulation.sweep(draws // 20 + 1, temperature=temperature)
    start = time.perf_counter()
    measured = simulation.production_sweeps(draws, 1, temperature=temperature, store_configs=False)
    return time.perf_counter() - start, measured


def run_openjij(serialized_bqm, keywords):
    """Return the seconds of one call of OpenJij's sampler, and the energy of each read."""
    import dimod
    import openjij

    bqm = dimod.BQM.from_serializable(serialized_bqm)
    start = time.perf_counter()
    samples = openjij.SASampler().sample(bqm, **keywords)
    return time.perf_counter() - start, samples.record.energy.tolist()


def serve_calls():
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek():
        name, args = pickle.load(sys.stdin.buffer)
        start = time.perf_counter()
        result = globals()[name](*args)
        pickle.dump((time.perf_counter() - start, result), replies)
        replies.flush()


if __name__ == "__main__":
    serve_calls()
