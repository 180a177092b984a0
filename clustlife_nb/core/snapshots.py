"""Snapshots: each cluster at each tick, with its members."""

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.geometry import from_cartesian, run_centres, to_cartesian
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.runs import owners, select_runs


class Snapshots(NamedTuple):
    """Numbered by tick, and within a tick by first member."""

    tick: Array
    cluster: Array
    before: Array  # the same cluster's snapshot at the tick before, or -1
    after: Array  # and at the tick after
    offsets: Array  # snapshot s has the members rows[offsets[s] : offsets[s + 1]]
    rows: Array  # rows of the frames
    of_row: Array  # each row's snapshot, or NOISE

    @property
    def n_members(self) -> Array:
        return np.diff(self.offsets)

    @property
    def of_member(self) -> Array:
        """The snapshot of each of `rows`."""
        return owners(self.offsets)

    def toward(self, direction: int) -> Array:
        """The same cluster's snapshot one tick on (+1) or back (-1), or -1."""
        return self.after if direction > 0 else self.before


def find_snapshots(frames: Frames, min_cluster: int = 1) -> Snapshots:
    """Group the rows by tick and cluster. Clusters of fewer than `min_cluster` are dissolved."""
    widest = int(np.diff(frames.offsets).max(initial=1))
    slots = 2 << widest.bit_length()
    of_row, tick, cluster, before, sizes = _number(frames.offsets, frames.cluster, slots)
    if (sizes < min_cluster).any():
        labels = np.append(np.where(sizes < min_cluster, NOISE, cluster), np.int32(NOISE))[of_row]
        of_row, tick, cluster, before, sizes = _number(frames.offsets, labels, slots)
    after, offsets, rows = _list_members(of_row, before, sizes)
    return Snapshots(tick, cluster, before, after, offsets, rows, of_row)


def centres(frames: Frames, snapshots: Snapshots, which: Array) -> Array:
    """The mean position of the members of some snapshots, in the frames' coordinates."""
    members, offsets = select_runs(snapshots.offsets, which)
    return mean_positions(frames, snapshots.rows[members], offsets)


def mean_positions(frames: Frames, rows: Array, offsets: Array) -> Array:
    """The mean position of each run of rows, taken on the sphere for lon/lat."""
    xyz = to_cartesian(frames.points.take(rows, axis=0), frames.geographic)
    centres = run_centres(xyz, offsets, frames.geographic)
    return from_cartesian(centres, frames.geographic)[:, : frames.points.shape[1]]


@kernel
def _number(ticks: Array, labels: Array, slots: int) -> tuple[Array, Array, Array, Array, Array]:
    of_row = np.full(len(labels), NOISE, np.int32)
    tick_of, cluster = np.empty(len(labels), np.int32), np.empty(len(labels), np.int32)
    before, sizes = np.empty(len(labels), np.int32), np.empty(len(labels), np.int32)
    # Hash tables from label to snapshot, for odd and even ticks. They need no clearing: a
    # snapshot from before the tick's first marks a free slot.
    tables = np.full((2, slots), -1, np.int32)
    count = first = 0
    for tick in range(len(ticks) - 1):
        now, then = tick & 1, ~tick & 1
        first_before, first = first, count
        for row in range(ticks[tick], ticks[tick + 1]):
            label = labels[row]
            if label < 0:
                continue
            slot = start = (int(label) * 2654435761 >> 12) & (slots - 1)
            while tables[now, slot] >= first and cluster[tables[now, slot]] != label:
                slot = (slot + 1) & (slots - 1)
            if tables[now, slot] < first:
                tables[now, slot] = count
                while tables[then, start] >= first_before and cluster[tables[then, start]] != label:
                    start = (start + 1) & (slots - 1)
                before[count] = tables[then, start] if tables[then, start] >= first_before else -1
                tick_of[count], cluster[count], sizes[count] = tick, label, 0
                count += 1
            of_row[row] = tables[now, slot]
            sizes[of_row[row]] += 1
    return of_row, tick_of[:count], cluster[:count], before[:count], sizes[:count]


@kernel
def _list_members(of_row: Array, before: Array, sizes: Array) -> tuple[Array, Array, Array]:
    after = np.full(len(sizes), -1, np.int32)
    # Each start is written one place late, so that filling a snapshot leaves its end there.
    offsets = np.zeros(len(sizes) + 2, np.int64)
    for snapshot in range(len(sizes)):
        offsets[snapshot + 2] = offsets[snapshot + 1] + sizes[snapshot]
        if before[snapshot] >= 0:
            after[before[snapshot]] = snapshot
    rows = np.empty(offsets[-1], np.int32)
    for row in range(len(of_row)):
        if of_row[row] >= 0:
            rows[offsets[of_row[row] + 1]] = row
            offsets[of_row[row] + 1] += 1
    return after, offsets[:-1], rows
