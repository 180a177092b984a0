"""Graphs whose nodes are numbered, and whose links are pairs of arrays."""

from collections.abc import Sequence

import numpy as np

from clustlife_nb.core.kernel import Array


def components(links: Sequence[tuple[Array, Array]], n_nodes: int) -> Array:
    """Label the connected parts of a graph.

    >>> components([(np.array([0, 3]), np.array([3, 1]))], 4).tolist()
    [0, 0, 1, 0]
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    a, b = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(a), bool), (a, b)), shape=(n_nodes, n_nodes))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
