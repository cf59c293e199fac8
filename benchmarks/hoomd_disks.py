"""Time HOOMD-blue on hard disks. It runs in HOOMD's own interpreter, and prints JSON.

Arguments: a .npy file of centres in the unit square, the diameter, the step in diameters, sweeps.
"""

import json
import sys
import time

import hoomd
import numpy as np


def main(path, diameter, step, sweeps):
    centres = (np.load(path) - 0.5) / float(diameter)
    snapshot = hoomd.Snapshot()
    snapshot.configuration.box = [1 / float(diameter), 1 / float(diameter), 0, 0, 0, 0]
    snapshot.particles.N, snapshot.particles.types = len(centres), ["disk"]
    snapshot.particles.position[:, :2] = centres
    simulation = hoomd.Simulation(hoomd.device.CPU(notice_level=0), seed=1)
    simulation.create_state_from_snapshot(snapshot)
    moves = hoomd.hpmc.integrate.Sphere(default_d=float(step))
    moves.shape["disk"] = {"diameter": 1.0}
    simulation.operations.integrator = moves
    simulation.run(1)

    began = time.perf_counter()
    simulation.run(int(sweeps) // moves.nselect)
    seconds = time.perf_counter() - began
    accepted, rejected = moves.translate_moves
    print(json.dumps([seconds / (accepted + rejected), accepted / (accepted + rejected)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
