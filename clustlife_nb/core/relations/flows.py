"""Flows: where each snapshot's members are one tick on, or were one tick back."""

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.snapshots import Snapshots

FORWARD = 1
BACK = -1


class Flows(NamedTuple):
    """Sorted by `own`, then by first member. Snapshots at the edge of the frames have none."""

    direction: int
    own: Array  # the snapshot that we look from
    other: Array  # the snapshot at the other tick, or NOISE, or ABSENT
    n_members: Array
    of_member: Array  # for each of `Snapshots.rows`: its flow, or -1
    other_row: Array  # and the same trajectory's row at the other tick, or -1

    def take(self, which: Array) -> "Flows":
        """Give some of the flows. `of_member` still numbers them among all."""
        own, other, n_members = self.own[which], self.other[which], self.n_members[which]
        return self._replace(own=own, other=other, n_members=n_members)

    def changes(self, snapshots: Snapshots) -> Array:
        """Tell which flows are not a cluster's own, to itself."""
        itself = snapshots.toward(self.direction)[self.own]
        return np.asarray((self.other != itself) | (self.other < 0))

    def large(self, min_cluster: int) -> Array:
        """Tell which flows are large ones between clusters."""
        return np.asarray((self.other >= 0) & is_large(self.n_members, min_cluster))


def is_large(n_members: Array | int, min_cluster: int) -> Array:
    """Tell whether a flow between two clusters is large: enough to be a cluster by itself."""
    return np.asarray(n_members >= min_cluster)


def count_flows(frames: Frames, snapshots: Snapshots, direction: int) -> Flows:
    """Count the flows `FORWARD` or `BACK` in one pass over the members."""
    row_of = np.full(frames.trajectory.max(initial=0) + 1, -1, np.int32)
    counted = _count(frames.offsets, frames.trajectory, snapshots, direction, row_of)
    return Flows(direction, *counted)


def other_ids(snapshots: Snapshots, other: Array) -> Array:
    """Give cluster ids in place of snapshots; NOISE and ABSENT stay."""
    return np.where(other >= 0, snapshots.cluster[np.maximum(other, 0)], other)


@kernel
def _count(
    ticks: Array, trajectory: Array, snapshots: Snapshots, direction: int, row_of: Array
) -> tuple[Array, Array, Array, Array, Array]:
    tick_of, _, _, _, offsets, rows, of_row = snapshots
    own, other = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    n_members = np.empty(len(rows), np.int32)
    of_member, other_row = np.full(len(rows), -1, np.int32), np.full(len(rows), -1, np.int32)
    flow_to = np.full(len(tick_of) + 2, -1, np.int32)  # NOISE and ABSENT index its last two.
    count, loaded = 0, -1
    for snapshot in range(len(tick_of)):
        tick = tick_of[snapshot] + direction
        if not 0 <= tick < len(ticks) - 1:
            continue
        if tick != loaded:
            for row in range(ticks[tick], ticks[tick + 1]):
                row_of[trajectory[row]] = row
            loaded = tick
        first = count
        for member in range(offsets[snapshot], offsets[snapshot + 1]):
            row = row_of[trajectory[rows[member]]]
            target = ABSENT
            if row >= ticks[tick]:  # Else it is left over from an earlier tick.
                target, other_row[member] = of_row[row], row
            if flow_to[target] < first:
                flow_to[target] = count
                own[count], other[count], n_members[count] = snapshot, target, 0
                count += 1
            of_member[member] = flow_to[target]
            n_members[flow_to[target]] += 1
    return own[:count], other[:count], n_members[:count], of_member, other_row
