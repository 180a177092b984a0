"""Herds: chains of clusters that keep most of their members through changes of id.

A merge or a split ends a cluster, though to the eye the herd goes on. Pictures give a herd one
colour. Nothing but the pictures depends on this.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import owners, ranges, select_runs
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.datamodel.blocks import map_blocks
from clustlife_nb.datamodel.storage import Block
from clustlife_nb.viz.shapes.palette import CLUSTER_COLOURS, cluster_colours

_MEMORY = 8  # A member is recognised from so many of its earlier clusters.
_MAIN_HERDS, _TIME_BINS = 200, 100


@dataclass(frozen=True)
class Herds:
    """For each cluster, in order of id: its herd's first cluster, and its place in the palette."""

    ids: Array
    founder: Array
    shade: Array

    def founders(self, ids: ArrayLike) -> Array:
        """Name the herd of each cluster by its first cluster."""
        return np.asarray(self.founder[np.searchsorted(self.ids, ids)])

    def shades(self, ids: ArrayLike) -> Array:
        """Give each cluster's place in the palette. Negative ids stay as they are."""
        ids = np.asarray(ids, np.int64)
        return np.where(ids < 0, ids, np.append(self.shade, 0)[np.searchsorted(self.ids, ids)])

    def colours(self, ids: ArrayLike) -> Array:
        """Give each cluster's colour. Grey stands for no cluster."""
        return np.asarray(cluster_colours(self.shades(ids)))


def find_herds(ds: xr.Dataset) -> Herds:
    """Chain the clusters into herds, and give those that meet in time different colours.

    A new cluster carries on a dead one if they share more than half of the smaller's members,
    or, after a pause, more than half of the larger's. A cluster has at most one heir.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b").clusters.detect(2.5)  # 40 split into 14, 13 and 13.
    >>> find_herds(ds).founder.tolist()
    [0, 0, 2, 3]
    """
    blocks = list(map_blocks(_sizes_and_ends, ds, "Following herds")) if "cluster" in ds else []
    if not any(sizes.size for sizes, _ in blocks):
        return Herds(*np.empty((3, 0), np.int64))
    (ticks, clusters, sizes), (tick, trajectory, id) = map(np.hstack, zip(*blocks, strict=True))
    place, ids = pd.factorize(clusters, sort=True)
    first, last = np.empty((2, len(ids)), np.int64)
    first[place[::-1]], last[place] = ticks[::-1], ticks  # The last to be written stays.
    founder = np.arange(len(ids))
    heirs = _heirs(tick, trajectory, pd.Index(ids).get_indexer(id), first, last)
    for heir in sorted(heirs, key=first.tolist().__getitem__):
        founder[heir] = founder[heirs[heir]]
    return Herds(ids, ids[founder], _shades(ids, founder, first, last, np.bincount(place, sizes)))


def _sizes_and_ends(frames: Frames, block: Block) -> tuple[Array, Array]:
    """List a block's snapshots, and the members of those that are their cluster's first or last."""
    own = block.own(frames)
    found = find_snapshots(own)
    tick = found.tick.astype(np.int64) + block.start
    ends = np.flatnonzero((found.before < 0) | (found.after < 0))
    members, offsets = select_runs(found.offsets, ends)
    end, trajectory = ends[owners(offsets)], own.trajectory[found.rows[members]]
    sizes = np.array([tick, found.cluster, found.n_members])
    return sizes, np.array([tick[end], trajectory, found.cluster[end]])


def _heirs(
    tick: Array, trajectory: Array, cluster: Array, first: Array, last: Array
) -> dict[int, int]:
    """Give each cluster that carries on another, with that other.

    The rows are the members of the clusters' first and last snapshots. Say that a, b and c end
    cluster 0, and at the next tick a and b found cluster 1 while c and d found cluster 2. Each
    founder votes for the clusters that it saw die: two votes for (0, 1), and one for (0, 2). Only
    two votes are more than half of the smaller cluster, so 1 is the heir of 0.
    """
    born, dies = tick == first[cluster], tick == last[cluster]
    n_born, n_dying = (np.bincount(cluster[which]) for which in (born, dies))
    # Sorted by trajectory and then tick, a founder's earlier deaths are one run of `deaths`.
    when = trajectory * (last.max() + 1) + tick
    deaths = np.flatnonzero(dies)[np.argsort(when[dies])]
    births = np.flatnonzero(born)[np.argsort(when[born])]
    stop = np.searchsorted(when[deaths], when[births])
    start = np.searchsorted(trajectory[deaths], trajectory[births])
    birth, death = ranges(np.maximum(start, stop - _MEMORY), stop)
    voter = trajectory[births][birth]
    votes = cluster[deaths][death] * len(first) + cluster[births][birth]
    pairs, shared = np.unique(votes, return_counts=True)
    old, new = np.divmod(pairs, len(first))
    pause, sizes = first[new] - last[old], np.array([n_dying[old], n_born[new]])
    size_to_beat = np.where(pause == 1, sizes.min(axis=0), sizes.max(axis=0))
    alike = np.flatnonzero(2 * shared > size_to_beat)
    # In a tie the same member decides at a merge and at the split, so the two do not swap.
    decider = np.full(len(alike) + 1, np.iinfo(np.int64).max)  # The last is for all other pairs.
    np.minimum.at(decider, pd.Index(pairs[alike]).get_indexer(votes), voter)
    best_first = alike[np.lexsort([decider[:-1], -shared[alike], pause[alike]])]
    heirs: dict[int, int] = {}
    carried_on = set()
    for one, other in zip(old[best_first].tolist(), new[best_first].tolist(), strict=True):
        if one not in carried_on and other not in heirs:
            heirs[other] = one
            carried_on.add(one)
    return heirs


def _shades(ids: Array, founder: Array, first: Array, last: Array, area: Array) -> Array:
    """Let the main herds choose in turn the colour that is least used around their time."""
    n_colours = len(CLUSTER_COLOURS)
    shade = ids % n_colours
    start, stop = np.array([first, last]) * _TIME_BINS // (last.max() + 1)
    bins = np.arange(_TIME_BINS)[:, None]
    used = np.zeros((n_colours, _TIME_BINS))
    weight = np.bincount(founder, area)
    main = np.argsort(-weight, kind="stable")[: min(_MAIN_HERDS, np.count_nonzero(weight))]
    in_main = np.flatnonzero(np.isin(founder, main))
    for herd in main:
        own = in_main[founder[in_main] == herd]
        away = np.maximum(start[own] - bins, bins - stop[own]).min(axis=1).clip(0)
        choices = (np.arange(n_colours) + shade[herd]) % n_colours  # Its id's colour first.
        shade[herd] = choices[used[choices][:, away == 0].max(axis=1).argmin()]
        used[shade[herd]] += weight[herd] / (1 + away) ** 2
    return np.asarray(shade[founder])
