"""Herds: chains of clusters that keep most of their members through changes of id.

A merge or a split ends a cluster, though to the eye the herd goes on. Pictures give a herd one
colour. Nothing but the pictures depends on this.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.dataset.blocks import map_blocks
from clustlife_nb.dataset.storage import Block
from clustlife_nb.viz.shapes.palette import CLUSTER_COLOURS, cluster_colours

_MEMORY = 8  # A member is recognised from so many of its earlier clusters.
_MAIN_HERDS, _TIME_BINS = 200, 100
_KNOWN: ContextVar["Herds | None"] = ContextVar("herds", default=None)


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
    if (known := _KNOWN.get()) is not None:
        return known
    blocks = list(map_blocks(_lives_and_ends, ds, "Following herds")) if "cluster" in ds else []
    if not any(len(lives) for lives, _ in blocks):
        return Herds(*np.empty((3, 0), np.int64))
    parts, ends = (pd.concat(tables) for tables in zip(*blocks, strict=True))
    lives = parts.groupby(level=0).agg({"min": "min", "max": "max", "size": "sum"})
    ids, (first, last, area) = lives.index.to_numpy(), lives.to_numpy().T
    tick, trajectory, cluster = ends.to_numpy().T
    founder = np.arange(len(ids))
    heirs = _heirs(tick, trajectory, np.searchsorted(ids, cluster), first, last)
    for heir in sorted(heirs, key=first.__getitem__):
        founder[heir] = founder[heirs[heir]]
    return Herds(ids, ids[founder], _shades(ids, founder, first, last, area))


@contextmanager
def sharing_herds(ds: xr.Dataset) -> Iterator[None]:
    """Find the herds once, for a block in which only this Dataset is drawn."""
    token = _KNOWN.set(find_herds(ds))
    try:
        yield
    finally:
        _KNOWN.reset(token)


def _lives_and_ends(frames: Frames, block: Block) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Measure each cluster within a block, and list its members at its two ends there."""
    own = block.own(frames)
    member = np.flatnonzero(own.cluster >= 0)
    tick, cluster = own.ticks[member] + block.start, own.cluster[member]
    lives = pd.Series(tick).groupby(cluster).agg(["min", "max", "size"])
    ends = lives.to_numpy()[np.searchsorted(lives.index, cluster), :2]
    rows = np.column_stack([tick, own.trajectory[member], cluster])
    return lives, pd.DataFrame(rows[(ends == tick[:, None]).any(axis=1)])


def _heirs(
    tick: Array, trajectory: Array, cluster: Array, first: Array, last: Array
) -> dict[int, int]:
    """Give each cluster that carries on another, with that other."""
    born, dies = tick == first[cluster], tick == last[cluster]
    n_born, n_dying = (np.bincount(cluster[which]) for which in (born, dies))
    # Each founding member's earlier clusters are the ones that it saw die just before.
    when = trajectory * (last.max() + 1) + tick
    deaths = np.flatnonzero(dies)[np.argsort(when[dies])]
    back = np.searchsorted(when[deaths], when[born])[:, None] - np.arange(1, _MEMORY + 1)
    earlier = deaths[back.clip(0)]
    row, step = np.nonzero((back >= 0) & (trajectory[earlier] == trajectory[born, None]))
    member = trajectory[born][row]
    order = np.argsort(member, kind="stable")
    pairs = (cluster[earlier[row, step]] * len(first) + cluster[born][row])[order]
    pairs, at, shared = np.unique(pairs, return_index=True, return_counts=True)
    old, new = np.divmod(pairs, len(first))
    pause, sizes = first[new] - last[old], np.array([n_dying[old], n_born[new]])
    alike = 2 * shared > np.where(pause == 1, sizes.min(axis=0), sizes.max(axis=0))
    # In a tie the same member decides at a merge and at the split, so the two do not swap.
    best_first = np.lexsort([member[order][at], -shared, pause])
    heirs: dict[int, int] = {}
    carried_on = set()
    for one, other in np.column_stack([old, new])[best_first[alike[best_first]]].tolist():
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
    for herd in np.argsort(-weight, kind="stable")[: min(_MAIN_HERDS, np.count_nonzero(weight))]:
        own = founder == herd
        away = np.maximum(start[own] - bins, bins - stop[own]).min(axis=1).clip(0)
        choices = np.roll(np.arange(n_colours), -shade[herd])  # Its id's colour first.
        shade[herd] = choices[used[choices][:, away == 0].max(axis=1).argmin()]
        used[shade[herd]] += weight[herd] / (1 + away) ** 2
    return np.asarray(shade[founder])
