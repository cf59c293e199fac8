"""Functions of a vector: their box and constraints, the search for their minima, and chains."""
