"""Models from the files that people have, and solutions in the files that they want."""

from anneal.files.formats import read
from anneal.files.solutions import write_solution
from anneal.files.source import FileError
from anneal.files.tsplib import read_tour

__all__ = ["FileError", "read", "read_tour", "write_solution"]
