"""Simulated annealing and Boltzmann sampling on one Metropolis kernel.

Falling temperatures `minimize`, one temperature `sample`s, and a ladder of them `temper`s.
The public names are listed in ``__init__.pyi``, and each loads on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
