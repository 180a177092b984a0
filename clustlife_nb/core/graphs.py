"""Graphs whose nodes are numbered, and whose links are pairs of arrays."""

from collections.abc import Sequence

import numpy as np

from clustlife_nb.core.kernel import Array, kernel


def components(links: Sequence[tuple[Array, Array]], n_nodes: int) -> Array:
    """Label the connected parts of a graph, from 0 in order of their first nodes.

    SciPy's would first make two sparse matrices, which costs more than the search in a herd.

    >>> components([(np.array([0, 3]), np.array([3, 1]))], 4).tolist()
    [0, 0, 1, 0]
    """
    a, b = np.concatenate(links, axis=1, dtype=np.int64)
    return _components(a, b, np.arange(n_nodes, dtype=np.int64))


@kernel
def _components(a: Array, b: Array, parent: Array) -> Array:
    """Union-find, in which a node's parent is never above it."""
    for link in range(len(a)):
        one, other = a[link], b[link]
        while parent[one] != parent[other]:
            if parent[one] < parent[other]:
                one, other = other, one
            above = parent[one]
            parent[one] = parent[other]
            one = above
    n_parts = 0
    for node in range(len(parent)):
        is_root = parent[node] == node
        parent[node] = n_parts if is_root else parent[parent[node]]
        n_parts += is_root
    return parent
