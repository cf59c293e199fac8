"""Split a network in two so that as many of its links as possible run between the halves."""

import numpy as np

import anneal

nodes = 500
links = np.triu(np.random.default_rng(0).random((nodes, nodes)) < 0.02, 1)
graph = anneal.MaxCut(links)

result = anneal.minimize(graph, rng=0)
print(f"{graph.value(result.fun):.0f} of {links.sum()} links are cut.")
print(f"The halves have {np.sum(result.x > 0)} and {np.sum(result.x < 0)} nodes.")
