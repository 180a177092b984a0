"""Members that part from their cluster only because the one who linked them to it is lost."""

import numpy as np

from clustlife_nb.core.frames import ABSENT, NOISE, Frames
from clustlife_nb.core.geometry import run_means, to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.core.relations.flows import Flows
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.core.runs import offsets_of, owners, select_runs
from clustlife_nb.core.snapshots import Snapshots


def severed_members(frames: Frames, snapshots: Snapshots, flows: Flows, rules: Rules) -> Array:
    """Tell which of `snapshots.rows` a lost link could have set free, or put in a new cluster.

    The lost members are carried along with the rest. If they then chain separate pieces into one,
    which holds `min_shared` of the members in view, the members of those pieces are severed.
    """
    severed = np.zeros(len(snapshots.rows), bool)
    if rules.eps is None or not frames.points.shape[1]:
        return severed
    is_new = snapshots.toward(-flows.direction)[np.maximum(flows.other, 0)] < 0
    parts = (flows.other == NOISE) | (flows.other >= 0) & is_new
    n_parting, n_lost = (np.bincount(flows.own, each) for each in (parts, flows.other == ABSENT))
    suspects = np.flatnonzero(n_parting * n_lost)
    if not len(suspects):
        return severed
    members, offsets = select_runs(snapshots.offsets, suspects)
    owner, flow, is_kept = owners(offsets), flows.of_member[members], flows.other_row[members] >= 0
    here, there = (
        to_cartesian(frames.points[rows], frames.geographic)
        for rows in (snapshots.rows[members], flows.other_row[members].clip(0))
    )
    # Those that drive off must not take the lost along, so those still in a cluster set the pace.
    is_clustered = flows.other[flow] >= 0
    sets_pace = np.where(np.bincount(owner, is_clustered)[owner] > 0, is_clustered, is_kept)
    pace = run_means(np.where(sets_pace[:, None], there - here, np.nan), offsets)
    places = np.where(is_kept[:, None], there, here + pace[owner])

    reach, is_placed = float(to_chord(rules.eps, frames.geographic)), ~np.isnan(places[:, 0])
    in_view = is_kept & is_placed
    piece = _chains(places, owner, in_view, reach)[in_view]
    whole = _chains(places, owner, is_placed, reach)[in_view]
    n_pieces = np.bincount(whole[np.unique(piece, return_index=True)[1]])
    share = np.bincount(whole)[whole] / np.bincount(owner[in_view])[owner[in_view]]
    is_linked = (n_pieces[whole] > 1) & (share >= rules.min_shared)
    severed[members[in_view]] = is_linked & parts[flow[in_view]]
    return severed


def _chains(places: Array, owner: Array, which: Array, reach: float) -> Array:
    """Number some of the places, so that those of one owner that are chained are alike."""
    chain = np.full(len(places), NOISE, np.int64)
    offsets = offsets_of(np.bincount(owner[which], minlength=1))
    chain[which] = dbscan(places[which], offsets, reach, 1)[0]
    return chain
