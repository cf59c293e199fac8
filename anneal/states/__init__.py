"""Users' own states: their models, the kernel that runs their moves, and stock moves."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
