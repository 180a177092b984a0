"""The one picture of where a lost member was: it kept its place in its cluster.

It moved as the largest part of the cluster did, and links whoever is within `eps` of where that
puts it; with two radii, within the outer. Looking back, the same holds for a member that had no
position at the tick before.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.frames import ABSENT, NEAR_LOSS, NOISE, Frames
from clustlife_nb.core.geometry import run_means, to_cartesian, to_chord
from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import number_pairs
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.core.neighbours.pairs import rows_beside
from clustlife_nb.core.relations.flows import BACK, FORWARD, Flows
from clustlife_nb.core.runs import offsets_of, select_runs
from clustlife_nb.core.snapshots import Snapshots


class Picture(NamedTuple):
    """Some trajectories, each over one step. The first axis is its two ends, earlier and later."""

    row: Array  # of the frames, or -1 where it is lost
    snapshot: Array  # or NOISE, or ABSENT
    member: Array  # its place in `Snapshots.rows`, or -1
    xyz: Array  # seen or pictured; NaN without positions
    party: Array  # as pictured: shared by those in one cluster, or chained within eps
    chain: Array  # shared by those that are chained, whatever their clusters


def draw_picture(
    frames: Frames,
    snapshots: Snapshots,
    flows: Mapping[int, Flows],
    eps: float | None,
    by: Sequence[str],
    outsiders_matter: bool,
) -> Picture:
    """Picture the scenes in which somebody changed cluster, and a member was lost.

    If `outsiders_matter`, the loss of any trajectory that is chained to a member counts too.
    """
    reach = None
    if eps is not None and frames.points.shape[1]:
        reach = float(to_chord(eps, frames.geographic))
    scenes, has_change, has_lost = _scenes(frames, snapshots, flows)
    if outsiders_matter and reach is not None:
        asked = np.where((has_change & ~has_lost)[scenes], scenes, -1)
        row, _, scene = _involved(snapshots, flows, asked)
        has_lost[scene[_beside_lost(frames, row, reach)]] = True
    scenes = np.where((has_change & has_lost)[scenes], scenes, -1)
    row, member, scene = _involved(snapshots, flows, scenes)
    snapshot = np.where(row >= 0, snapshots.of_row[row], ABSENT)
    xyz = to_cartesian(frames.points[row.ravel()], frames.geographic).reshape(2, -1, 3)
    xyz[(row < 0) | (not frames.points.shape[1])] = np.nan
    xyz = _placed(xyz, snapshot)
    if reach is None:
        chains = [_free_together(snapshot[end], snapshot[1 - end]) for end in (0, 1)]
    else:
        # Under `by` a chain keeps to one value, and a lost member keeps the value that it had.
        chains = [
            _chains(xyz[end], _within(scene, frames, by, rows), reach)
            for end, rows in enumerate(np.where(row >= 0, row, row[::-1]))
        ]
    return Picture(row, snapshot, member, xyz, _parties(snapshot, chains), np.stack(chains))


def _scenes(
    frames: Frames, snapshots: Snapshots, flows: Mapping[int, Flows]
) -> tuple[Array, Array, Array]:
    """Number the scenes: the sets of clusters that have members in common over a step.

    Gives each snapshot's scene going forward and going back, and for each scene whether one that
    was seen changed cluster, and whether a member lacked a position. Smoothing can move a change
    away from the loss that caused it, so then a loss within its window counts too.
    """
    n, out = len(snapshots.tick), flows[FORWARD]
    shared = np.flatnonzero(out.other >= 0)
    scenes = components([(out.own[shared], n + out.other[shared])], 2 * n).reshape(2, n)
    has_lost, has_change = np.zeros((2, 2 * n), bool)
    is_blank = np.isnan(frames.points[:, :1]).any(axis=1)
    if NEAR_LOSS in frames.values:
        is_blank |= frames.values[NEAR_LOSS] == 1
    blank = snapshots.of_row[is_blank]
    has_lost[scenes[:, blank[blank >= 0]]] = True
    for scene, side in zip(scenes, (out, flows[BACK]), strict=True):
        is_lost = side.other == ABSENT
        has_lost[scene[side.own[is_lost]]] = True
        has_change[scene[side.own[side.changes(snapshots) & ~is_lost]]] = True
    return scenes, has_change, has_lost


def _beside_lost(frames: Frames, row: Array, reach: float) -> Array:
    """Tell which steps are chained, at either end, to a trajectory that is lost at the other."""
    is_beside = np.zeros(row.shape[1], bool)
    is_blank = np.append(np.isnan(frames.points[:, 0]), [True, False])  # ABSENT and BEYOND.
    for own, other_row in zip(row, rows_beside(frames)[::-1], strict=True):
        rows = np.append(own, np.flatnonzero(is_blank[other_row]))
        xyz = to_cartesian(frames.points[rows], frames.geographic)
        chain = _chains(xyz, frames.ticks[rows], reach)
        is_beside |= np.isin(chain[: len(own)], chain[len(own) :])
    return is_beside


def _involved(
    snapshots: Snapshots, flows: Mapping[int, Flows], scenes: Array
) -> tuple[Array, Array, Array]:
    """List those that are members at either end of a scene: their rows, places and scene.

    `scenes` is as `_scenes` gives it, with -1 for those to leave out. The rows and the places
    in `Snapshots.rows` are given for both ends of the step, and are -1 where there is none.
    """
    rows, of_scene = [], []
    member_at = np.full(len(snapshots.of_row) + 1, -1, np.int32)
    for way, scene in zip((FORWARD, BACK), scenes, strict=True):
        which = np.flatnonzero(scene >= 0)
        members, offsets = select_runs(snapshots.offsets, which)
        here, there = snapshots.rows[members], flows[way].other_row[members]
        member_at[here] = members
        # Those that are members at both ends are listed once, going forward.
        new = (way == FORWARD) | (there < 0) | (snapshots.of_row[there] < 0)
        rows.append(np.stack([here[new], there[new]][::way]))
        of_scene.append(np.repeat(scene[which], np.diff(offsets))[new])
    row = np.hstack(rows)
    return row, member_at[row], np.concatenate(of_scene)


def _placed(xyz: Array, snapshot: Array) -> Array:
    """Give those without a position at one end their place at the other, moved with the cluster.

    Two members go 10 east, so the third, which is lost, is pictured 10 east too:

    >>> x = np.array([[0, 1, 2], [10, 11, np.nan]])
    >>> _placed(x[..., None] * [1, 0, 0], np.array([[0, 0, 0], [1, 1, ABSENT]]))[1, :, 0]
    array([10., 11., 12.])
    """
    placed, shift = xyz.copy(), xyz[1] - xyz[0]
    for here, there, way in (0, 1, FORWARD), (1, 0, BACK):
        members = np.flatnonzero(snapshot[here] >= 0)
        members = members[np.argsort(snapshot[here, members], kind="stable")]
        target = snapshot[there, members]
        moved = way * _pace(pd.factorize(snapshot[here, members])[0], target, shift[members])
        is_lost = np.isnan(xyz[there, members, 0])
        placed[there, members[is_lost]] = xyz[here, members[is_lost]] + moved[is_lost]
        # Smoothing made it a member without a position. It has one at the end where it is free.
        is_bridged = np.isnan(xyz[here, members, 0]) & (target == NOISE)
        placed[here, members[is_bridged]] = xyz[there, members[is_bridged]] - moved[is_bridged]
    return placed


def _pace(cluster: Array, target: Array, shift: Array) -> Array:
    """Give each member its cluster's shift over the step. The members are sorted by cluster.

    The largest flow to a cluster sets the pace, so that a few who drive off take nobody along.
    Flows that tie set it together; and if all are free, all do.
    """
    flow = number_pairs(cluster, np.maximum(target, 0))
    counts = ~np.isnan(shift[:, 0]) & (target >= 0)
    flow_size = np.bincount(flow, counts)[flow] * counts
    offsets = offsets_of(np.bincount(cluster))
    sets_pace = flow_size == np.maximum.reduceat(flow_size, offsets[:-1])[cluster]
    pace = run_means(np.where(sets_pace[:, None], shift, np.nan), offsets)
    return np.asarray(np.nan_to_num(pace[cluster]))


def _within(scene: Array, frames: Frames, by: Sequence[str], rows: Array) -> Array:
    """Number the rows, so that those of one scene with the same values of `by` are alike."""
    for name in by:
        value = pd.factorize(frames.values[name][rows])[0] + 1  # A missing one is -1 at first.
        scene = number_pairs(scene, value)
    return scene


def _chains(xyz: Array, group: Array, reach: float) -> Array:
    """For each place, one of those of its group that it is chained to."""
    chain, placed = np.arange(len(xyz)), np.flatnonzero(~np.isnan(xyz[:, 0]))
    placed = placed[np.argsort(group[placed], kind="stable")]
    offsets = np.append(np.flatnonzero(np.diff(group[placed], prepend=-1)), len(placed))
    chain[placed] = placed[dbscan(xyz[placed], offsets, reach, 1)[0]]
    return chain


def _free_together(here: Array, there: Array) -> Array:
    """Without distances, those that go free from a cluster with a lost member may be together."""
    is_free = (here == NOISE) & np.isin(there, there[here == ABSENT])
    return _first_alike(np.where(is_free, there, NOISE))


def _parties(snapshot: Array, chains: Sequence[Array]) -> Array:
    """At each end, join those that are in one cluster or in one chain."""
    everyone = np.arange(snapshot.shape[1])
    return np.stack(
        [
            components([(everyone, chain), (everyone, _first_alike(own))], len(everyone))
            for own, chain in zip(snapshot, chains, strict=True)
        ]
    )


def _first_alike(labels: Array) -> Array:
    """For each, the first with the same label; or itself, if its label is negative.

    >>> _first_alike(np.array([7, -1, 7, -1, 3])).tolist()
    [0, 1, 0, 3, 4]
    """
    codes, everyone = pd.factorize(labels)[0], np.arange(len(labels))
    highest_so_far = np.maximum.accumulate(codes)  # Codes rise by one at each new label.
    first = np.flatnonzero(np.diff(highest_so_far, prepend=-1))
    return np.where(labels >= 0, first[codes], everyone)
