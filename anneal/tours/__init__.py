"""Closed tours through points or a matrix of distances."""

from anneal.tours.cities import MAX_CITIES, MAX_MATRIX
from anneal.tours.tour import Tour

__all__ = ["MAX_CITIES", "MAX_MATRIX", "Tour"]
