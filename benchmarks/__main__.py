"""Run every benchmark, a module to a process, and print the tables of docs/benchmarks.md."""

import argparse
import os
import subprocess
import sys

MODULES = "functions arrivals spins sampling coverage reliability physics states interfaces runs"
ONE_CORE = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", help="the folder of instances")
parser.add_argument("--peer-python", required=True, help="an interpreter with mcising and openjij")
parser.parse_args()
for module in MODULES.split():
    command = [sys.executable, "-m", f"benchmarks.{module}", *sys.argv[1:]]
    subprocess.run(command, env=os.environ | ONE_CORE, check=True)
