"""DBSCAN tile by tile, with exactly the clusters that it finds on the whole map.

A tile owns the points inside it, and sees those up to two reaches outside. So it knows all the
neighbours of its own points, and which of these are core points. Farther out it may miss a core
point but never invents one. Every link that a tile finds is therefore true, and every true link
is found by the tile that owns one of its ends.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import NOISE
from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.core.runs import owners

_MARGIN = 2.001  # In reaches, with room for rounding.
# In reaches. Over two margins, so that a point is seen by at most two tiles along each axis.
_LEAST_SIDE = 5


class Tiles(NamedTuple):
    """The points that some tiles see, each tile at one tick."""

    offsets: Array  # tile t sees xyz[offsets[t] : offsets[t + 1]]
    xyz: Array
    rows: Array  # each point's row before the split
    owned: Array  # whether it is inside the tile, and not in its margin


def split(xyz: Array, ticks: Array, reach: float, side: float, n_parcels: int = 1) -> list[Tiles]:
    """Cut each tick's Cartesian points into cubes, and deal these into parcels of like size."""
    side, margin = max(side, _LEAST_SIDE * reach), _MARGIN * reach
    # An entry is a point as one tile sees it. Its keys are its tick and the tile's place on each
    # axis. Axis by axis, the entries near a border are copied into the tile across it.
    rows, owned, keys = np.arange(len(xyz)), np.ones(len(xyz), bool), [owners(ticks)]
    for column in xyz.T:
        # Rounded, so that a plane (z = 0) lies in the middle of a cube and not between two.
        below, own, above = (np.rint((column[rows] + by) / side) for by in (-margin, 0, margin))
        near_low, near_high = np.flatnonzero(below != own), np.flatnonzero(above != own)
        copies = np.append(near_low, near_high)
        keys = [np.append(key, key[copies]) for key in keys]
        keys.append(np.concatenate([own, below[near_low], above[near_high]]))
        rows, owned = np.append(rows, rows[copies]), np.append(owned, np.zeros(len(copies), bool))

    order = np.lexsort(keys[::-1])
    rows, owned = rows[order], owned[order]
    starts_tile = np.any([np.diff(key[order], prepend=np.nan) != 0 for key in keys], axis=0)
    offsets = np.append(np.flatnonzero(starts_tile), len(rows))
    parcels = []
    for first, last in pairwise(offsets.searchsorted(np.linspace(0, len(rows), n_parcels + 1))):
        seen = slice(offsets[first], offsets[last])
        ends = offsets[first : last + 1] - offsets[first]
        parcels.append(Tiles(ends, xyz[rows[seen]], rows[seen], owned[seen]))
    return parcels


def find_links(tiles: Tiles, reach: float, min_samples: int) -> Array:
    """Pairs of rows that are in one cluster, as two arrays. The second of each is a core point."""
    labels, core = dbscan(tiles.xyz, tiles.offsets, reach, min_samples)
    # A border point in the margin may have a nearer core point that only its owner sees.
    sure = np.flatnonzero(core | (tiles.owned & (labels != NOISE)))
    return np.stack([tiles.rows[sure], tiles.rows[labels[sure]]])


def join(n_rows: int, *links: Array) -> Array:
    """Each row's label, from the links that all the tiles found.

    >>> xyz = np.array([[x, 0.0, 0] for x in [*range(12), 20]])
    >>> parcels = split(xyz, np.array([0, 13]), reach=1, side=5, n_parcels=2)
    >>> join(13, *(find_links(tiles, reach=1, min_samples=3) for tiles in parcels)).tolist()
    [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1]
    """
    members, cores = np.concatenate(links, axis=1)
    labels = np.full(n_rows, NOISE, np.int32)
    labels[members] = components([(members, cores)], n_rows)[members]
    return labels
