"""Benchmarks beside our peers. Each module lists its own in ``BENCHMARKS``."""
